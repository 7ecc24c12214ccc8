"""`estimate`."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from msgspec.structs import replace

from mitpack.catalog.own import as_arguments
from mitpack.cli.console import show_document, show_json
from mitpack.cli.options import AsJson, Verbose
from mitpack.cli.own_command import AS_IT_IS, Command, CommandOptions
from mitpack.errors import InputError
from mitpack.estimate import published, watching
from mitpack.estimate.calibration import calibrated, read_studies
from mitpack.estimate.clusters import of_cluster, read_families
from mitpack.estimate.documents import CSV_COLUMNS, csv_lines, estimate_blocks, next_step
from mitpack.estimate.model import Estimator, of_accounting
from mitpack.estimate.timing import blind_spots, cautions_of_timing, of_command
from mitpack.host.mounts import file_system
from mitpack.host.probe import fingerprint
from mitpack.host.state import state
from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.command import OwnCommand
from mitpack.records.estimate import Estimates, JobGrouping
from mitpack.records.host import Fingerprint, Process
from mitpack.records.run import Scratch
from mitpack.report.spreadsheet import sheet
from mitpack.run.options import as_count
from mitpack.run.own_command import time_once
from mitpack.run.shell import deliver
from mitpack.study.fitting import parse_duration

_STUDIES = "Folders of studies or submissions that calibrate the estimate. With none, it is a published range."


@Parameter(name="*", group="Where the jobs run (by default, on this host)")
@dataclass(frozen=True, kw_only=True)
class Machines:
    family: Annotated[tuple[str, ...], Parameter(metavar="[PARTITION=]NAME", show_default=False)] = ()
    """A CPU family with its default mitigations, as in zen3. With --sacct, each partition may have its own."""
    root: Path | None = None
    """A folder with a copy of another host's /proc and /sys, or a file with the output of lscpu."""


HERE = Machines()


@Parameter(name="*", group="A service that is running")
@dataclass(frozen=True, kw_only=True)
class Watching:
    pid: Annotated[int | None, Parameter(metavar="PID", converter=as_count)] = None
    """Watch this process, with its children. That needs no privilege."""
    unit: Annotated[str | None, Parameter(metavar="NAME")] = None
    """Watch all processes of this unit of systemd."""
    duration: Annotated[str | None, Parameter(name="--for", metavar="TIME")] = None
    """How long to watch, as in 30s (the default) or 10m."""

    def service(self) -> watching.Service:
        if self.pid is not None and self.unit is None:
            return watching.of_pid(self.pid)
        if self.unit is not None and self.pid is None:
            return watching.of_unit(self.unit)
        raise InputError("Name the service to watch with either --pid PID or --unit NAME.")


NO_SERVICE = Watching()


def _expected(
    family: str | None, root: Path | None, host: Fingerprint, timed_here: bool
) -> tuple[Estimator, list[Caution]]:
    """What holds with no study, and what it can't see on that machine."""
    if family and root:
        raise InputError("--family and --root each name the jobs' CPU. Give one of them.")
    if family:
        return published.of_family(family), []
    machine = fingerprint(root) if root else host
    observed = machine.observed
    if root or not timed_here:
        # What a sandbox forced on the process that looked says nothing of these jobs.
        observed = replace(observed, process=Process())
    return published.of_host(observed, machine.cpu.family, "root" if root else "host"), list(blind_spots(observed))


def _estimate_service(studies: Sequence[Path], options: Watching, machines: Machines) -> Estimates:
    families = read_families(machines.family)
    if families.by_partition:
        raise InputError("--family: a partition is for --sacct. For a service, give only a family, as in zen3.")
    seconds = parse_duration(options.duration or "30s")
    service = options.service()
    host = fingerprint()
    host = replace(host, observed=replace(host.observed, process=service.state))
    expected, cautions = _expected(families.default, machines.root, host, timed_here=True)
    estimator = calibrated(read_studies(studies), expected.family, expected)
    if state(host.observed) == "unprotected":
        cautions.append(Caution(CautionKind.TIMED_UNPROTECTED))
    if sys.stderr.isatty():
        print(f"Watching the service for {seconds:g} s.", file=sys.stderr)
    return watching.of_service(service.name, watching.watch(service, seconds), estimator, cautions)


def _estimate_jobs(
    studies: Sequence[Path], command: OwnCommand | None, sacct: Path | None, by: JobGrouping, machines: Machines
) -> Estimates:
    families = read_families(machines.family)
    if command and sacct:
        raise InputError("Give either --sacct or a command after `--`, and not both.")
    if command and families.by_partition:
        raise InputError("--family: a partition is for --sacct. For a command, give only a family, as in zen3.")
    host = fingerprint()
    expected, cautions = _expected(families.default, machines.root, host, timed_here=bool(command))
    # A faulty study is reported before a long command has run.
    comparisons = read_studies(studies)
    estimator = calibrated(comparisons, expected.family, expected)
    if command:
        times = time_once(command)
        here = Scratch(paths=(), file_system=file_system(Path.cwd()))
        return of_command(command.name, times, estimator, [*cautions_of_timing(host, here, times), *cautions])

    # These need NumPy, which is slow to load.
    from mitpack.estimate.accounting import read_accounting
    from mitpack.estimate.sacct import REMEDY

    if sacct is None:
        raise InputError(
            "There is nothing to estimate. End the line with your command, as in `-- ./solver input.dat`, name a "
            f"running service with --unit or --pid, or give Slurm's accounting with --sacct FILE. {REMEDY}"
        )
    accounting = read_accounting(sacct, by, with_partition=bool(families.by_partition))
    if not families.by_partition:
        return of_accounting(accounting, estimator, cautions)
    default = estimator if families.default or machines.root else None
    return of_cluster(accounting, families.by_partition, partial(calibrated, comparisons), default)


def estimate(
    *studies: Annotated[Path, Parameter(name="STUDY", help=_STUDIES)],
    sacct: Annotated[Path | None, Parameter(metavar="FILE", help="Slurm's accounting, as sacct printed it.")] = None,
    by: Annotated[JobGrouping, Parameter(help="With --sacct, what each row of the result is for.")] = "name",
    service: Watching = NO_SERVICE,
    machines: Machines = HERE,
    layout: Annotated[Literal["table", "json", "csv"], Parameter(name="--format", help="How to print.")] = "table",
    as_json: AsJson = False,
    verbose: Verbose = False,
    own: CommandOptions = AS_IT_IS,
    command: Command = None,
) -> None:
    """Estimate what the mitigations cost a command, a service or all your jobs, with no reboot.

    The command after -- runs once. Its share of time in the kernel gives a range, which is never a verdict.
    With > FILE, what the command prints goes into the file, and the estimate then goes to stderr.

    For all your jobs, first save Slurm's accounting:

    sacct --allusers --duplicates --parsable2 \\
      --starttime now-365days --endtime now \\
      --format JobID,JobName,User,Account,Partition,State,Start,End \\
      --format Elapsed,AllocCPUS,TotalCPU,UserCPU,SystemCPU > jobs.txt

    Example: mitpack estimate -- ./solver input.dat
    """
    typed = own.command(command)
    if service == NO_SERVICE:
        with tempfile.TemporaryDirectory(prefix="mitpack-output-") as folder:
            try:
                estimates = _estimate_jobs(studies, typed and replace(typed, output_folder=folder), sacct, by, machines)
            finally:
                beside_output = deliver(Path(folder), stdout_is_taken=as_json or layout != "table")
    elif typed or sacct:
        raise InputError("--pid, --unit and --for watch a running service. Give no command and no --sacct with them.")
    else:
        estimates, beside_output = _estimate_service(studies, service, machines), False
    if as_json or layout == "json":
        show_json(estimates)
    elif layout == "csv":
        sys.stdout.write(sheet(CSV_COLUMNS, csv_lines(estimates)))
    else:
        job = ["services"] if estimates.by == "service" else ["--", "./your-program", "input.dat"]
        job = list(as_arguments(typed)) if typed else job
        show_document([*estimate_blocks(estimates), *next_step(job)], verbose=verbose, stderr=beside_output)
