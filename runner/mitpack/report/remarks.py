"""The sentences that stand around a comparison's tables."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mitpack.host.hostlist import abridged
from mitpack.records.cautions import CautionKind
from mitpack.records.comparison import Attempts, Comparison, Gap, Growth, Row, SideFacts, Threshold
from mitpack.records.contrast import NOISE
from mitpack.render import wording
from mitpack.report import headline

_GROWTH = {
    "grows": "The cost grows with the node count",
    "shrinks": "The cost shrinks with the node count",
    "steady": "The cost stays the same",
    "inconclusive": "Whether the cost grows is inconclusive",
}
_MOST_FAILURES_NAMED = 6


def title(comparison: Comparison) -> str:
    if comparison.contrast == NOISE:
        return "Noise floor: nothing switched"
    return f"Cost of {comparison.candidate!r} against {comparison.baseline!r}"


def side(facts: SideFacts) -> str:
    machines = facts.hosts[0] if len(facts.hosts) == 1 else wording.count(len(facts.hosts), "node")
    words = f"state {facts.state}; {wording.count(facts.boots, 'boot')} of {machines}"
    kinds = list(facts.families)
    if facts.virtual:
        kinds.append("virtual")
    if kinds:
        words += f" ({', '.join(kinds)})"
    return words


def no_mitigations(comparison: Comparison) -> str:
    return "none" if all(facts.observed for facts in comparison.sides) else "not observed"


def no_confounders(comparison: Comparison) -> str:
    """What to say where no other difference was found. Of what nobody looked at, nothing is known."""
    if not comparison.settings_compared:
        return "not observed"
    return f"none in what was observed ({', '.join(comparison.settings_compared)})"


def tally(comparison: Comparison) -> str:
    rows = headline.benchmarks(comparison)
    return f"{verdict_counts(rows)}." if rows else "No benchmark could be compared."


def verdict_counts(rows: Sequence[Row]) -> str:
    counts = Counter(row.verdict for row in rows)
    return ", ".join(f"{counts[verdict]} {words}" for verdict, words in wording.VERDICTS.items() if verdict in counts)


def notes(comparison: Comparison, public: bool) -> list[str]:
    """All that a reader must know before trusting the tables. A control that moved is said before them."""
    cautions = [caution for caution in comparison.cautions if caution.kind != CautionKind.CONTROL_MOVED]
    warnings = [caution.finding if public else str(caution) for caution in cautions]
    sentences = [contrast_note(comparison), *warnings, *_stand_ins(comparison)]
    if not public:
        sentences.append(advice(comparison))
    return [sentence for sentence in sentences if sentence]


def contrast_note(comparison: Comparison) -> str | None:
    """What a reader could mistake about the contrast."""
    if comparison.contrast.kind == "site-default":
        return (
            "The protected side is this host's default, which itself leaves some flaws open. Full protection may cost "
            "more than this."
        )
    if comparison.contrast.kind == "update":
        return "This is the cost of the whole update, and not only of the mitigations that it brings."
    if len(comparison.contrast.flaws) > 1:
        return "These flaws share one mitigation, which clears the CPU's buffers. They have one cost between them."
    return None


def legend(comparisons: Sequence[Comparison]) -> str:
    method, live = comparisons[0].method, comparisons[0].live
    trials = [number for comparison in comparisons for row in comparison.rows for number in row.trials]
    sentences = [
        f"{'Pairs' if live else 'Trials a side'}: {wording.span(trials or [0])}.",
        "Cost is percent more time for the same work, so positive is worse.",
        f"No change: the {method.confidence_pct:g}% interval is within {method.margin_pct:g}%.",
        "Slower and faster allow for testing many benchmarks at once; the intervals don't.",
    ]
    if not live:
        sentences.append(f"Floors: {method.boot_floor_pct:g}% between boots, {method.node_floor_pct:g}% between nodes.")
    return " ".join(sentences)


def advice(comparison: Comparison) -> str | None:
    """How much more measuring the inconclusive rows would take."""
    with_intervals = [row for row in comparison.rows if row.low_pct is not None and not row.control]
    rows = [row for row in with_intervals if row.verdict == "inconclusive"]
    if not rows:
        return None
    if comparison.odd_nodes:
        return examine(comparison.odd_nodes)
    unit = "pairs" if comparison.live else _replicates_to_add(rows)
    too_many = "over 1,000" if comparison.live else "over 30"
    needed = sorted(row.settles_at for row in rows if row.settles_at)
    if len(rows) == 1:
        return f"Settling {wording.row_name(rows[0])} should take {needed[0] if needed else too_many} {unit}."
    parts = []
    if needed:
        for_half, for_all = needed[(len(needed) - 1) // 2], needed[-1]
        for enough in sorted({for_half, for_all}):
            settled = sum(number <= enough for number in needed)
            parts.append(f"{enough} {unit} should settle {settled}")
    if len(rows) > len(needed):
        parts.append(f"{len(rows) - len(needed)} would need {too_many} {unit}")
    return f"Of {wording.count(len(rows), 'inconclusive row')}: {'; '.join(parts)}."


def examine(odd_nodes: Sequence[str]) -> str:
    """More nodes would only average an odd one away."""
    return (
        f"Examine {abridged(odd_nodes)} before you decide or measure more: a node that is unlike its peers moves the "
        "costs and widens their intervals."
    )


def _replicates_to_add(rows: Sequence[Row]) -> str:
    paired = [row.design == "paired" for row in rows]
    if all(paired):
        return "nodes"
    if any(paired):
        return "nodes or boots a side"
    return "boots a side"


def _stand_ins(comparison: Comparison) -> Iterator[str]:
    benchmarks: dict[tuple[str, ...], list[str]] = {}
    for row in comparison.rows:
        if row.stand_in and row.stands_for:
            benchmarks.setdefault(row.stands_for, []).append(row.benchmark)
    for real, repeated in benchmarks.items():
        names = list(dict.fromkeys(repeated))
        verb = "is a stand-in" if len(names) == 1 else "are stand-ins"
        yield f"{', '.join(names)} {verb} for {', '.join(real)}, not the real program."


def movements(comparison: Comparison) -> list[str]:
    return [f"{wording.row_name(row)}: {wording.moved(row)}" for row in comparison.rows if wording.moved(row)]


def thresholds(comparison: Comparison) -> list[str]:
    return [_threshold(sweep, comparison.method.margin_pct) for sweep in comparison.sweeps]


def _threshold(sweep: Threshold, margin_pct: float) -> str:
    largest = wording.size(sweep.sizes[-1])
    if sweep.negligible_from_bytes is None:
        answer = f"not shown to be negligible (under {margin_pct:g}%) at the largest size, {largest}"
    else:
        start = wording.size(sweep.negligible_from_bytes)
        answer = f"negligible (under {margin_pct:g}%) from {start} up to the largest size, {largest}"
    sentences = [f"{sweep.suite}, {sweep.metric} by {sweep.name}{wording.place(sweep)}: the cost is {answer}."]
    if sweep.slower_up_to_bytes:
        sentences.append(f"The largest size found slower is {wording.size(sweep.slower_up_to_bytes)}.")
    else:
        sentences.append("No size is found slower.")
    if sweep.provisional:
        sentences.append("Provisional.")
    return " ".join(sentences)


def growths(comparison: Comparison) -> list[str]:
    return [_growth(growth) for growth in comparison.scaling]


def _growth(growth: Growth) -> str:
    subject = wording.benchmark_name(growth.benchmark, growth.stand_in) + wording.on_target(growth.scratch)
    if growth.group:
        subject += f", {growth.group}"
    costs = [
        f"{wording.signed(cost_pct)}% on {wording.count(nodes, 'node')}"
        for nodes, cost_pct in zip(growth.nodes, growth.costs_pct, strict=True)
    ]
    finding = _GROWTH[growth.verdict]
    if growth.low_pct is not None:
        finding += f": {wording.signed(growth.change_pct)}% {wording.interval(growth)}"
    sentences = [f"{subject}: {', '.join(costs)}.", f"{finding}."]
    if growth.provisional:
        sentences.append("Provisional.")
    return " ".join(sentences)


def moved_control(comparison: Comparison) -> str | None:
    moved_pct = comparison.control_moved_pct
    if moved_pct is None:
        return None
    return (
        f"The control loop moved by {wording.signed(moved_pct)}% from {comparison.baseline!r} to "
        f"{comparison.candidate!r}, and no mitigation touches it: the machine's own speed differed, so these costs "
        "can't be put down to a mitigation."
    )


def gap_name(gap: Gap) -> str:
    return gap.benchmark + wording.place(gap)


def failures(comparisons: Sequence[Comparison]) -> list[str]:
    """Sentences that name the benchmarks which failed, and the sides on which they did."""
    names: dict[str, dict[str, None]] = {}
    for comparison in comparisons:
        for gap in comparison.gaps:
            for opening, name in _failures(comparison, gap):
                names.setdefault(opening, {})[name] = None
    return [f"{opening}: {wording.first_few(list(own), _MOST_FAILURES_NAMED)}." for opening, own in names.items()]


def _failures(comparison: Comparison, gap: Gap) -> Iterator[tuple[str, str]]:
    for side, attempts in ((comparison.baseline, gap.baseline), (comparison.candidate, gap.candidate)):
        if attempts.failed and not attempts.passed:
            yield f"Failed in every trial in {side!r}, and so in no cost or mean", gap_name(gap)
        elif attempts.failed:
            yield f"Failed in some trials in {side!r}, which no cost includes", f"{gap_name(gap)} ({share(attempts)})"


def share(attempts: Attempts) -> str:
    return f"{attempts.failed} of {attempts.failed + attempts.passed}"
