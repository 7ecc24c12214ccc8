"""Execute one trial in a scratch folder of its own."""

import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mitpack.catalog.planning import Job
from mitpack.catalog.schema import Suite
from mitpack.files import MIB, read_fact, writing
from mitpack.host.cpu import first
from mitpack.host.limits import Limits, throttled_seconds
from mitpack.host.process import process_state
from mitpack.parsers.result import OutputError
from mitpack.records.run import Sample, Usage
from mitpack.running import checks, launch, programs
from mitpack.running.arms import Arm
from mitpack.running.launch import TrialFolder
from mitpack.running.preflight import free_mib
from mitpack.running.supervision import Ending, reported_statuses, supervise

OUTPUT_LIMIT_MIB = 64
SCRATCH_REMEDY = "Free some space or mend its permissions, or choose another folder with --scratch."


class Outcome(Struct, frozen=True, kw_only=True):
    output: str = ""
    failure: str | None = None
    samples: tuple[Sample, ...] = ()
    seconds: float | None = None
    usage: Usage | None = None
    placement: tuple[str, ...] = ()


class Workbench:
    """Owns one new folder in the scratch target, and touches nothing else there."""

    def __init__(self, folder: Path, jobs: Sequence[Job], tools: programs.Launchers, limits: Limits) -> None:
        self._folder, self._tools, self._limits = folder, tools, limits
        self._paths = {
            suite.name: _search_path(suite) for suite in {job.suite.name: job.suite for job in jobs}.values()
        }
        self._shared: dict[str, Path] = {}

    def execute(self, job: Job, arm: Arm) -> Outcome:
        with scratch_folder(self._folder, "trial-") as path:
            folder, outcome = TrialFolder(path), Outcome()
            try:
                self._prepare(job, folder)
                ending = self._measure(job, arm, folder)
                outcome = Outcome(seconds=ending.seconds, usage=ending.usage)
                _require_success("it", ending, job)
                return self._check(job, arm, folder, outcome)
            except (OutputError, OSError) as error:
                full = ". The scratch folder is full" if (free_mib(path) or 0) < 1 else ""
                return replace(outcome, output=_tail(folder.log), failure=f"{error}{full}")

    def _prepare(self, job: Job, folder: TrialFolder) -> None:
        folder.home.mkdir()
        _furnish(folder.work, job)
        if job.setup:
            (folder.work / "shared").symlink_to(self._set_up(job, folder))
        if job.prepare:
            _require_success("its preparation", self._supervise(job.prepare, job, folder.work, folder), job)
        folder.log.write_bytes(b"")

    def _set_up(self, job: Job, folder: TrialFolder) -> Path:
        """The folder that the job's setup made. It runs once, and again only if it failed."""
        if job.name not in self._shared:
            shared = Path(tempfile.mkdtemp(prefix="shared-", dir=self._folder))
            _furnish(shared, job)
            _require_success("its setup", self._supervise(job.setup, job, shared, folder), job)
            self._shared[job.name] = shared
        return self._shared[job.name]

    def _measure(self, job: Job, arm: Arm, folder: TrialFolder) -> Ending:
        argv = launch.trial_argv(job, folder, self._tools.enter, arm.switch, self._limits.cpus, self._limits.cores)
        before = throttled_seconds(self._limits)
        ending = self._supervise(argv, job, folder.work, folder)
        throttled = None if before is None else (throttled_seconds(self._limits) or before) - before
        return replace(ending, usage=replace(ending.usage, throttled_seconds=throttled))

    def _check(self, job: Job, arm: Arm, folder: TrialFolder, outcome: Outcome) -> Outcome:
        if folder.log.stat().st_size > OUTPUT_LIMIT_MIB * MIB and not job.users_own:
            raise OutputError(f"it printed more than the limit of {OUTPUT_LIMIT_MIB} MiB")
        output = _tail(folder.log)
        samples = checks.checked_samples(job, output, read_fact(folder.timing) or "")
        statuses = reported_statuses(read_fact(folder.states) or "")
        checks.check_states(job, [process_state(status) for status in statuses], arm.observed.process)
        if job.check:
            _require_success("its check", self._supervise(job.check, job, folder.work, folder), job)
        placement = tuple(first(status, "cpus_allowed_list") or "" for status in statuses)
        return replace(outcome, output=output, samples=samples, placement=placement)

    def _supervise(self, argv: Sequence[str], job: Job, cwd: Path, folder: TrialFolder) -> Ending:
        return supervise(
            self._tools.supervise,
            argv,
            limit=job.time_limit,
            log=folder.log,
            cwd=None if job.users_own else cwd,
            env=launch.environment(job, os.environ, self._paths[job.suite.name], folder.home),
        )


def _require_success(what: str, ending: Ending, job: Job) -> None:
    if ending.ending == "timed-out":
        raise OutputError(f"{what} passed the time limit of {job.time_limit:g} s, which --time-limit raises")
    if ending.ending == "stopped":
        raise OutputError(f"{what} was stopped from outside")
    if ending.status:
        killer = f" ({signal.strsignal(ending.status - 128)})" if 128 < ending.status < 160 else ""
        raise OutputError(f"{what} ended with exit status {ending.status}{killer}")


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    with writing(parent, SCRATCH_REMEDY):
        parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.TemporaryDirectory(prefix=prefix, dir=parent.absolute(), ignore_cleanup_errors=True)
    with folder as name:
        yield Path(name)


def _search_path(suite: Suite) -> str:
    own = [str(programs.locate(suite, name).parent) for name in suite.programs]
    return os.pathsep.join([*own, programs.search_path()])


def _furnish(folder: Path, job: Job) -> None:
    """Copy the inputs in, so that how the image is mounted has no part in a timing."""
    folder.mkdir(exist_ok=True)
    for source in job.inputs:
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)
    for copy in folder.rglob("*"):
        copy.chmod(copy.stat().st_mode | stat.S_IWUSR)


def _tail(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open(encoding="utf-8", errors="replace") as file:
        file.seek(max(0, log.stat().st_size - OUTPUT_LIMIT_MIB * MIB))
        return file.read()
