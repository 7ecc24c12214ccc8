"""The gate. It must show that a candidate is harmless: finding nothing is not enough."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from mitpack.records.cautions import CautionKind
from mitpack.records.comparison import Comparison, Gap, Gate, Limits, Mean, Outcome, Reason, ReasonKind, Row, with_steps

_FROM_THE_WORST: tuple[Outcome, ...] = ("fail", "undecided", "pass")


def judge(comparisons: Sequence[Comparison], limits: Limits, *, steps_left: bool = False) -> Gate:
    """With `steps_left`, no cost decides, since stopping as soon as one looks clear would raise false alarms."""
    doubts = [_about(each, Reason(kind=each.baseline_doubt)) for each in comparisons if each.baseline_doubt]
    if doubts:
        return Gate(outcome="undecided", limits=limits, reasons=tuple(doubts[:1]))

    # A step that only the order of the files made is no evidence against anything.
    judged = [comparison for comparison in with_steps(comparisons) if not comparison.baseline_doubt]
    reasons = [_about(comparison, reason) for comparison in judged for reason in _of_evidence(comparison)]
    if steps_left:
        reasons = [Reason(kind="steps-left"), *(reason for reason in reasons if reason.kind == "broken")]
    else:
        costs = [_about(comparison, reason) for comparison in judged for reason in _of_costs(comparison, limits)]
        reasons += sorted(costs, key=_excess, reverse=True)
    outcome, deciding = _decided(reasons)
    moves = [each.control_moved_pct for each in judged if each.control_moved_pct is not None]
    return Gate(
        outcome=outcome,
        limits=limits,
        reasons=tuple(deciding),
        provisional=_is_provisional(outcome, deciding, reasons),
        comparisons=len(judged),
        control_moved_pct=max(moves, key=abs, default=None),
        odd_nodes=tuple(dict.fromkeys(node for comparison in judged for node in comparison.odd_nodes)),
    )


def worst_of(families: Mapping[str, Gate]) -> Gate:
    """One gate for several CPU families."""
    if len(families) == 1:
        return next(iter(families.values()))
    outcomes = {family: gate.outcome for family, gate in families.items()}
    outcome = min(outcomes.values(), key=_FROM_THE_WORST.index)
    worst = {family: gate for family, gate in families.items() if gate.outcome == outcome}
    deciding = list(worst.values())
    reasons = [_in_family(reason, family) for family, gate in worst.items() for reason in gate.reasons]
    if outcome == "pass":
        reasons = [max(reasons, key=_excess)]
    provisional = [gate.provisional for gate in deciding]
    moves = [gate.control_moved_pct for gate in deciding if gate.control_moved_pct is not None]
    return replace(
        deciding[0],
        reasons=tuple(reasons),
        provisional=any(provisional) if outcome == "pass" else all(provisional),
        control_moved_pct=max(moves, key=abs, default=None),
        families=outcomes,
        odd_nodes=tuple(node for gate in deciding for node in gate.odd_nodes),
    )


def _in_family(reason: Reason, family: str) -> Reason:
    if reason.figure:
        return replace(reason, figure=replace(reason.figure, group=family))
    if reason.gap:
        return replace(reason, gap=replace(reason.gap, group=family))
    return reason


def _decided(reasons: Sequence[Reason]) -> tuple[Outcome, Sequence[Reason]]:
    if failing := [reason for reason in reasons if reason.kind in ("slower", "broken")]:
        return "fail", failing
    if doubtful := [reason for reason in reasons if reason.kind != "closest"]:
        return "undecided", doubtful
    if reasons:
        return "pass", reasons[:1]
    return "undecided", [Reason(kind="nothing-compared")]


def _is_provisional(outcome: Outcome, deciding: Sequence[Reason], reasons: Sequence[Reason]) -> bool:
    """A pass rests on every figure. For a failure, one firm reason is enough."""
    if outcome == "pass":
        return any(reason.figure and reason.figure.provisional for reason in reasons)
    return outcome == "fail" and all(reason.figure and reason.figure.provisional for reason in deciding)


def _about(comparison: Comparison, reason: Reason) -> Reason:
    return replace(reason, baseline=comparison.baseline, candidate=comparison.candidate)


def _excess(reason: Reason) -> float:
    """How far a figure reaches above its limit."""
    assert reason.figure
    assert reason.limit_pct is not None
    reach = reason.figure.cost_pct if reason.kind == "slower" else reason.figure.high_pct
    return math.inf if reach is None else reach - reason.limit_pct


def _of_evidence(comparison: Comparison) -> Iterator[Reason]:
    """What stands against a pass, whatever the costs are."""
    for gap in comparison.gaps:
        if kind := _kind_of_gap(gap):
            yield Reason(kind=kind, gap=gap)
    if not comparison.gaps and all(row.control for row in comparison.rows):
        yield Reason(kind="nothing-compared")
    if comparison.has_caution(CautionKind.KEXEC):
        yield Reason(kind="kexec")


def _kind_of_gap(gap: Gap) -> ReasonKind | None:
    if gap.baseline.passed and gap.candidate.failed and not gap.candidate.passed:
        return "broken"
    if not gap.compared:
        return "not-compared"
    if gap.candidate.failed_share > gap.baseline.failed_share:
        return "fails-more-often"
    return None


def _of_costs(comparison: Comparison, limits: Limits) -> Iterator[Reason]:
    figures: list[Row | Mean] = [row for row in comparison.rows if not row.control]
    figures += _distinct_means(comparison)
    for figure, limit_pct in zip(figures, limits_of(figures, comparison, limits), strict=True):
        yield _of_cost(figure, limit_pct, comparison)


def limits_of(figures: Sequence[Row | Mean], comparison: Comparison, limits: Limits) -> list[float]:
    """The limit that each of a comparison's figures is held to."""
    limit_of = {row.benchmark: _limit_of_row(row, limits) for row in comparison.rows}
    found = []
    for figure in figures:
        benchmarks = [figure.benchmark] if isinstance(figure, Row) else figure.benchmarks
        found.append(_limit_of_mean([limit_of[name] for name in benchmarks if name in limit_of], limits))
    return found


def _distinct_means(comparison: Comparison) -> list[Mean]:
    """A suite that is a whole class counts once."""
    distinct: dict[tuple[object, ...], Mean] = {}
    for mean in (*comparison.means, *comparison.applications):
        distinct.setdefault((frozenset(mean.benchmarks), mean.scratch, mean.nodes, mean.group), mean)
    return list(distinct.values())


def _limit_of_row(row: Row, limits: Limits) -> float:
    """A table gives no classes, but it may name a benchmark as the pack does, such as kernel/read."""
    suite, slash, _ = row.benchmark.partition("/")
    name = row.workload_class or (suite if slash else "")
    return limits.classes_pct.get(name, limits.default_pct)


def _limit_of_mean(members_pct: Sequence[float], limits: Limits) -> float:
    """What the mean would cost if each of its benchmarks were at its own limit."""
    if len(set(members_pct)) < 2:
        return members_pct[0] if members_pct else limits.default_pct
    return 100 * math.expm1(fmean(math.log1p(limit_pct / 100) for limit_pct in members_pct))


def _of_cost(figure: Row | Mean, limit_pct: float, comparison: Comparison) -> Reason:
    # This loads SciPy, which must stay out of the runner's memory during trials.
    from mitpack.compare.statistics import replicates_to_decide

    if figure.verdict == "slower" and figure.cost_pct > limit_pct:
        return Reason(kind="slower", figure=figure, limit_pct=limit_pct)
    if figure.high_pct is not None and figure.high_pct <= limit_pct:
        return Reason(kind="closest", figure=figure, limit_pct=limit_pct)
    settles_at = replicates_to_decide(figure, limit_pct, comparison.method)
    return Reason(kind="unproven", figure=figure, limit_pct=limit_pct, settles_at=settles_at)
