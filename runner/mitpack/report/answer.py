"""The answer that every view opens with: what it costs, what was switched, and how sure that is.

Its sentences name no table and no link, so that they can be pasted into an email.
"""

from collections.abc import Iterator, Sequence

from mitpack.host.mitigations import titles
from mitpack.records.cautions import CautionKind
from mitpack.records.comparison import MOSTLY_PCT, Comparison, Gate, Method, Row, SideFacts, with_steps
from mitpack.records.contrast import NOISE, Contrast
from mitpack.records.host import KERNEL_RELEASE
from mitpack.render import wording
from mitpack.render.document import Block, Paragraph, Span, Tile, Tiles, aside, note, paragraph
from mitpack.report import gate, headline, machine, remarks
from mitpack.report.headline import Headline, RowOrMean

_SWITCHED = {
    Contrast("all"): "all CPU mitigations against Spectre, Meltdown and later flaws were switched off and on",
    Contrast("site-default"): "the default CPU mitigations, which leave some flaws open, were switched off and on",
    Contrast("kernel"): "the kernel's CPU mitigations were switched off and on, without the updated microcode",
    Contrast("smt"): "SMT (hyper-threading) was switched on and off",
    Contrast("live", "ssbd"): "one opt-in mitigation, SSBD, was switched off and on for single processes",
    Contrast(
        "live", "indirect-branch"
    ): "the opt-in mitigation of indirect branches was switched off and on for single processes",
    NOISE: "nothing was switched, so these figures show only the noise of measuring",
}
_PROTECTIONS = {
    "all": "all CPU mitigations",
    "site-default": "the default CPU mitigations",
    "kernel": "the kernel's CPU mitigations",
    "live": "the opt-in mitigation {name}",
    "only": "the mitigation of {flaws}",
    "vectors": "the mitigations that {name} drops",
}
_MOST_NAMED = 3
# The cautions that can change a decision. The first page has them, since it is often read alone.
_DOUBTS = {
    CautionKind.VIRTUAL_MACHINE: "a virtual machine does not stand for bare metal",
    CautionKind.ONE_OPT_IN_MITIGATION: "the mitigations that are set at boot were not measured",
    CautionKind.ONLY_THE_CLIENT_SWITCHED: "only the client was switched, if a server was already running",
    CautionKind.DIFFERENT_NODES: "the two sides ran on different nodes",
    CautionKind.ORDER: "the sides are not known to have alternated, so drift can pass for a cost",
    CautionKind.MIXED_FAMILIES: "the figures are averages over several CPU families",
    CautionKind.CUT_SHORT: "a run was cut short",
    CautionKind.THROTTLED: "a CPU quota throttled some trials",
}


def title(comparisons: Sequence[Comparison]) -> str:
    leading = headline.leading(comparisons)
    hosts = machine.hosts(machine.sides_of(comparisons))
    if gate.is_update(leading):
        return f"What the update costs on {hosts}"
    if leading.contrast == NOISE:
        return f"The noise of measuring on {hosts}"
    if leading.control_moved_pct is not None or (not leading.mitigations and not leading.live):
        return f"{leading.candidate!r} against {leading.baseline!r} on {hosts}"
    return f"What CPU mitigations cost on {hosts}"


def lead(comparisons: Sequence[Comparison]) -> str:
    """The sentence on costs that every view starts with. Only a moved control and failed benchmarks go before it."""
    leading = headline.leading(comparisons)
    sentences = [
        remarks.moved_control(leading),
        *remarks.failures(with_steps(comparisons)),
        _costs(leading, headline.headline(leading)),
        _in_the_kernel(headline.headline(leading)),
        _costliest_mitigation(comparisons, leading),
    ]
    return " ".join(filter(None, sentences))


def whole(comparisons: Sequence[Comparison]) -> Paragraph:
    """The answer with its grounds and doubts, for where no table follows."""
    leading = headline.leading(comparisons)
    switched = _switched(leading, len(headline.peers(comparisons)))
    certainty = _certainty(leading, headline.headline(leading))
    return paragraph(f"{lead(comparisons)} {switched} {certainty}", "lead answer")


def opening(comparisons: Sequence[Comparison], judged: Gate | None = None, *, public: bool = False) -> Iterator[Block]:
    """`judged` is the gate, if limits were given or a study has its own.

    A `public` page gives no advice, since only whoever measured could follow it.
    """
    leading = headline.leading(comparisons)
    found = headline.headline(leading)
    if judged := judged or gate.of_page(comparisons, None):
        yield gate.callout(judged, leading, public)
    yield whole(comparisons)
    yield from _odd_nodes(leading, public)
    if not public:
        yield from _next_step(leading, found)
    tiles = list(_tiles(found))
    if tiles:
        yield Tiles(tiles)
    yield note(_key(leading, found))


def _key(comparison: Comparison, found: Headline) -> str:
    level = comparison.method.confidence_pct
    key = f"A cost is percent more time for the same work. The figures in brackets are its {level:g}% interval."
    if found.microbenchmarks:
        key += " Microbenchmarks time single calls or messages, and do not stand for whole jobs."
    return key


def _switched(comparison: Comparison, among: int) -> str:
    sentence = f"On {machine.hosts(comparison.sides)}, {_what_was_switched(comparison)}"
    if among == 1:
        return f"{sentence}."
    if headline.is_whole(comparison):
        return f"{sentence}, in one of {among} comparisons."
    return f"{sentence}, in the costliest of {among} comparisons."


def _what_was_switched(comparison: Comparison) -> str:
    contrast = comparison.contrast
    before, after = comparison.sides
    if contrast in _SWITCHED:
        return _SWITCHED[contrast]
    if contrast.kind in ("update", "microcode"):
        return f"{_version(after, before)} was compared with {_version(before, after)}"
    if contrast.kind == "only":
        flaws = titles(contrast.flaws)
        return f"only the mitigation of {flaws} was switched off and on"
    if contrast.kind == "vectors":
        return f"the mitigations that the kernel drops with {contrast.name} were switched off and on"
    compared = f"{after.name!r} was compared with {before.name!r}"
    if not before.observed or not after.observed:
        return f"{compared}, whose mitigations were not observed"
    if not comparison.mitigations:
        return f"{compared}, which has the same mitigations"
    return f"{compared}, which has other mitigations"


def _version(side: SideFacts, other: SideFacts) -> str:
    """What an update changed, as this side has it."""
    parts = []
    if side.kernels != other.kernels:
        parts.append(f"kernel {' or '.join(side.kernels)}")
    if side.observed and other.observed and side.observed.microcode != other.observed.microcode:
        parts.append(f"microcode {side.observed.microcode}")
    return " and ".join(parts) or repr(side.name)


def _candidate(comparison: Comparison) -> str:
    """The words that open the sentence on costs. They say which side pays them."""
    contrast = comparison.contrast
    before, after = comparison.sides
    by_name = f"In {after.name!r}, against {before.name!r}"
    if contrast == NOISE:
        return "Noise floor, not a cost: with nothing switched"
    if comparison.control_moved_pct is not None:
        return by_name
    if contrast.kind in ("update", "microcode"):
        return f"With {_version(after, before)}"
    if contrast.kind == "smt" and after.observed:
        return f"With SMT {after.observed.smt}"
    # The sides of a live run are named as in "ssbd on".
    protects = after.name.endswith("on") if comparison.live else comparison.adds_protection
    if contrast.kind in _PROTECTIONS and protects:
        flaws = titles(contrast.flaws) if contrast.kind == "only" else ""
        return f"With {_PROTECTIONS[contrast.kind].format(name=contrast.name, flaws=flaws)} on"
    return by_name


def _costs(comparison: Comparison, found: Headline) -> str:
    if not found.workloads and not found.microbenchmarks:
        return "No benchmark could be compared."
    clauses = [_clause(subject, figure, comparison.method) for subject, figure in found.subjects.items()]
    if len(found.workloads) != 1 or not clauses:
        clauses.append(_worst_case(found))
    sentence = f"{_candidate(comparison)}, {wording.listed(clauses)}"
    if found.unmeasured:
        verb = "was" if len(found.unmeasured) == 1 else "were"
        sentence += f"; {wording.listed(found.unmeasured)} {verb} not measured"
    return f"{sentence}."


def _in_the_kernel(found: Headline) -> str | None:
    """Microbenchmarks of the kernel spend their time there anyway, so they count only where nothing else was run."""
    slower = [row for row in found.workloads or found.microbenchmarks if row.verdict == "slower"]
    names = [wording.row_name(row) for row in slower if (row.extra_in_kernel_pct or 0) > MOSTLY_PCT]
    if not names:
        return None
    if len(names) == len(slower):
        return "The extra time is mostly in the kernel."
    return f"The extra time is mostly in the kernel for {wording.first_few(names, _MOST_NAMED)}."


def _costliest_mitigation(comparisons: Sequence[Comparison], leading: Comparison) -> str | None:
    """Of several single mitigations, the first in their ranking. One that is too close to tell apart is named too."""
    singles = [
        each
        for each in with_steps(comparisons)
        if each.contrast.kind == "only" and each.adds_protection and each.control_moved_pct is None
    ]
    if len({each.contrast for each in singles}) < 2:
        return None
    first, *others = sorted(singles, key=headline.weight, reverse=True)
    figure = headline.costliest(headline.deciding_figures(first))
    if figure is None or figure.verdict != "slower":
        return "No single mitigation stands out as the costliest."
    sentences = []
    if first is not leading:
        subjects = headline.headline(first).subjects
        subject = next((name for name, each in subjects.items() if each is figure), "the worst case")
        sentences.append(
            f"The costliest single mitigation is that of {titles(first.contrast.flaws)}: with it, "
            f"{_clause(subject, figure, first.method)}."
        )
    rivals = [each for each in others if each.contrast != first.contrast and _may_cost_as_much(each, figure)]
    if names := list(dict.fromkeys(titles(each.contrast.flaws) for each in rivals)):
        sentences.append(f"The mitigation of {wording.first_few(names, _MOST_NAMED)} may cost as much.")
    return " ".join(sentences)


def _may_cost_as_much(rival: Comparison, costliest: RowOrMean) -> bool:
    """Whether their intervals overlap."""
    for figure in headline.deciding_figures(rival):
        if figure.high_pct is None or costliest.low_pct is None or figure.high_pct >= costliest.low_pct:
            return True
    return False


def _clause(subject: str, figure: RowOrMean, method: Method) -> str:
    if isinstance(figure, Row):
        subject += f" ({wording.row_name(figure)})"
    elif wording.place(figure):
        subject += f" at its costliest ({wording.place(figure).lstrip(', ')})"
    amount = wording.cost(figure).lstrip("+-")
    findings = {
        "slower": f"takes {amount} more time",
        "faster": f"takes {amount} less time",
        "no-change": f"changes by less than {method.margin_pct:g}%",
        "inconclusive": f"is inconclusive at {wording.cost(figure)}",
    }
    return f"{subject} {findings[figure.verdict]}"


def _worst_case(found: Headline) -> str:
    worst = headline.worst(found.workloads)
    if worst:
        subject = "the worst case outside microbenchmarks" if found.microbenchmarks else "the worst case"
        return f"{subject} is {wording.row_name(worst)} at {wording.cost(worst)}"
    worst = headline.worst(found.microbenchmarks)
    if worst:
        return f"only microbenchmarks were found slower, at worst {wording.row_name(worst)} at {wording.cost(worst)}"
    if undecided := sum(row.verdict == "inconclusive" for row in [*found.workloads, *found.microbenchmarks]):
        return f"no single benchmark was found slower, but {undecided} {'is' if undecided == 1 else 'are'} inconclusive"
    return "no single benchmark was found slower"


def _tiles(found: Headline) -> Iterator[Tile]:
    figures = {
        "Your own job": found.own,
        "All benchmarks": found.unclassed,
        "Applications": found.applications,
        **found.slower_classes,
        "Storage": found.storage,
        "Servers": found.servers,
    }
    yield from (_tile(label, figure) for label, figure in figures.items() if figure)
    worst, worst_microbenchmark = headline.worst(found.workloads), headline.worst(found.microbenchmarks)
    if worst and len(found.workloads) > 1:
        yield _tile("Worst case", worst)
    elif worst_microbenchmark and not found.workloads:
        yield _tile("Worst microbenchmark", worst_microbenchmark)


def _tile(label: str, figure: RowOrMean) -> Tile:
    if isinstance(figure, Row):
        subject = wording.row_name(figure)
    else:
        subject = f"mean of {len(figure.benchmarks)} benchmarks{wording.place(figure)}"
        if figure.stand_ins:
            subject += f", with {wording.count(figure.stand_ins, 'stand-in')}"
    below = [*wording.verdict_spans(figure.verdict, figure.provisional), aside(subject)]
    if figure.low_pct is not None:
        below.insert(0, Span(wording.interval(figure)))
    return Tile(label, wording.cost(figure), below, style=figure.verdict)


def _certainty(comparison: Comparison, found: Headline) -> str:
    rows = headline.benchmarks(comparison)
    if not rows:
        return "The notes on the comparison say why."
    clauses = [_grounds(comparison, rows), *_intervals(comparison, found), *_doubts(comparison, rows)]
    return "; ".join(clauses) + "."


def _lacks_replicates(row: Row) -> bool:
    return row.design in ("provisional", "cost-only")


def evidence(rows: Sequence[Row]) -> str:
    """The boots, nodes or pairs behind the figures, counted on one side."""
    counts: dict[str, list[int]] = {}
    for row in rows:
        counts.setdefault(row.replicate, []).extend(row.replicates)
    parts = []
    for unit, numbers in counts.items():
        amount = wording.count(1, unit) if max(numbers) == 1 else f"{wording.span(numbers)} {unit}s"
        parts.append(f"{amount} of trials" if unit == "pair" else f"{amount} per side")
    return " or ".join(parts)


def _grounds(comparison: Comparison, rows: Sequence[Row]) -> str:
    reasons = []
    if any(map(_lacks_replicates, rows)):
        reasons.append("that is too few to measure the noise")
    if any(row.disturbed for row in rows):
        reasons.append("other processes kept one side busier")
    if comparison.has_caution(CautionKind.KEXEC):
        reasons.append("a boot by kexec can keep the earlier kernel's mitigations")
    grounds = f"This rests on {evidence(rows)}"
    provisional = sum(row.provisional for row in rows)
    if provisional == len(rows):
        return f"{grounds}, and is provisional because {' and '.join(reasons)}"
    if provisional:
        return (
            f"{grounds}, and is provisional for {provisional} of {len(rows)} benchmarks because {' and '.join(reasons)}"
        )
    return grounds


def _intervals(comparison: Comparison, found: Headline) -> Iterator[str]:
    ranges = [
        f"{wording.signed(figure.low_pct)} to {wording.signed(figure.high_pct)}% for {subject}"
        for subject, figure in found.subjects.items()
        if figure.low_pct is not None and figure.high_pct is not None
    ]
    if ranges:
        yield f"the {comparison.method.confidence_pct:g}% interval is {wording.listed(ranges)}"


def _doubts(comparison: Comparison, rows: Sequence[Row]) -> Iterator[str]:
    inconclusive = sum(row.verdict == "inconclusive" for row in rows)
    if inconclusive and len(rows) > 1:
        yield f"{inconclusive} of {len(rows)} benchmarks {'is' if inconclusive == 1 else 'are'} inconclusive"
    if stalling := [wording.row_name(row) for row in rows if row.stalling]:
        yield f"the costs include stalls, which are rare and long trials ({wording.first_few(stalling, _MOST_NAMED)})"
    differed = [difference.name for difference in comparison.other_differences]
    if comparison.contrast.kind == "update":
        differed = [name for name in differed if name != KERNEL_RELEASE]
    if differed:
        yield f"the costs include what else differed ({wording.first_few(differed, _MOST_NAMED)})"
    kinds = {caution.kind for caution in comparison.cautions}
    yield from (doubt for kind, doubt in _DOUBTS.items() if kind in kinds)


def _odd_nodes(comparison: Comparison, public: bool) -> Iterator[Paragraph]:
    if not comparison.odd_nodes:
        return
    spans = [Span(caution.finding) for caution in comparison.odd_costs[:_MOST_NAMED]]
    if not public:
        spans += [Span("What to do next:", style="strong"), Span(remarks.examine(comparison.odd_nodes))]
    yield Paragraph(spans, "callout odd")


def _next_step(comparison: Comparison, found: Headline) -> Iterator[Paragraph]:
    rows = headline.benchmarks(comparison)
    steps = []
    if any(row.disturbed for row in rows):
        steps.append("Measure again while nothing else runs on the machine.")
    if comparison.has_caution(CautionKind.KEXEC):
        steps.append("Reboot through the firmware, and measure again.")
    if any(map(_lacks_replicates, rows)):
        steps.append(_more_replicates(comparison, rows))
    label = Span("What to do next:", style="strong")
    advice = None if comparison.odd_nodes else remarks.advice(comparison)
    if steps:
        warning = [Span("Do not decide on a"), Span("provisional", term="provisional"), Span("result.")]
        yield Paragraph([label, *warning, *map(Span, steps)], "callout next")
    elif advice and any(figure.verdict == "inconclusive" for figure in found.subjects.values()):
        warning = [Span("An"), Span("inconclusive", term="inconclusive"), Span("result needs more measuring.")]
        yield Paragraph([label, *warning, Span(advice)], "callout next")


def _more_replicates(comparison: Comparison, rows: Sequence[Row]) -> str:
    if comparison.live:
        return "Measure more pairs, with --pairs."
    if any(row.replicate == "node" for row in rows):
        return "Measure at least three nodes, each in both conditions, and make this report again."
    if comparison.imported:
        return (
            "Repeat your runs in five boots per side, in alternating order, and make this report again. Number the "
            'boots with "mitpack import --boot", or in a column "boot" of your table.'
        )
    return (
        "Measure five boots per side, in alternating order, and make this report again. "
        'The command "mitpack study plan" plans such boots, and "mitpack study extend" adds them to a study.'
    )
