"""What trials used: time in the kernel, faults, switches and memory. This shows where a cost went, and is no test."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median, median_low, quantiles

from msgspec import UNSET, Struct, UnsetType

from mitpack.compare.series import Match, MetricSeries
from mitpack.compare.sides import Side
from mitpack.records.comparison import Memory, Quantity, Shift
from mitpack.records.estimate import LEAST_SEEN
from mitpack.records.run import Footprint, Trial, Usage

LEAST_RATIO = 1.02
_TIMER_SLACK = 0.05  # One busy CPU can show a little more CPU time than elapsed time.
_BUSY_SHARE = 0.8
_LEAST_OTHER_LOAD = 0.2
_LEAST_WAITS_A_SECOND = 100


def system_share(elapsed: float, user: float, system: float, cpus: int = 1) -> float | None:
    """None for work that was not seen. Time spent waiting counts too, since no mitigation makes it longer."""
    used = user + system
    if used <= 0 or used < LEAST_SEEN * cpus * elapsed:
        return None
    return system / max(used, elapsed)


def may_be_client(elapsed: float, used: Usage, other_load: float | None) -> bool:
    """Whether some of a command's work may have been done by a server that it did not start.

    No list of clients could be complete. But any client either waits for its answers, or has a busy server beside it.
    """
    waits_long = used.user_seconds + used.system_seconds < _BUSY_SHARE * elapsed
    waits_often = used.voluntary_switches >= _LEAST_WAITS_A_SECOND * max(elapsed, 1)
    return waits_long or waits_often or (other_load or 0) >= _LEAST_OTHER_LOAD


def typical_share(trials: Iterable[Trial]) -> float | None:
    """The median over the trials that recorded CPU times, or None if the work of most of them was not seen."""
    shares = [_share(trial) for trial in trials if trial.usage]
    seen = [share for share in shares if share is not None]
    return median(seen) if 2 * len(seen) > len(shares) else None


def _share(trial: Trial) -> float | None:
    if trial.usage is None or trial.usage_covers == "launcher":
        return None
    return system_share(trial.seconds or 0, trial.usage.user_seconds, trial.usage.system_seconds, _least_cpus(trial))


def _least_cpus(trial: Trial) -> int:
    """Each rank had a CPU, and so had each node."""
    return max(len(trial.placement), len(trial.hosts))


class _Gauge(Struct, frozen=True):
    quantity: Quantity
    read: Callable[[Usage], float | UnsetType]
    least_change: float
    """A smaller change can't explain anything."""


_GAUGES = (
    _Gauge("user_seconds", lambda used: used.user_seconds, 0.005),
    _Gauge("system_seconds", lambda used: used.system_seconds, 0.005),
    _Gauge("service_seconds", lambda used: used.service_seconds, 0.02),
    _Gauge("faults", lambda used: used.minor_faults + used.major_faults, 100),
    _Gauge("switches", lambda used: used.voluntary_switches + used.involuntary_switches, 100),
    _Gauge("peak_memory_bytes", lambda used: used.peak_memory_bytes, 2**20),
)


def _apart(before: Sequence[float], after: Sequence[float]) -> bool:
    """Whether the middle halves don't overlap."""
    if min(len(before), len(after)) < 2:
        return False
    lower, upper = sorted(quantiles(side, n=4, method="inclusive") for side in (before, after))
    return lower[-1] < upper[0]


def shifts(match: Match) -> Iterator[Shift]:
    used_before = [point.trial.usage for point in match.baseline.points if point.trial.usage]
    used_after = [point.trial.usage for point in match.candidate.points if point.trial.usage]
    for gauge in _GAUGES:
        before = [value for value in map(gauge.read, used_before) if value is not UNSET]
        after = [value for value in map(gauge.read, used_after) if value is not UNSET]
        if not before or not after:
            continue
        low, high = sorted((median(before), median(after)))
        large_enough = high - low >= gauge.least_change and high > LEAST_RATIO * low
        moved = large_enough and _apart(before, after)
        yield Shift(quantity=gauge.quantity, baseline=median(before), candidate=median(after), moved=moved)


def busy_cpus(used_seconds: float, elapsed_seconds: float) -> int:
    """The fewest CPUs that can have done the work. CPU time divided by them is a part of the elapsed time."""
    return max(1, math.ceil(used_seconds / elapsed_seconds - _TIMER_SLACK))


class _Times(Struct, frozen=True):
    """Of each trial on one side, in seconds."""

    elapsed: Sequence[float]
    user: Sequence[float]
    system: Sequence[float]


def _recorded_times(series: MetricSeries) -> _Times:
    trials = [point.trial for point in series.points if _share(point.trial) is not None]
    used = [trial.usage for trial in trials if trial.usage]
    return _Times(
        [trial.seconds for trial in trials if trial.seconds],
        [each.user_seconds for each in used],
        [each.system_seconds for each in used],
    )


def _times(headline: MetricSeries, metrics: Iterable[MetricSeries]) -> _Times:
    """A log of `time`, or a table, has the user and system time as metrics beside the elapsed time."""
    seconds = {
        series.metric.name.lower().removesuffix(" time"): [math.exp(point.y) for point in series.points]
        for series in metrics
        if series.metric.unit == headline.metric.unit and series.metric.better == "lower"
    }
    system = seconds.get("system") or seconds.get("sys")
    if system and "user" in seconds:
        return _Times([math.exp(point.y) for point in headline.points], seconds["user"], system)
    return _recorded_times(headline)


def extra_in_kernel_pct(headline: Match, metrics: Sequence[Match], cost_pct: float) -> float | None:
    """The part of a slower benchmark's extra time that is system time. `metrics` are all of that benchmark's."""
    before = _times(headline.baseline, [match.baseline for match in metrics])
    after = _times(headline.candidate, [match.candidate for match in metrics])
    if not before.elapsed or not after.elapsed:
        return None
    elapsed = median(before.elapsed)
    extra = median(after.elapsed) - elapsed
    # A benchmark that runs for a fixed time does less work when it is slowed, so its times don't show the cost.
    if 100 * extra / elapsed < cost_pct / 2:
        return None
    cpus = busy_cpus(median(before.user) + median(before.system), elapsed)
    in_kernel = (median(after.system) - median(before.system)) / cpus
    return 100 * min(max(in_kernel / extra, 0), 1)


def _same_work(one: Trial, other: Trial) -> bool:
    return one.benchmark == other.benchmark and one.params == other.params and one.scratch == other.scratch


def _typical(counted: Sequence[Trial], series: MetricSeries) -> Footprint | None:
    timed = series.points[0].trial
    found = [trial.footprint for trial in counted if trial.footprint and _same_work(trial, timed)]
    if not found:
        return None
    return Footprint(
        allocations=median_low(footprint.allocations for footprint in found),
        allocated_bytes=median_low(footprint.allocated_bytes for footprint in found),
        peak_virtual_bytes=median_low(footprint.peak_virtual_bytes for footprint in found),
    )


def footprints(baseline: Side, candidate: Side, matches: Sequence[Match]) -> Iterator[Memory]:
    counted_before = [trial for trial in baseline.trials if trial.footprint]
    counted_after = [trial for trial in candidate.trials if trial.footprint]
    by_benchmark = {match.key.benchmark: match for match in matches}
    for match in by_benchmark.values():
        before = _typical(counted_before, match.baseline)
        after = _typical(counted_after, match.candidate)
        if before and after:
            benchmark = match.baseline.benchmark
            yield Memory(benchmark=benchmark.name, stand_in=benchmark.stand_in, baseline=before, candidate=after)
