"""The model: a job's cost is proportional to its share of time in the kernel. docs/estimates.md explains it.

It leads from groups of jobs to their estimates and the total. The summary of a run uses it, so it must not need SciPy.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.estimate import (
    Accounting,
    Basis,
    Calibration,
    Estimates,
    Figures,
    JobEstimate,
    JobGroup,
    Protection,
    Subject,
)

_LOWEST = -90  # A cost of -100% would be a job that takes no time.

_MOST_WORTH_A_STUDY = 5
_MOST_OF_THE_LOSS = 0.8


class CostRange(Struct, frozen=True):
    """In percent."""

    value: float | None
    low: float
    high: float
    typical: float | None = None
    bounded_high: float | None = None
    """Where some cost has no bound, `high` includes the worst that was published of it, and this leaves it out."""


class Model(Struct, frozen=True, kw_only=True):
    """Costs are in percent, and shares are fractions."""

    slope: float
    """The cost at a share of one."""
    slope_reach: float
    """How far a job's own slope may lie from that."""
    least_reach: float
    """How far a cost may lie from the estimate even with no time in the kernel."""
    ceiling: float = math.inf
    """What work that lives in the kernel may cost at most, up to `largest_share`."""
    largest_share: float = 1
    widening: float = 1

    def cost(self, share: float) -> CostRange:
        value = self.slope * share
        reach = math.hypot(self.slope_reach * share, self.least_reach)
        ceiling = self.ceiling * max(1, share / self.largest_share)
        upward = max(min(reach, ceiling - value), self.least_reach)
        low = max(value - self.widening * reach, _LOWEST)
        return CostRange(max(value, _LOWEST), low, value + self.widening * upward)


def with_published_range(cost: CostRange, published: CostRange) -> CostRange:
    """For a fit that can't be trusted alone: twice as wide, and no narrower than what published data allows."""
    half = (cost.high - cost.low) / 2
    low = min(max(cost.low - half, _LOWEST), published.low)
    return CostRange(cost.value, low, max(cost.high + half, published.bounded_high or published.high))


def lost_share(cost_pct: float) -> float:
    """The part of a protected job's time that the mitigations take: at a cost of 25%, it is a fifth."""
    return cost_pct / (100 + cost_pct)


class Estimator(Struct, frozen=True, kw_only=True):
    basis: Basis
    cost: Callable[[float], CostRange]
    """Of a job with this share of its time in the kernel."""
    family: str | None = None
    calibration: Calibration | None = None
    protection: Protection | None = None
    cautions: tuple[Caution, ...] = ()
    others: tuple["Estimator", ...] = ()
    """Those of the studies' other contrasts."""


def job_estimate(group: JobGroup, cost_of: Callable[[float], CostRange]) -> JobEstimate:
    estimate = JobEstimate(
        name=group.name,
        jobs=group.jobs,
        core_hours=group.core_hours,
        unknown_jobs=group.unknown_jobs,
        unknown_core_hours=group.unknown_core_hours,
    )
    if group.system_share is None:
        return estimate
    cost = cost_of(group.system_share)
    hours = _known_hours(estimate)
    return replace(
        estimate,
        system_share_pct=100 * group.system_share,
        cost_pct=cost.value,
        low_pct=cost.low,
        high_pct=cost.high,
        core_hours_lost=None if cost.value is None else hours * lost_share(cost.value),
        core_hours_lost_low=hours * lost_share(cost.low),
        core_hours_lost_high=hours * lost_share(cost.high),
        typical_pct=cost.typical,
        bounded_high_pct=cost.bounded_high,
    )


def _known_hours(figures: Figures) -> float:
    return figures.core_hours - figures.unknown_core_hours


def _cost_pct(lost: float, hours: float) -> float:
    return 100 * lost / (hours - lost)


def _overall_pct(rows: Sequence[Figures], costs_pct: Sequence[float | None]) -> float | None:
    """The cost of all the rows together, given one for each. None if a row has none."""
    known = [cost for cost in costs_pct if cost is not None]
    if len(known) < len(rows):
        return None
    lost = sum(_known_hours(row) * lost_share(cost) for row, cost in zip(rows, known, strict=True))
    return _cost_pct(lost, sum(map(_known_hours, rows)))


def total_of(rows: Sequence[JobEstimate]) -> Figures:
    """The bounds add up like the losses: the jobs share one calibration, so their errors needn't cancel."""
    total = Figures(
        jobs=sum(row.jobs for row in rows),
        core_hours=sum(row.core_hours for row in rows),
        unknown_jobs=sum(row.unknown_jobs for row in rows),
        unknown_core_hours=sum(row.unknown_core_hours for row in rows),
    )
    known = [row for row in rows if row.system_share_pct is not None]
    hours = sum(map(_known_hours, known))
    if hours <= 0:
        return total

    low = sum(row.core_hours_lost_low or 0 for row in known)
    high = sum(row.core_hours_lost_high or 0 for row in known)
    total = replace(
        total,
        system_share_pct=sum((row.system_share_pct or 0) * _known_hours(row) for row in known) / hours,
        low_pct=_cost_pct(low, hours),
        high_pct=_cost_pct(high, hours),
        core_hours_lost_low=low,
        core_hours_lost_high=high,
        typical_pct=_overall_pct(known, [row.typical_pct for row in known]),
    )
    if any(row.bounded_high_pct for row in known):
        bounded = _overall_pct(known, [row.bounded_high_pct or row.high_pct for row in known])
        total = replace(total, bounded_high_pct=bounded)
    if any(row.core_hours_lost is None for row in known):
        return total
    lost = sum(row.core_hours_lost or 0 for row in known)
    return replace(total, cost_pct=_cost_pct(lost, hours), core_hours_lost=lost)


def most_hours_lost(figures: Figures) -> float | None:
    """Without the costs that have no bound, which would rank jobs by their size alone."""
    if figures.bounded_high_pct is None:
        return figures.core_hours_lost_high
    return _known_hours(figures) * lost_share(figures.bounded_high_pct)


def _loss(figures: Figures) -> float:
    """What rows are ranked by: the core-hours lost or, with no point figure, the most that may be lost."""
    if figures.core_hours_lost is not None:
        return figures.core_hours_lost
    return most_hours_lost(figures) or 0


def _worth_a_study(rows: Sequence[JobEstimate]) -> Iterator[str]:
    remaining = _MOST_OF_THE_LOSS * sum(max(_loss(row), 0) for row in rows)
    for row in rows[:_MOST_WORTH_A_STUDY]:
        if remaining <= 0:
            return
        yield row.name
        remaining -= _loss(row)


def _of_unknown_jobs(total: Figures) -> Iterator[Caution]:
    if not total.unknown_jobs and not total.unknown_core_hours:
        return
    facts: dict[str, str | float] = {
        "jobs": total.unknown_jobs,
        "all_jobs": total.jobs,
        "core_hours": total.unknown_core_hours,
        "share_pct": 100 * total.unknown_core_hours / total.core_hours if total.core_hours else 100,
    }
    yield Caution(CautionKind.UNKNOWN_JOBS, facts=facts)


def summed_up(
    rows: Sequence[JobEstimate], by: Subject, estimator: Estimator, cautions: Sequence[Caution] = ()
) -> Estimates:
    total = total_of(rows)
    return Estimates(
        basis=estimator.basis,
        by=by,
        family=estimator.family,
        calibration=estimator.calibration,
        protection=estimator.protection,
        estimates=tuple(rows),
        total=total,
        worth_a_study=() if by in ("command", "service", "class") else tuple(_worth_a_study(rows)),
        warnings=tuple(dict.fromkeys(map(str, [*_of_unknown_jobs(total), *cautions, *estimator.cautions]))),
    )


def ranked(rows: Iterable[JobEstimate]) -> list[JobEstimate]:
    return sorted(rows, key=lambda row: (row.system_share_pct is None, -_loss(row), -row.core_hours, row.name))


def estimate(
    groups: Sequence[JobGroup], by: Subject, estimator: Estimator, cautions: Sequence[Caution] = ()
) -> Estimates:
    found = [
        summed_up(ranked(job_estimate(group, each.cost) for group in groups), by, each, cautions)
        for each in (estimator, *estimator.others)
    ]
    return replace(found[0], each=tuple(found)) if estimator.others else found[0]


def of_accounting(accounting: Accounting, estimator: Estimator, host_cautions: Sequence[Caution] = ()) -> Estimates:
    return estimate(accounting.groups, accounting.by, estimator, [*accounting.cautions, *host_cautions])


def whole_range(total: Figures, estimator: Estimator) -> tuple[float, float]:
    """The bounds of the cost of all the jobs, where those that were not seen may have any share in the kernel."""
    extremes = [estimator.cost(0), estimator.cost(1)]
    low = (total.core_hours_lost_low or 0) + total.unknown_core_hours * lost_share(min(each.low for each in extremes))
    high = (total.core_hours_lost_high or 0) + total.unknown_core_hours * lost_share(
        max(each.high for each in extremes)
    )
    return _cost_pct(low, total.core_hours), _cost_pct(high, total.core_hours)
