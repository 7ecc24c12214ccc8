"""The allocations and virtual memory that warm-ups counted, side by side."""

from collections.abc import Iterator, Sequence
from statistics import median_low

from mitpack.analysis.series import Match, Series
from mitpack.analysis.sides import Side
from mitpack.records.comparison import Memory
from mitpack.records.run import Footprint, Trial


def _typical(counted: Sequence[Trial], series: Series) -> Footprint | None:
    like = series.points[0].trial
    work = (like.benchmark, like.params, like.scratch)
    found = [t.footprint for t in counted if t.footprint and (t.benchmark, t.params, t.scratch) == work]
    if not found:
        return None
    return Footprint(**{name: median_low(getattr(f, name) for f in found) for name in Footprint.__struct_fields__})


def footprints(a: Side, b: Side, matches: Sequence[Match]) -> Iterator[Memory]:
    counted = [[trial for trial in side.trials if trial.footprint] for side in (a, b)]
    for match in {match.key.benchmark: match for match in matches}.values():
        before, after = _typical(counted[0], match.baseline), _typical(counted[1], match.candidate)
        if before and after:
            benchmark = match.baseline.benchmark
            yield Memory(benchmark=benchmark.name, stand_in=benchmark.stand_in, baseline=before, candidate=after)
