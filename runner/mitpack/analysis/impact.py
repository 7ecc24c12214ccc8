"""What a comparison costs a centre with a given mix of jobs."""

from collections.abc import Callable, Iterator, Sequence

from mitpack.errors import InputError, suggest
from mitpack.records.comparison import Comparison, Mean, Row
from mitpack.records.impact import Impact, Input, Range, Workload

HOURS_A_YEAR = 365 * 24

_Named = dict[str, dict[str, Row | Mean]]
"""By each name that a mix may use, in lower case, and then by the full name."""


def _named(comparison: Comparison) -> _Named:
    """A benchmark's name wins over a mean's, and a suite's over a class's."""
    rows: list[tuple[str, Row | Mean]] = [(row.benchmark, row) for row in comparison.rows if row.headline]
    rows += [(f"{row.benchmark}: {row.metric}", row) for row in comparison.rows]
    rows += [(name, mean) for mean in comparison.means for name in (mean.name, f"{mean.over} {mean.name}")]
    named: _Named = {}
    for name, row in rows:
        full = name + (f" on {row.scratch}" if row.scratch else "") + f", {row.nodes} nodes" * (row.nodes > 1)
        for key in (name, full):
            named.setdefault(key.casefold(), {}).setdefault(full, row)
    return named


def _find(named: _Named, name: str, place: str) -> tuple[str, Row | Mean]:
    found = named.get(" ".join(name.casefold().split()))
    if not found:
        hint = suggest(name, (key for key in named if ": " not in key))
        raise InputError(f"{place}: the comparison has no cost for {name!r}. {hint}")
    exact = [full for full in found if full.casefold() == name.casefold()]
    if len(found) > 1 and not exact:
        raise InputError(f"{place}: {name!r} has several costs. Write one of: {'; '.join(found)}.")
    full = (exact or list(found))[0]
    return full, found[full]


def _inputs(named: _Named, mix: Sequence[Workload]) -> Iterator[tuple[Input, Row | Mean]]:
    for workload in mix:
        parts = ((workload.benchmark, 1 - workload.io_share, False), (workload.io_benchmark, workload.io_share, True))
        for name, part, io in parts:
            if name:
                full, row = _find(named, name, workload.place)
                found = Input(
                    benchmark=full,
                    io=io,
                    weight_pct=100 * workload.share * part,
                    cost_pct=Range(row.cost_pct, row.low_pct, row.high_pct),
                    verdict=row.verdict,
                    provisional=row.provisional,
                    stand_in=row.stand_in if isinstance(row, Row) else row.stand_ins > 0,
                )
                if found.weight_pct:
                    yield found, row


def _weighted(inputs: Sequence[Input]) -> Range:
    """The bounds add up like the costs. The inputs share their boots, so their errors can't be assumed to cancel."""

    def total(costs: Sequence[float | None]) -> float | None:
        parts = [each.weight_pct / 100 * cost for each, cost in zip(inputs, costs, strict=True) if cost is not None]
        return sum(parts) if len(parts) == len(inputs) else None

    costs = [each.cost_pct for each in inputs]
    return Range(total([c.value for c in costs]) or 0, total([c.low for c in costs]), total([c.high for c in costs]))


def _through(rising: Callable[[float], float], of: Range) -> Range:
    return Range(rising(of.value), *(None if bound is None else rising(bound) for bound in (of.low, of.high)))


def _warnings(found: Sequence[tuple[Input, Row | Mean]]) -> Iterator[str]:
    if (rest := 100 - sum(each.weight_pct for each, _ in found)) > 0.05:
        yield f"The mix leaves out {rest:.3g}% of the node-hours, which count as losing nothing."
    if bare := [each.benchmark for each, _ in found if each.cost_pct.low is None]:
        yield f"There is no interval, as these have none: {', '.join(dict.fromkeys(bare))}."
    reasons = {
        "io": "These measure I/O alone, yet count for whole jobs; see io_share",
        "kernel": "These are worst cases, which no real job reaches",
    }
    for kind, reason in reasons.items():
        names = [
            each.benchmark
            for each, row in found
            if not each.io and (row.workload_class if isinstance(row, Row) else row.name) == kind
        ]
        if names:
            yield f"{reason}: {', '.join(dict.fromkeys(names))}."


def impact(comparison: Comparison, mix: Sequence[Workload], nodes: int) -> Impact:
    found = list(_inputs(_named(comparison), mix))
    inputs = [each for each, _ in found]
    cost = _weighted(inputs)
    lost = _through(lambda percent: 100 * percent / max(100 + percent, 1e-9), cost)
    return Impact(
        baseline=comparison.baseline,
        candidate=comparison.candidate,
        nodes=nodes,
        cost_pct=cost,
        capacity_lost_pct=lost,
        nodes_lost=_through(lambda percent: nodes * percent / 100, lost),
        node_hours_lost=_through(lambda percent: HOURS_A_YEAR * nodes * percent / 100, lost),
        inputs=tuple(inputs),
        inconclusive=tuple(dict.fromkeys(each.benchmark for each in inputs if each.verdict == "inconclusive")),
        provisional=any(each.provisional for each in inputs),
        confounders=comparison.confounders,
        warnings=(*_warnings(found), *comparison.warnings),
    )
