"""Execute one trial in a scratch folder of its own."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mitpack.catalog.planning import Job
from mitpack.catalog.schema import Suite
from mitpack.files import MIB, read_fact
from mitpack.host import load
from mitpack.host.cpu import first
from mitpack.host.limits import Allowance, throttled_seconds
from mitpack.host.probe import process_state
from mitpack.parsers.result import OutputError
from mitpack.records.run import Footprint, Sample, TrialWarning, Usage, UsageCovers
from mitpack.run import checks, launch, programs, supervision
from mitpack.run.conditions import ProcessCondition
from mitpack.run.launch import TrialFolder
from mitpack.run.programs import Supplied
from mitpack.run.scratch import ScratchArea, ran_out_of_room
from mitpack.run.services import Daemon, Network, network_for, with_service
from mitpack.run.supervision import Ending, require_success

OUTPUT_LIMIT_MIB = 64
_UNTIL_STOPPED = 1e9


class Outcome(Struct, frozen=True, kw_only=True):
    output: str = ""
    failure: str | None = None
    disk_full: bool = False
    other_load: float | None = None
    samples: tuple[Sample, ...] = ()
    seconds: float | None = None
    usage: Usage | None = None
    usage_covers: UsageCovers = "program"
    footprint: Footprint | None = None
    placement: tuple[str, ...] = ()
    settings: dict[str, str] = {}
    warnings: tuple[TrialWarning, ...] = ()
    changed: tuple[str, ...] = ()
    """What is no longer as it was when the run began, on any of the nodes."""


class Executed(Struct, frozen=True):
    ending: Ending
    timing: str | float
    states: str
    other_load: float | None = None
    usage_covers: UsageCovers = "program"


class Workbench:
    """Whatever it makes or starts is gone once `owner` closes."""

    def __init__(
        self,
        owner: ExitStack,
        jobs: Sequence[Job],
        tools: programs.Launchers,
        limits: Allowance,
        supplied: Mapping[str, Supplied],
    ) -> None:
        self._owner, self._tools, self._limits, self._supplied = owner, tools, limits, supplied
        suites = {job.suite.name: job.suite for job in jobs}
        self._paths = {name: _search_path(suite) for name, suite in suites.items()}
        self._area = ScratchArea(jobs, owner)
        self._shared: dict[str, Path] = {}
        self._daemons: dict[tuple[str, str], Daemon] = {}
        self._daemons_owner = owner.enter_context(ExitStack())

    def execute(self, job: Job, condition: ProcessCondition, warmup: bool) -> Outcome:
        if any(title != job.title for title, _ in self._daemons):
            self._stop_daemons()
        with ExitStack() as trial:
            path = self._area.new(job.place.disks[0], "trial-", trial)
            folder, outcome = TrialFolder(path), Outcome()
            try:
                self._prepare(job, condition, folder, trial)
                measured = self._measure_with_service(job, condition, folder, warmup and job.spec.count_memory)
                ending = measured.ending
                outcome = Outcome(
                    seconds=ending.seconds,
                    usage=ending.usage,
                    other_load=measured.other_load,
                    usage_covers=measured.usage_covers,
                )
                if not all(daemon.alive for daemon in self._daemons.values()):
                    raise OutputError("its service ended before the trial did")
                require_success("it", ending, job.time_limit)
                return self._check(job, condition, folder, measured, outcome)
            except (OutputError, OSError) as error:
                return self._failed(job, folder, outcome, error)

    def _failed(self, job: Job, folder: TrialFolder, outcome: Outcome, error: Exception) -> Outcome:
        logs = [tail(daemon.folder.log) for daemon in self._daemons.values()]
        output = "".join([*logs, tail(folder.log)])
        full = ran_out_of_room(job, f"{error}\n{output}")
        self._stop_daemons()  # What state the failure left them in is unknown.
        failure = f"{error}. The scratch folder is full" if full else str(error)
        return replace(outcome, output=output, failure=failure, disk_full=full)

    def _prepare(self, job: Job, condition: ProcessCondition, folder: TrialFolder, trial: ExitStack) -> None:
        self._furnish(job, folder, trial)
        if job.setup:
            (folder.work / "shared").symlink_to(self._set_up(job, folder))
        if job.service:
            (folder.work / "service").symlink_to(self._daemon(job, condition).folder.work)
        if job.prepare:
            self._step("its preparation", job.prepare, job, folder, self._network(job, condition))
        folder.log.write_bytes(b"")

    def _furnish(self, job: Job, folder: TrialFolder, owner: ExitStack) -> None:
        self._area.furnish(folder, job, owner)
        for name in job.spec.needs.supplied:
            # Only these join the PATH: the rest of a lab's folder must not shadow the pack's programs.
            folder.supplied.mkdir(exist_ok=True)
            (folder.supplied / name).symlink_to(self._supplied[name].path)

    def _set_up(self, job: Job, trial: TrialFolder) -> Path:
        """The folder that the job's setup made. It runs once, and again only if it failed."""
        if job.title not in self._shared:
            folder = TrialFolder(self._area.new(job.place.disks[0], "shared-", self._owner))
            self._furnish(job, folder, self._owner)
            folder.log = trial.log
            # A setup may start the server too, to fill it with data.
            with network_for(job) as network:
                self._step("its setup", job.setup, job, folder, network)
            self._shared[job.title] = folder.work
        return self._shared[job.title]

    def _daemon(self, job: Job, condition: ProcessCondition) -> Daemon:
        """Each side of a live run has its own, since a daemon does much of the work that is measured."""
        key = (job.title, condition.id)
        if key not in self._daemons and job.spec.service:
            folder = TrialFolder(self._area.new(job.place.disks[0], "service-", self._daemons_owner))
            self._furnish(job, folder, self._daemons_owner)
            argv = launch.service_argv(
                job, folder, self._tools.enter, condition.switch, self._limits.cpus, self._limits.cores
            )
            network = self._daemons_owner.enter_context(network_for(job))
            process = self._daemons_owner.enter_context(self._start(argv, job, folder, network, _UNTIL_STOPPED))
            self._daemons[key] = Daemon(folder, process, network)
            self._daemons[key].wait_until(job.spec.service.ready, job.time_limit)
            statuses = supervision.reported_statuses(read_fact(folder.states) or "")
            checks.check_states(1, list(map(process_state, statuses)), condition.observed.process)
        return self._daemons[key]

    def _network(self, job: Job, condition: ProcessCondition) -> Network:
        return self._daemon(job, condition).network if job.service else Network()

    def _stop_daemons(self) -> None:
        self._daemons.clear()
        self._daemons_owner.close()

    def _measure_with_service(
        self, job: Job, condition: ProcessCondition, folder: TrialFolder, counting: bool
    ) -> Executed:
        if not job.service:
            return self._measure(job, condition, folder, counting)
        daemon = self._daemon(job, condition)
        before = daemon.time_so_far()
        measured = self._measure(job, condition, folder, counting)
        usage = with_service(measured.ending.usage, daemon.time_so_far() - before)
        return replace(measured, ending=replace(measured.ending, usage=usage))

    def _measure(self, job: Job, condition: ProcessCondition, folder: TrialFolder, counting: bool) -> Executed:
        if counting:
            counter = programs.locate(programs.LAUNCHERS, programs.COUNTER)
            job = replace(job, command=launch.counted_command(job, counter, folder))
        argv = launch.trial_argv(
            job, folder, self._tools.enter, condition.switch, self._limits.cpus, self._limits.cores
        )
        before = throttled_seconds(self._limits)
        meter = load.Meter()
        with self._start(argv, job, folder, self._network(job, condition), job.time_limit) as process:
            ending = supervision.wait_for_end(process)
        other_load = meter.other_load(ending.usage)
        usage = ending.usage
        if before is not None:
            usage = replace(usage, throttled_seconds=(throttled_seconds(self._limits) or before) - before)
        timing = read_fact(folder.timing) or ""
        of_program: Usage | None = usage
        if job.ranks:
            of_program = supervision.without_mpirun(usage, read_fact(folder.rank_times) or "", job.ranks)
        elif job.timed:
            of_program = supervision.without_hyperfine(usage, timing)
        return Executed(
            replace(ending, usage=of_program or usage),
            timing,
            read_fact(folder.states) or "",
            other_load,
            "program" if of_program else "program-and-launcher",
        )

    def _check(
        self, job: Job, condition: ProcessCondition, folder: TrialFolder, measured: Executed, outcome: Outcome
    ) -> Outcome:
        if folder.log.stat().st_size > OUTPUT_LIMIT_MIB * MIB:
            raise OutputError(f"it printed more than the limit of {OUTPUT_LIMIT_MIB} MiB")
        output = tail(folder.log)
        samples = checks.checked_samples(job, output, measured.timing)
        statuses = supervision.reported_statuses(measured.states)
        checks.check_states(job.ranks or 1, [process_state(status) for status in statuses], condition.observed.process)
        network = self._network(job, condition)
        if job.check:
            self._step("its check", job.check, job, folder, network)
        placement = tuple(first(status, "cpus_allowed_list") or "" for status in statuses)
        footprint = supervision.reported_footprint(read_fact(folder.counts) or "")
        return replace(
            outcome, output=output, samples=samples, placement=placement, footprint=footprint, settings=network.settings
        )

    def _step(self, what: str, argv: Sequence[str], job: Job, folder: TrialFolder, network: Network) -> None:
        with self._start(argv, job, folder, network, job.time_limit) as process:
            require_success(what, supervision.wait_for_end(process), job.time_limit)

    def _variables(self, job: Job, folder: TrialFolder, loopback: bool) -> dict[str, str]:
        path = self._paths[job.suite.name]
        if job.spec.needs.supplied:
            path = f"{folder.supplied}{os.pathsep}{path}"
        variables = launch.environment(job, os.environ, path, folder.home)
        if loopback:
            variables |= launch.preloading(programs.locate(programs.LAUNCHERS, programs.LOOPBACK), variables)
        return variables

    def _start(
        self, argv: Sequence[str], job: Job, folder: TrialFolder, network: Network, limit: float
    ) -> AbstractContextManager[subprocess.Popen[bytes]]:
        return supervision.supervised(
            self._tools.supervise,
            [*network.entrance, *argv],
            limit=limit,
            log=folder.log,
            cwd=folder.work,
            env=self._variables(job, folder, loopback=bool(job.ranks)),
        )


def _search_path(suite: Suite) -> str:
    own = [str(programs.locate(suite, name).parent) for name in suite.programs]
    return os.pathsep.join([*own, programs.search_path()])


def tail(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open(encoding="utf-8", errors="replace") as file:
        file.seek(max(0, log.stat().st_size - OUTPUT_LIMIT_MIB * MIB))
        return file.read()
