"""One run at a glance, for the summary that follows it."""

from statistics import fmean, median, stdev

from msgspec import Struct

from mitpack.records.run import Run, Trial


class Line(Struct, frozen=True, kw_only=True):
    name: str
    stand_in: bool
    metric: str
    unit: str
    trials: int
    failed: int
    median: float | None
    spread_pct: float | None
    reason: str | None
    """Why its last failed trial failed."""


def overview(run: Run) -> list[Line]:
    trials: dict[str, list[Trial]] = {benchmark.name: [] for benchmark in run.benchmarks}
    for trial in run.trials:
        trials[trial.benchmark].append(trial)
    lines = []
    for benchmark in run.benchmarks:
        headline, own = benchmark.metrics[0], trials[benchmark.name]
        counted = [trial for trial in own if trial.status == "ok" and not trial.warmup]
        values = [sample.value for trial in counted for sample in trial.samples if sample.metric == headline.name]
        reasons = [trial.reason for trial in own if trial.status == "failed"]
        lines.append(
            Line(
                name=benchmark.name,
                stand_in=benchmark.stand_in,
                metric=headline.name,
                unit=headline.unit,
                trials=len(values),
                failed=len(reasons),
                median=median(values) if values else None,
                spread_pct=100 * stdev(values) / fmean(values) if len(values) > 1 else None,
                reason=reasons[-1] if reasons else None,
            )
        )
    return lines
