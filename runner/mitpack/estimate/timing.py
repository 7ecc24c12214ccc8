"""Estimates from the user and system times that were just measured on this host, and what those don't show."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

from msgspec.structs import replace

from mitpack.compare.usage import system_share, typical_share
from mitpack.estimate import published
from mitpack.estimate.model import Estimator, estimate, job_estimate, summed_up
from mitpack.host.state import state
from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.classes import CLASSES, role_of
from mitpack.records.estimate import Estimates, JobGroup, Times
from mitpack.records.host import Fingerprint, Observation
from mitpack.records.run import Run, Scratch, Trial

_SHORT_SECONDS = 0.5
_NEARLY_ALL = 0.8
_BUSY_SHARE = 0.25  # Of the host's CPUs, kept busy by other processes.


def blind_spots(observed: Observation | None, networked_file_systems: Sequence[str] = ()) -> Iterator[Caution]:
    if networked_file_systems:
        yield Caution(CautionKind.BLIND_TO_KERNEL_THREADS, tuple(sorted(set(networked_file_systems))))
    if observed and observed.smt in ("off", "forceoff"):
        yield Caution(CautionKind.BLIND_TO_SMT)


def _core_hours(trials: Sequence[Trial]) -> float:
    """A program that waits still holds one core."""
    seconds = 0.0
    for trial in trials:
        used = trial.usage.user_seconds + trial.usage.system_seconds if trial.usage else 0
        seconds += max(used, trial.seconds or 0)
    return seconds / 3600


def _group(name: str, members: Sequence[Sequence[Trial]]) -> JobGroup | None:
    """Each member is the trials of one benchmark, and counts equally. None if no CPU time was recorded."""
    timed = [trials for trials in members if any(trial.usage for trial in trials)]
    if not timed:
        return None
    shares = [share for share in map(typical_share, timed) if share is not None]
    unseen = [trials for trials in timed if typical_share(trials) is None]
    return JobGroup(
        name=name,
        jobs=len(timed),
        core_hours=sum(map(_core_hours, timed)),
        system_share=fmean(shares) if shares else None,
        unknown_jobs=len(unseen),
        unknown_core_hours=sum(map(_core_hours, unseen)),
    )


def of_run(run: Run) -> Estimates | None:
    """A range for the user's own command, and one for each class of work. None if no CPU time was recorded."""
    counted: dict[str, list[Trial]] = {benchmark.name: [] for benchmark in run.benchmarks}
    for trial in run.trials:
        if trial.status == "ok" and not trial.warmup:
            counted[trial.benchmark].append(trial)
    cpu = run.hosts[0].cpu
    estimator = published.of_host(run.conditions[0].observed, cpu.family if cpu else None)
    assert estimator.protection is not None
    own_groups = [_group(benchmark.name, [counted[benchmark.name]]) for benchmark in run.benchmarks if benchmark.own]
    rows = [job_estimate(group, estimator.cost) for group in own_groups if group]

    cautions = []
    of_the_pack = [benchmark for benchmark in run.benchmarks if not benchmark.own and not benchmark.control]
    for name in CLASSES:
        group = _group(name, [counted[each.name] for each in of_the_pack if each.workload_class == name])
        if group:
            rows.append(job_estimate(group, partial(published.expected_cost, estimator.protection, name)))
        if group and role_of(name) == "microbenchmark":
            cautions.append(Caution(CautionKind.WORST_CASES, (f"the class {name}",)))
    if not rows:
        return None
    if run.plan and run.plan.profile == "smoke":
        cautions.append(Caution(CautionKind.SMOKE_SIZES))
    loads = [trial.other_load for trial in run.trials if trial.other_load is not None]
    if loads and cpu and fmean(loads) >= _BUSY_SHARE * (cpu.logical_cpus or 1):
        cautions.append(Caution(CautionKind.BUSY_WHILE_TIMED, facts={"load": fmean(loads)}))
    file_systems = [scratch.file_system or "" for scratch in run.scratch if scratch.networked]
    cautions += blind_spots(run.conditions[0].observed, file_systems)
    return summed_up(rows, "class", estimator, cautions)


def cautions_of_timing(host: Fingerprint, here: Scratch, times: Times) -> list[Caution]:
    """For a command that was timed on this host, with its files in `here`."""
    networked = [here.file_system] if here.file_system and here.networked else []
    cautions = list(blind_spots(None, networked))
    if state(host.observed) == "unprotected":
        cautions.append(Caution(CautionKind.TIMED_UNPROTECTED))
    waited = times.user_seconds + times.system_seconds < _NEARLY_ALL * times.elapsed_seconds
    if waited and host.load and host.load >= _NEARLY_ALL * (host.cpu.logical_cpus or 1):
        cautions.append(Caution(CautionKind.BUSY_WHILE_TIMED, facts={"load": host.load}))
    return cautions


def of_command(name: str, times: Times, estimator: Estimator, host_cautions: Sequence[Caution]) -> Estimates:
    hours = max(times.user_seconds + times.system_seconds, times.elapsed_seconds) / 3600
    share = None
    if times.covers != "launcher":
        share = system_share(times.elapsed_seconds, times.user_seconds, times.system_seconds)
    group = JobGroup(name=name, jobs=1, core_hours=hours, system_share=share)
    if share is None:
        group = replace(group, unknown_jobs=1, unknown_core_hours=hours)
    cautions = list(host_cautions)
    if times.elapsed_seconds < _SHORT_SECONDS:
        cautions.append(Caution(CautionKind.SHORT_FOR_AN_ESTIMATE))
    if times.covers == "program" and times.may_be_client:
        cautions.append(Caution(CautionKind.ONLY_THE_CLIENT_TIMED))
    if times.covers == "program-and-launcher":
        cautions.append(Caution(CautionKind.BLIND_TO_WAITING_RANKS))
    return estimate([group], "command", estimator, cautions)
