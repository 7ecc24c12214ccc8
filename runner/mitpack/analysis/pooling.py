"""Pool labs' costs, with one weight for each lab however much it measured."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec.structs import replace

from mitpack.analysis import statistics
from mitpack.records.comparison import Method
from mitpack.records.results import Entry, Pooled, Result

FEWEST_LABS = 3


def _subjects(result: Result) -> Iterator[Entry]:
    """The benchmark and the class that a result counts toward."""
    whole = Entry(
        family=result.family,
        contrast=result.contrast,
        workload_class=result.workload_class,
        benchmark=None,
        profile=result.profile,
        nodes=result.nodes,
    )
    yield replace(whole, benchmark=result.benchmark, revision=result.revision)
    yield whole


def _of_lab(results: Sequence[Result]) -> float:
    """A benchmark counts once, on however many studies and scratch targets."""
    benchmarks: dict[str | None, list[float]] = {}
    for result in results:
        benchmarks.setdefault(result.benchmark, []).append(statistics.log_ratio(result.cost_pct or 0))
    return fmean(map(fmean, benchmarks.values()))


def pool(results: Sequence[Result], method: Method) -> list[Pooled]:
    """A family's benchmarks under one contrast are tested as one group, and its classes as another."""
    subjects: dict[Entry, dict[str, list[Result]]] = {}
    for result in results:
        if result.benchmark is not None and result.cost_pct is not None and not result.marks:
            for subject in _subjects(result):
                subjects.setdefault(subject, {}).setdefault(result.lab, []).append(result)
    groups: dict[tuple[str, str, bool], dict[Entry, dict[str, list[Result]]]] = {}
    for subject, labs in subjects.items():
        if len(labs) >= FEWEST_LABS:
            groups.setdefault((subject.family, subject.contrast, subject.benchmark is None), {})[subject] = labs
    return [pooled for group in groups.values() for pooled in _judged(group, method)]


def _judged(group: dict[Entry, dict[str, list[Result]]], method: Method) -> Iterator[Pooled]:
    estimates = [statistics.between_labs(list(map(_of_lab, labs.values()))) for labs in group.values()]
    verdicts = statistics.verdicts(estimates, method)
    for (subject, labs), estimate, verdict in zip(group.items(), estimates, verdicts, strict=True):
        bounds = statistics.interval(estimate, method)
        yield Pooled(
            family=subject.family,
            contrast=subject.contrast,
            workload_class=subject.workload_class,
            benchmark=subject.benchmark,
            revision=subject.revision,
            profile=subject.profile,
            nodes=subject.nodes,
            stand_in=any(result.stand_in for own in labs.values() for result in own),
            cost_pct=statistics.percent(estimate.d),
            low_pct=statistics.percent(bounds[0]) if bounds else None,
            high_pct=statistics.percent(bounds[1]) if bounds else None,
            verdict=verdict,
            labs=tuple(sorted(labs)),
            provisional_labs=sum(any(result.provisional for result in own) for own in labs.values()),
        )
