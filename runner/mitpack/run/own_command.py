"""The user's own command: check it, time it, and record what a study needs to run it again."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath

import msgspec
from msgspec.structs import replace

from mitpack.catalog.own import own_job
from mitpack.catalog.planning import Job
from mitpack.compare.usage import may_be_client
from mitpack.errors import InputError
from mitpack.files import read_limited, writing
from mitpack.host import load
from mitpack.host.invocation import invocation
from mitpack.host.probe import process_state
from mitpack.parsers.result import OutputError
from mitpack.records.command import ARGUMENTS_FILE, FILE_SETTING, UNREAD, Arguments, OwnCommand, without
from mitpack.records.estimate import Times
from mitpack.records.run import UsageCovers
from mitpack.run import checks, command_files, environment, supervision, wrapper
from mitpack.run.conditions import ProcessCondition
from mitpack.run.scratch import says_disk_is_full
from mitpack.run.shell import Shell, Streams, Surroundings
from mitpack.run.workbench import Outcome
from mitpack.storage.writing import OUTPUT_REMEDY

ENVIRONMENT_FILE = "command-environment.json"
_LIMIT_MIB = 4
_LOOK_UP_SECONDS = 60
_SHOWN_LINES = 10
_BUSY_SHARE = 0.8
_BEYOND_THE_SWITCH = (
    "its script has a launcher such as srun start the work, where a live switch does not reach. Start mitpack on the "
    "node, and give it the program without that launcher"
)
_LOST_INPUT = (
    "it reads its standard input, and mitpack's is a pipe or the like, which can be read only once. Save the input, "
    "and give it with < FILE. If it was not meant for your command, add < /dev/null"
)
# A daemon starts the program for these, so its processes are not among their children.
_REMOTE_LAUNCHERS = frozenset({"srun", "sbatch", "ssh", "aprun", "jsrun", "flux", "docker", "podman"})
_PREFIXES = frozenset({"env", "time", "timeout", "nice", "numactl", "taskset", "salloc", "sh", "bash", "zsh", "ksh"})
_MPI_LAUNCHERS = frozenset({"mpirun", "mpiexec", "orterun", "prterun"})


def usage_covers(argv: Sequence[str]) -> UsageCovers:
    """A launcher may stand behind `env` or `time`, or in the text of `sh -c`. Scripts are not read here."""
    programs = {PurePath(argv[0]).name}
    if programs & _PREFIXES:
        programs = {PurePath(word).name for argument in argv for word in re.split(r"[\s;&|()]+", argument)}
    if programs & _REMOTE_LAUNCHERS:
        return "launcher"
    without_flavours = {program.partition(".")[0] for program in programs}  # As in mpiexec.hydra.
    return "program-and-launcher" if without_flavours & _MPI_LAUNCHERS else "program"


def _with_secrets(command: OwnCommand, shell: Shell) -> OwnCommand:
    found = environment.secrets_in([*command.argv, command.prepare or ""], shell.surroundings.variables)
    return replace(command, secrets=tuple(sorted(found | set(command.secrets))))


def as_started(command: OwnCommand) -> OwnCommand:
    """With what its words don't tell: the input that the shell redirected, and which of them are secrets."""
    host = wrapper.current()
    given = host.standard_input() if host else environment.of_this_process()
    if command.input is None:
        command = replace(command, input=given.file, input_is_lost=given.is_stream)
    return _with_secrets(command, Shell(host))


def _recorded_variables(path: Path) -> dict[str, str]:
    try:
        # The standard library's JSON keeps the bytes of a value that is not UTF-8.
        return msgspec.convert(json.loads(read_limited(path, _LIMIT_MIB)), dict[str, str])
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: damaged: {error}. Restore it from a copy, or plan a new study.") from error


def _shell_with(present: Shell, folder: str, recorded: dict[str, str]) -> Shell:
    variables = environment.of_the_session(present.surroundings.variables) | recorded
    return Shell(present.wrapper, Surroundings(folder, variables))


def shell_for(command: OwnCommand) -> Shell:
    if command.folder is None or command.environment_file is None:
        return Shell(wrapper.current())
    if command.on_host and wrapper.current() is None:
        raise InputError(
            "This study's command runs on the host, which mitpack reaches through its wrapper. Start mitpack with the "
            f"same arguments, but as: {wrapper.one_line(invocation())}"
        )
    present = Shell(wrapper.current() if command.on_host else None)
    if present.user == "root" and command.user != "root":
        raise InputError(
            f"This study's command is that of the user {command.user}, and is not run as root. Start mitpack as that "
            f"user, for example after: su - {command.user}"
        )
    if command.argv == UNREAD.argv:
        raise InputError(
            f"This study's command is in the file {command.arguments_file} in its folder, which is missing or which "
            f"only the user {command.user} can read. Start mitpack as that user, or restore the file."
        )
    return _shell_with(present, command.folder, _recorded_variables(Path(command.environment_file)))


def _hidden(text: str, command: OwnCommand, shell: Shell) -> str:
    present = environment.secrets_of(Shell(shell.wrapper).surroundings.variables)
    return without({*command.secrets, *present, *environment.secrets_of(shell.surroundings.variables)}, text)


def _require_program(command: OwnCommand, shell: Shell) -> None:
    program = command.argv[0]
    look_up = ["/bin/sh", "-c", 'command -v -- "$1"', "sh", program]
    try:
        found = shell.run(look_up, _LOOK_UP_SECONDS)
    except (OutputError, OSError) as error:
        raise InputError(f"Cannot start a program in {shell.surroundings.folder}: {error}.") from error
    if found.ending.status and found.output:
        raise InputError(f"Cannot start {program}: {found.output.strip()}.")
    if found.ending.status:
        problem = f"is no executable file in {shell.surroundings.folder}" if "/" in program else "is not on PATH"
        raise InputError(f"{program} {problem}. Check the command after `--`. A shell's alias or function won't work.")


def job_for(command: OwnCommand, time_limit: float | None, output: Path, scratch: Path) -> Job:
    """`output` is the folder that a study's file of variables is in."""
    if command.environment_file:
        command = replace(command, environment_file=str(output / command.environment_file))
    shell = shell_for(command)
    _require_program(command, shell)
    command = _with_secrets(command, shell)
    try:
        files = command_files.named(command, shell)
    except OutputError as error:
        raise InputError(f"Cannot measure {command.shown_argv[0]}: {error}.") from error
    return own_job(command, environment.public_line(command.shown_argv, files), time_limit, scratch)


def _file_settings(hashes: Mapping[str, str], command: OwnCommand) -> dict[str, str]:
    return {FILE_SETTING + without(command.secrets, name): digest for name, digest in hashes.items()}


def changed_files(command: OwnCommand, settings: Mapping[str, str]) -> list[str]:
    """The names of the command's files that are no longer as the `settings` of a trial have them."""
    shell = shell_for(command)
    files = command_files.named(command, shell)
    now = _file_settings(command_files.hashes(files, command_files.stamps(files, shell), shell), command)
    earlier = [name for name in settings if name.startswith(FILE_SETTING)]
    return [name.removeprefix(FILE_SETTING) for name in earlier if now.get(name) != settings[name]]


def _check_state(report: str, condition: ProcessCondition, on_host: bool) -> None:
    expected = condition.observed.process
    reported = [process_state(status) for status in supervision.reported_statuses(report)]
    if on_host:  # A container's seccomp filter doesn't apply there.
        reported = [replace(state, seccomp=expected.seccomp) for state in reported]
    checks.check_states(1, reported, expected)


def _trial(job: Job, command: OwnCommand, shell: Shell, condition: ProcessCondition | None) -> Outcome:
    outcome = Outcome()
    try:
        if command.prepare:
            prepared = shell.run(["/bin/sh", "-c", command.prepare], job.time_limit)
            outcome = Outcome(output=prepared.output)
            supervision.require_success("its preparation", prepared.ending, job.time_limit)
        covers = usage_covers(command.argv)
        streams = Streams(input=command.input, probe_input=command.input_is_lost, output_folder=command.output_folder)
        meter = load.Meter()
        done = shell.run(command.argv, job.time_limit, condition.switch if condition else "none", streams)
        # Behind a remote launcher, the program itself would look like a neighbour.
        other_load = None if covers == "launcher" else meter.other_load(done.ending.usage)
        outcome = Outcome(
            output=done.output,
            seconds=done.ending.seconds,
            usage=done.ending.usage,
            usage_covers=covers,
            other_load=other_load,
        )
        if done.ending.read_probe:
            raise OutputError(_LOST_INPUT)
        supervision.require_success("it", done.ending, job.time_limit)
        if condition:
            _check_state(done.states, condition, on_host=shell.wrapper is not None)
        return replace(outcome, samples=checks.checked_samples(job, done.output, done.ending.seconds))
    except (OutputError, OSError) as error:
        return replace(outcome, failure=str(error), disk_full=says_disk_is_full(f"{error}\n{outcome.output}"))


def _ran_elsewhere(outcome: Outcome, files: Iterable[str]) -> bool:
    """A script may name a launcher for some small errand, so it must also have waited for a good part of its time."""
    if outcome.failure or outcome.usage is None or outcome.seconds is None:
        return False
    names_launcher = any(PurePath(name).name in _REMOTE_LAUNCHERS for name in files)
    cpu_seconds = outcome.usage.user_seconds + outcome.usage.system_seconds
    return names_launcher and cpu_seconds < _BUSY_SHARE * outcome.seconds


def execute(job: Job, command: OwnCommand, condition: ProcessCondition, *, live: bool) -> Outcome:
    """One trial. What the run stores of its output holds no secret."""
    shell = shell_for(command)
    files = command_files.named(command, shell)
    try:
        before = command_files.stamps(files, shell)
        outcome = _trial(job, command, shell, condition)
        hashes = {} if outcome.failure else command_files.hashes(files, before, shell)
    except (OutputError, OSError) as error:
        outcome, hashes = Outcome(failure=str(error), disk_full=says_disk_is_full(str(error))), {}
    if _ran_elsewhere(outcome, files):
        outcome = replace(outcome, usage_covers="launcher", other_load=None)
        if live:
            outcome = replace(outcome, failure=_BEYOND_THE_SWITCH, samples=())
    in_image = wrapper.is_lacking() or (shell.wrapper is None and wrapper.current() is not None)
    return replace(
        outcome,
        output=_hidden(outcome.output, command, shell),
        failure=outcome.failure and _hidden(outcome.failure, command, shell),
        settings={"command runs": "in the image" if in_image else "on the host"} | _file_settings(hashes, command),
    )


def _try_once(command: OwnCommand, shell: Shell, time_limit: float | None, advice: str = "") -> Times:
    _require_program(command, shell)
    outcome = _trial(own_job(command, "", time_limit, Path()), command, shell, None)
    if outcome.failure or outcome.usage is None or outcome.seconds is None:
        lines = [f"{shlex.join(command.shown_argv)} failed: {outcome.failure}."]
        last = outcome.output.splitlines()[-_SHOWN_LINES:]
        is_delivered = command.output_folder and outcome.usage  # The output of a failed preparation is not.
        if last and not is_delivered:
            lines += ["The end of its output:", *(f"| {line}" for line in last)]
        raise InputError(_hidden("\n".join([*lines, advice]).strip(), command, shell))
    try:
        ran_elsewhere = _ran_elsewhere(outcome, command_files.named(command, shell))
    except OutputError as error:
        raise InputError(f"Cannot measure {command.shown_argv[0]}: {error}.") from error
    return Times(
        user_seconds=outcome.usage.user_seconds,
        system_seconds=outcome.usage.system_seconds,
        elapsed_seconds=outcome.seconds,
        covers="launcher" if ran_elsewhere else outcome.usage_covers,
        may_be_client=may_be_client(outcome.seconds, outcome.usage, outcome.other_load),
    )


def time_once(command: OwnCommand, time_limit: float | None = None) -> Times:
    """Run the command, after its preparation, and store nothing. Raises InputError if it fails."""
    return _try_once(command, shell_for(command), time_limit)


def _write_private(path: Path, content: object) -> None:
    path.unlink(missing_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with os.fdopen(descriptor, "w", encoding="ascii") as file:
        json.dump(content, file, indent=2, sort_keys=True)


def record_for_study(command: OwnCommand, folder: Path, time_limit: float | None) -> OwnCommand:
    """Try the command with just what a later boot will have, and store its arguments and variables privately."""
    present = Shell(wrapper.current())
    here = present.surroundings
    command = _with_secrets(command, present)
    if unset := [name for name in command.kept_variables if name not in here.variables]:
        raise InputError(f"--keep-env {unset[0]}: there is no such variable. Export it first.")
    variables = environment.to_record(here.variables, command.kept_variables)
    withheld = environment.withheld(here.variables, command.kept_variables)
    advice = "No study was planned."
    if withheld:
        advice += (
            f" The command ran without {', '.join(withheld)}, which may hold secrets. If it needs one of them, add "
            "--keep-env NAME."
        )
    timing = _try_once(command, _shell_with(present, here.folder, variables), time_limit, advice)
    with writing(folder, OUTPUT_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        _write_private(folder / ENVIRONMENT_FILE, variables)
        arguments = Arguments(argv=command.argv, prepare=command.prepare, secrets=command.secrets)
        _write_private(folder / ARGUMENTS_FILE, msgspec.to_builtins(arguments))
    return replace(
        command,
        folder=here.folder,
        user=present.user,
        on_host=present.wrapper is not None,
        input_is_lost=False,
        environment_file=ENVIRONMENT_FILE,
        arguments_file=ARGUMENTS_FILE,
        withheld_variables=tuple(withheld),
        seconds=timing.elapsed_seconds,
    )
