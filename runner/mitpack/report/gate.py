"""What the gate says: in one line for a script or a mail, in full for a terminal or a page, and as JSON.

A page judges by the rule of `--fail-above`, so that a report and an exit status agree.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from mitpack.compare.gate import judge
from mitpack.host.hostlist import abridged
from mitpack.records.comparison import Comparison, Gate, Judged, Limits, Mean, Outcome, Reason, ReasonKind, Row
from mitpack.render import wording
from mitpack.render.document import Block, Heading, Paragraph, Span, items
from mitpack.report import headline, remarks

_MOST_IN_ONE_LINE = 3

_SENTENCES: dict[ReasonKind, str] = {
    "slower": "Slower by more than {limit}%: {figure}",
    "broken": "Passes in {baseline!r} and fails in every trial in {candidate!r}: {benchmark}",
    "not-back": "The new system did not bring back {nodes}",
    "unproven": "Could cost more than {limit}%: {figure}",
    "fails-more-often": "Fails more often in {candidate!r} than in {baseline!r}: {benchmark} ({shares})",
    "not-compared": "Has no figures to compare between {baseline!r} and {candidate!r}: {benchmark}",
    "nothing-compared": "The sides have no benchmark in common, so nothing was checked",
    "file-order": "Only the order of the input makes {baseline!r} the baseline, and not {candidate!r}",
    "not-measured-first": "The baseline would be {baseline!r}, but it is not known to have run before {candidate!r}",
    "kexec": "A boot may have been started by kexec, which can leave the earlier kernel's mitigations on",
    "steps-left": "The study has steps left",
    "closest": "Nothing can cost more than its limit. Closest to its {limit}% is {figure}",
}
_NAME_THE_BASELINE = "Name the condition from before the change with --baseline."
_REMEDIES: dict[ReasonKind, str] = {
    "fails-more-often": "Read the logs of the failed trials, and measure again.",
    "not-compared": "Measure the same benchmarks, at the same sizes, on both sides.",
    "nothing-compared": "Measure the same benchmarks, at the same sizes, on both sides.",
    "file-order": _NAME_THE_BASELINE,
    "not-measured-first": _NAME_THE_BASELINE,
    "kexec": "Reboot through the firmware, and measure again.",
    "steps-left": "Measure them first.",
}
_FINDINGS: dict[Outcome, str] = {"pass": "passes", "fail": "fails", "undecided": "is undecided"}
_STYLES: dict[Outcome, str] = {"pass": "faster", "fail": "slower", "undecided": "inconclusive"}


def verdict_line(gate: Gate) -> str:
    """The whole verdict in one line, for a script to log or to mail."""
    return " ".join(f"{_outcome(gate)} {grounds(gate)}".split())


def gate_lines(gate: Gate) -> list[str]:
    """The verdict with everything that decides it."""
    return [_outcome(gate), *(f"- {sentence}" for sentence in all_grounds(gate))]


def as_json(gate: Gate | None) -> dict[str, object] | None:
    if gate is None:
        return None
    return asdict(gate) | {"verdict": verdict_line(gate)}


def grounds(gate: Gate, public: bool = False) -> str:
    """The gravest reasons and, unless the page is public, what would settle them."""
    every = _sentences(gate)
    sentences = every[:_MOST_IN_ONE_LINE]
    if more := len(every[_MOST_IN_ONE_LINE:]):
        sentences.append(f"There {'is 1 more reason' if more == 1 else f'are {more} more reasons'}.")
    if not public:
        sentences += _remedies(gate)
    return " ".join([*_families(gate), *_control(gate), *sentences])


def all_grounds(gate: Gate) -> list[str]:
    return [*_families(gate), *_control(gate), *_sentences(gate), *_remedies(gate)]


def _sentences(gate: Gate) -> list[str]:
    return list(dict.fromkeys(_sentence(reason, gate) for reason in gate.reasons))


def _families(gate: Gate) -> list[str]:
    if not gate.families:
        return []
    outcomes = ", ".join(f"{family} {outcome}" for family, outcome in gate.families.items())
    return [f"By CPU family: {outcomes}."]


def _outcome(gate: Gate) -> str:
    return f"Gate: {gate.outcome} (provisional)." if gate.provisional else f"Gate: {gate.outcome}."


def _control(gate: Gate) -> list[str]:
    if gate.control_moved_pct is None:
        return []
    change = wording.signed(gate.control_moved_pct)
    return [f"The control loop moved by {change}%, so the machine's own speed differed."]


def _sentence(reason: Reason, gate: Gate) -> str:
    facts = {"baseline": reason.baseline, "candidate": reason.candidate, "nodes": abridged(reason.nodes)}
    if reason.figure and reason.limit_pct is not None:
        facts["limit"] = f"{round(reason.limit_pct, 2):g}"
        facts["figure"] = _figure(reason.figure)
        if gate.comparisons > 1:
            facts["figure"] = f"{facts['figure']}, in {reason.candidate!r} against {reason.baseline!r}"
    if reason.gap:
        facts["benchmark"] = remarks.gap_name(reason.gap)
        facts["shares"] = f"{remarks.share(reason.gap.candidate)} trials, against {remarks.share(reason.gap.baseline)}"
    return _SENTENCES[reason.kind].format(**facts) + "."


def _figure(figure: Row | Mean) -> str:
    name = wording.row_name(figure) if isinstance(figure, Row) else f"the mean of {figure.name}{wording.place(figure)}"
    interval = "with no interval" if figure.high_pct is None else wording.interval(figure)
    words = f"{name} {wording.cost(figure)} {interval}"
    if figure.stalling:
        words += " (stalls)"
    if figure.provisional:
        words += " (provisional)"
    return words


def _remedies(gate: Gate) -> list[str]:
    remedies = [_REMEDIES[reason.kind] for reason in gate.reasons if reason.kind in _REMEDIES]
    needed: dict[str, list[int]] = {}
    for reason in gate.reasons:
        if reason.kind != "unproven" or reason.figure is None:
            continue
        if reason.figure.high_pct is None:
            remedies.append("An interval takes several trials that differ, or three boots a side.")
        elif gate.odd_nodes:
            remedies.append(remarks.examine(gate.odd_nodes))
        elif reason.settles_at is None:
            remedies.append("A cost this close to its limit, for its noise, needs another limit or a quieter machine.")
        else:
            needed.setdefault(_unit(reason.figure), []).append(reason.settles_at)
    for unit, counts in needed.items():
        remedies.append(f"Measuring {max(counts)} {unit} in all should settle {wording.count(len(counts), 'figure')}.")
    return list(dict.fromkeys(remedies))


def _unit(figure: Judged) -> str:
    return "boots a side" if figure.replicate == "boot" else f"{figure.replicate}s"


def is_update(comparison: Comparison) -> bool:
    """Newer microcode counts too, unless a boot flag held it back on one side."""
    if comparison.contrast.kind == "microcode":
        flags = {side.observed.boot_flags for side in comparison.sides if side.observed}
        return len(flags) == 1
    return comparison.contrast.kind == "update"


def of_page(comparisons: Sequence[Comparison], limits: Limits | None) -> Gate | None:
    """A page judges an update even where no limit is given. The limit is then the margin."""
    leading = headline.leading(comparisons)
    if limits is None and not is_update(leading):
        return None
    return judge(comparisons, limits or Limits(leading.method.margin_pct))


def callout(gate: Gate, comparison: Comparison, public: bool = False) -> Paragraph:
    subject = "The update" if is_update(comparison) else "The comparison"
    finding = f"{subject} {_FINDINGS[gate.outcome]}"
    style = _STYLES[gate.outcome]
    if gate.provisional:
        finding += " provisionally"
    if gate.provisional and gate.outcome == "pass":
        style = "inconclusive"
    return Paragraph([Span(f"{finding}.", style="strong"), Span(grounds(gate, public))], f"callout outcome {style}")


def every_reason(gate: Gate | None) -> Iterator[Block]:
    """The first page has room for only a few."""
    if gate and len(gate.reasons) > _MOST_IN_ONE_LINE:
        yield Heading(f"Why the gate {_FINDINGS[gate.outcome]}", "gate")
        yield items(all_grounds(gate))
