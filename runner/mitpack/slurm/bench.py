"""Execute one trial on the nodes of a job. An MPI program's setup, preparation and check run here, on the leader."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import groupby

from msgspec import UNSET
from msgspec.structs import asdict, replace

from mitpack.catalog.planning import Job
from mitpack.host import load, probe
from mitpack.host.hostlist import ranges
from mitpack.parsers.result import OutputError
from mitpack.records.run import Sample, TrialWarning, Usage
from mitpack.run import programs
from mitpack.run.conditions import ProcessCondition
from mitpack.run.launch import TrialFolder
from mitpack.run.preparing import Request
from mitpack.run.workbench import Executed, Outcome, Workbench, tail
from mitpack.slurm import transport
from mitpack.slurm.allocation import Allocation, Answer, Copied, Copy, Rank, Ranked

_LATE = 0.1
APART = TrialWarning(
    "nodes-apart",
    "The nodes did not start together, or their clocks differ, so the total may overstate what they do at once.",
)


def total_usage(each: Sequence[Usage]) -> Usage:
    sums = {name: sum(getattr(used, name) or 0 for used in each) for name in asdict(each[0])}
    return replace(
        Usage(**sums),
        peak_memory_bytes=max(used.peak_memory_bytes for used in each),
        throttled_seconds=max((used.throttled_seconds for used in each if used.throttled_seconds), default=None),
        service_seconds=UNSET if each[0].service_seconds is UNSET else sums["service_seconds"],
    )


def _highest(loads: Iterable[float | None]) -> float | None:
    return max((each for each in loads if each is not None), default=None)


def _load_of_node(ranks: Sequence[Ranked]) -> float | None:
    """By the rank that started last, as the others' time also holds the starts of containers."""
    last = min(ranks, key=lambda rank: rank.ending.seconds)
    if last.machine_user_seconds is None:
        return None
    own_seconds = sum(rank.ending.usage.user_seconds for rank in ranks)
    return load.busy_cpus(last.machine_user_seconds - own_seconds, last.ending.seconds)


def other_load(ranks_by_node: Mapping[str, Sequence[Ranked]]) -> float | None:
    """The CPUs that other processes kept busy on the busiest node."""
    return _highest(map(_load_of_node, ranks_by_node.values()))


def of_copies(job: Job, copies: Mapping[str, Copied]) -> Outcome:
    """Every node does the same work, and the slowest sets the pace: a rate is all the work over its time."""
    outcomes = [copy.outcome for copy in copies.values()]
    output = "".join(f"== {node}\n{copy.outcome.output}\n" for node, copy in copies.items())
    failures = [f"on {node}, {copy.outcome.failure}" for node, copy in copies.items() if copy.outcome.failure]
    if failures:
        return Outcome(output=output, failure=failures[0], disk_full=any(outcome.disk_full for outcome in outcomes))
    samples = []
    for index, metric in enumerate(job.spec.metrics):
        values = [outcome.samples[index].value for outcome in outcomes]
        total = max(values) if metric.better == "lower" else len(values) * min(values)
        samples.append(Sample(metric=metric.name, value=total))
    starts = [copy.began or 0 for copy in copies.values()]
    seconds = max(outcome.seconds or 0 for outcome in outcomes)
    started_apart = max(starts) - min(starts) > _LATE * seconds
    return replace(
        outcomes[0],
        output=output,
        samples=tuple(samples),
        seconds=seconds,
        other_load=_highest(outcome.other_load for outcome in outcomes),
        usage=total_usage([outcome.usage for outcome in outcomes if outcome.usage]),
        placement=tuple(cpus for outcome in outcomes for cpus in outcome.placement),
        warnings=(APART,) if started_apart else (),
    )


_JOINED_BY = {"mpi": "PMIX_RANK", "mpich": "PMI_FD"}


def _was_stopped(answer: Answer) -> bool:
    return answer.ranked is not None and answer.ranked.ending.ending == "stopped"


class ClusterBench(Workbench):
    def __init__(self, owner: ExitStack, request: Request, allocation: Allocation, fabric: transport.Fabric) -> None:
        super().__init__(owner, request.jobs, programs.launchers(), request.limits, request.supplied)
        self._allocation, self._fabric = allocation, fabric
        self._roll = {answer.node: answer for answer in allocation.roll}
        self._names = {answer.node: host.name for answer, host in zip(allocation.roll, request.hosts, strict=True)}
        self._answers: Mapping[int, Answer] = {}

    def execute(self, job: Job, condition: ProcessCondition, warmup: bool) -> Outcome:
        self._answers = {}
        run_trial = self._ranks if job.ranks else self._copies
        outcome = run_trial(job, condition, warmup)
        if outcome.failure:
            self._allocation.call_roll()  # A cancelled job or a lost node ends the run here, and fails no trial.
        changed = tuple(dict.fromkeys(self._changes()))
        return replace(outcome, changed=changed, placement=tuple(self._placement(outcome)))

    def _changes(self) -> Iterator[str]:
        for answer in self._answers.values():
            for switch in probe.changed(self._roll[answer.node].switches, answer.switches):
                yield f"{switch} on {answer.node}"

    def _placement(self, outcome: Outcome) -> Iterator[str]:
        """One entry for each node's block of ranks, as one for each rank would fill a large run."""
        tasks = zip(self._answers.values(), outcome.placement, strict=False)
        for node, own in groupby(tasks, lambda task: task[0].node):
            cpus = [allowed for _, allowed in own]
            has_one_cpu_each = all(allowed.isdecimal() for allowed in cpus)
            listed = ranges(map(int, cpus)) if has_one_cpu_each else ",".join(cpus)
            yield f"{self._names[node]}:{listed}"

    def _require_all(self, tasks: int, nodes: int) -> None:
        answers = self._answers.values()
        failed = [answer for answer in answers if answer.failure]
        if failed:
            # When one rank fails, srun stops the others. The one that failed by itself has the cause.
            cause = min(failed, key=_was_stopped)
            raise OutputError(f"on {cause.node}, {cause.failure}")
        if sorted(self._answers) != list(range(tasks)):
            raise OutputError(f"{len(answers)} of its {tasks} tasks came to an end. The job's log has what srun said")
        used = {answer.node for answer in answers}
        if used != set(list(self._roll)[:nodes]):
            raise OutputError(f"srun ran it on {', '.join(sorted(used))}, and not on the nodes that were asked for")

    def _copies(self, job: Job, condition: ProcessCondition, warmup: bool) -> Outcome:
        with self._allocation.step(Copy(job, condition, warmup, dict(self._supplied)), job.nodes, job.nodes) as (
            _,
            answers,
        ):
            self._answers = answers
        try:
            self._require_all(job.nodes, job.nodes)
        except OutputError as error:
            return Outcome(failure=str(error))
        return of_copies(job, {answer.node: answer.copied for answer in answers.values() if answer.copied})

    def _ranks(self, job: Job, condition: ProcessCondition, warmup: bool) -> Outcome:
        outcome = super().execute(job, condition, warmup)
        settings, warnings = transport.observed(job, self._fabric, outcome.output)
        return replace(outcome, settings=settings, warnings=() if outcome.failure else warnings)

    def _measure(self, job: Job, condition: ProcessCondition, folder: TrialFolder, counting: bool) -> Executed:
        ranks = job.ranks or 1
        with_transport = replace(job, environment=transport.variables(job, self._fabric))
        variables = self._variables(with_transport, folder, job.nodes == 1)
        joined_by = _JOINED_BY[job.spec.launcher] if ranks > 1 else None
        order = Rank(job.command, folder.work, variables, job.time_limit, joined_by)
        with self._allocation.step(order, job.nodes, ranks, job.spec.launcher) as (step, self._answers):
            folder.log.write_text("".join(tail(step / f"{rank}.log") for rank in range(ranks)), encoding="utf-8")
        self._require_all(ranks, job.nodes)
        each = [answer.ranked for answer in self._answers.values() if answer.ranked]
        # The ranks wait for each other at both ends, so the shortest time is the one without the containers' starts.
        last = min((ranked.ending for ranked in each), key=lambda ending: ending.seconds)
        ending = replace(last, usage=total_usage([ranked.ending.usage for ranked in each]))
        states = "\n\n".join(ranked.states for ranked in each)
        return Executed(ending, last.seconds, states, other_load(self._ranks_by_node()))

    def _ranks_by_node(self) -> dict[str, list[Ranked]]:
        by_node: dict[str, list[Ranked]] = {}
        for answer in self._answers.values():
            if answer.ranked:
                by_node.setdefault(answer.node, []).append(answer.ranked)
        return by_node
