"""Match up the measurements of two sides. Only equal work is compared."""

import math
from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec import Struct

from mitpack.analysis.sides import Side
from mitpack.records.run import Benchmark, Metric, Run, Sample, Trial, Value

Span = tuple[datetime, datetime]


class Key(Struct, frozen=True):
    """What one row of a comparison is about."""

    benchmark: str
    metric: str
    scratch: str | None
    nodes: int


class Point(Struct, frozen=True):
    y: float
    """The logarithm of the value, negated where higher is better."""
    relative_error: float | None
    trial: Trial
    on_shared_storage: Span | None = None
    """When its run began and ended, if it measures a file system that other nodes may have been loading."""


class Series(Struct, frozen=True):
    benchmark: Benchmark
    metric: Metric
    work: dict[str, Value]
    points: list[Point]


class Match(Struct, frozen=True):
    key: Key
    baseline: Series
    candidate: Series

    @property
    def headline(self) -> bool:
        return self.baseline.metric == self.baseline.benchmark.metrics[0]

    @property
    def control(self) -> bool:
        return self.baseline.benchmark.control


def collect(side: Side) -> dict[Key, dict[bytes, Series]]:
    """For each row, the series of each size that it was run at, in the order of the runs' benchmarks."""
    rows: dict[Key, dict[bytes, Series]] = {}
    for part in side.parts:
        counted: dict[str, list[Trial]] = {}
        for trial in part.trials:
            if trial.status == "ok" and not trial.warmup:
                counted.setdefault(trial.benchmark, []).append(trial)
        shared = _shared_targets(part.run)
        for benchmark in part.run.benchmarks:
            for trial in counted.get(benchmark.name, []):
                span = shared.get(trial.scratch) if benchmark.workload_class in ("io", "build") else None
                _add(rows, benchmark, trial, span)
    return rows


def _shared_targets(run: Run) -> dict[str | None, Span]:
    names = [target.name for target in run.scratch if target.networked]
    times = list(filter(None, [run.started, run.finished, *(trial.started for trial in run.trials)])) if names else []
    return dict.fromkeys(names, (min(times), max(times))) if times else {}


def _add(rows: dict[Key, dict[bytes, Series]], benchmark: Benchmark, trial: Trial, span: Span | None) -> None:
    samples: dict[str, list[Sample]] = {}
    for sample in trial.samples:
        samples.setdefault(sample.metric, []).append(sample)
    for metric in (metric for metric in benchmark.metrics if metric.name in samples):
        work = trial.params | {"(revision)": benchmark.revision, "(unit)": metric.unit, "(better)": metric.better}
        sizes = rows.setdefault(Key(benchmark.name, metric.name, trial.scratch, len(trial.hosts)), {})
        series = sizes.setdefault(msgspec.json.encode(work, order="sorted"), Series(benchmark, metric, work, []))
        sign = 1 if metric.better == "lower" else -1
        for sample in samples[metric.name]:
            error = None if sample.error is None else sample.error / sample.value
            series.points.append(Point(sign * math.log(sample.value), error, trial, span))


def match(baseline: Side, candidate: Side) -> tuple[list[Match], list[str]]:
    """The rows that can be compared, and a warning for each kind that can't."""
    a, b = collect(baseline), collect(candidate)
    matches = []
    left_out: dict[str, dict[str, None]] = {}

    def leave_out(key: Key, why: str) -> None:
        left_out.setdefault(why, {})[key.benchmark + (f" on {key.scratch}" if key.scratch else "")] = None

    for key in a | b:
        if key not in a or key not in b:
            leave_out(key, f"Not compared, as only {(baseline if key in a else candidate).name!r} has figures")
        elif common := [work for work in a[key] if work in b[key]]:
            fullest = max((min(len(a[key][work].points), len(b[key][work].points)), work) for work in common)[1]
            matches.append(Match(key, a[key][fullest], b[key][fullest]))
            if len(a[key]) > 1 or len(b[key]) > 1:
                leave_out(
                    key, "Run with several sets of parameters, so only the one with most trials on both sides counts"
                )
        else:
            names = ", ".join(_unequal(next(iter(a[key].values())).work, next(iter(b[key].values())).work))
            leave_out(key, f"Not compared, as the parameters differ ({names})")
    return matches, [f"{why}: {', '.join(names)}." for why, names in left_out.items()]


def _unequal(a: dict[str, Value], b: dict[str, Value]) -> Iterator[str]:
    return (name.strip("()") for name in a | b if a.get(name) != b.get(name))
