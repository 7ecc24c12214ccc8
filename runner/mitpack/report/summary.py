"""The short tables of a first page: the cost of each choice, of each class of work, and to the centre itself."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mitpack.host import contrasts
from mitpack.host.exposure import exposure
from mitpack.records.classes import CLASSES
from mitpack.records.comparison import Comparison, Mean, with_steps
from mitpack.records.contrast import Contrast
from mitpack.records.estimate import Impact, Range
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Span,
    Table,
    Tile,
    Tiles,
    aside,
    cell,
    facts,
    note,
)
from mitpack.report import costs, headline
from mitpack.report.costs import CostLine, Extras
from mitpack.report.headline import Headline, RowOrMean
from mitpack.report.sections import by_name


def choices(comparisons: Sequence[Comparison]) -> Iterator[Block]:
    """With several comparisons, each one's cost stands beside what a host is exposed to without it."""
    everything = with_steps(comparisons)
    if len(everything) == 1 and not everything[0].contrast.name:
        return
    unclassed = all(headline.headline(comparison).unclassed for comparison in everything)
    figures = ["All benchmarks"] if unclassed else ["Applications", "Storage"]
    with_servers = any(headline.headline(comparison).servers for comparison in everything)
    if with_servers:
        figures.append("Servers")
    columns = [
        Column("Cost of"),
        *(Column(name, numeric=True) for name in [*figures, "Worst case"]),
        Column("What going without it leaves exposed"),
    ]
    ranked = _ranked(everything)
    uses = Counter(comparison.contrast for comparison in ranked)
    lines = [_choice(comparison, unclassed, with_servers, uses) for comparison in ranked]
    title = "What each choice costs, and what it protects"
    yield Heading(title, "choices")
    yield Table(title, columns, lines, style="options")


def _ranked(everything: Sequence[Comparison]) -> list[Comparison]:
    """The whole, then its parts from the costliest, and then the live runs.

    The cost of all but one mitigation is left out. It follows from the others, and is easily taken for that one's.
    """

    def rank(comparison: Comparison) -> tuple[bool, bool, bool, float]:
        is_single = comparison.contrast.kind == "only"
        return comparison.live, not headline.is_whole(comparison), not is_single, -headline.weight(comparison)

    return sorted((each for each in everything if not headline.missing_step(each, everything)), key=rank)


def _choice(comparison: Comparison, unclassed: bool, with_servers: bool, uses: Counter[Contrast]) -> Line:
    found = headline.headline(comparison)
    cells = [_name(comparison, uses[comparison.contrast] > 1)]
    if unclassed:
        cells.append(_figure(found.unclassed, "not measured"))
    else:
        cells += [_applications(found), _figure(found.storage, "not measured")]
    if with_servers:
        cells.append(_figure(found.servers, "not measured"))
    cells.append(_figure(headline.worst(found.workloads), "none slower" if found.workloads else "not measured"))
    cells.append(cell(_exposure(comparison)))
    return Line(cells)


def _is_step_up(comparison: Comparison) -> bool:
    return comparison.adds_protection and comparison.contrast != contrasts.OTHER


def _name(comparison: Comparison, shares_its_contrast: bool) -> Cell:
    """No two lines have one title. A label such as "no mds" never stands alone for the protection that it keeps."""
    sides = f"{comparison.candidate!r} against {comparison.baseline!r}"
    if comparison.control_moved_pct is not None:
        return cell(sides, below=f"The control loop moved by {wording.signed(comparison.control_moved_pct)}%")
    if _is_step_up(comparison):
        title = contrasts.describe(comparison.contrast)
        return cell(f"{title}: {sides}") if shares_its_contrast else cell(title, below=sides)
    if comparison.adds_protection and comparison.sides[0].state == "unprotected":
        return cell(f"All that is still on in {comparison.candidate!r}", below=f"against {comparison.baseline!r}")
    return cell(sides)


def _applications(found: Headline) -> Cell:
    mean = _figure(found.applications, "not measured")
    slower = [
        Span(f"but {title} {wording.cost(figure)}", style="small slower")
        for title, figure in found.slower_classes.items()
    ]
    return Cell([*mean.spans, *slower], mean.key)


def _figure(figure: RowOrMean | None, missing: str) -> Cell:
    if figure is None:
        return Cell([aside(missing)])
    spans = [Span(wording.cost(figure), style=figure.verdict), aside(wording.interval(figure))]
    verdict, *marks = wording.verdict_spans(figure.verdict, figure.provisional)
    spans += [Span(verdict.text, style="small", term=verdict.term), *marks]
    return Cell(spans, f"{figure.cost_pct:.6g}")


def _exposure(comparison: Comparison) -> str:
    """Where the candidate is no clean step up, either side may leave something open, so the sides are named."""
    baseline, candidate = comparison.sides
    if baseline.observed is None or candidate.observed is None:
        return "Not observed."
    open_in = {
        baseline.name: exposure(baseline.observed, candidate.observed),
        candidate.name: exposure(candidate.observed, baseline.observed),
    }
    if _is_step_up(comparison) and open_in[baseline.name]:
        sentences = [open_in[baseline.name]]
    else:
        sentences = [f"In {name!r}: {words}" for name, words in open_in.items() if words]
    if not sentences:
        sentences.append('Not known. See "Mitigations that differ".')
    elif len(baseline.families) > 1:
        sentences.append("This was seen on one of the CPU families, and the others may differ.")
    return " ".join(sentences)


def classes(comparisons: Sequence[Comparison], extras: Extras) -> Iterator[Block]:
    leading = headline.leading(comparisons)
    lines = []
    for name, described in CLASSES.items():
        for figure in headline.of_class(leading, name):
            size = wording.mean_size(figure) if isinstance(figure, Mean) else f"({wording.row_name(figure)})"
            place = wording.place(figure) if isinstance(figure, Mean) else ""
            lines.append(CostLine(described.title + place, figure, size=size))
    if len(lines) > 1:
        title = "Cost by class of work"
        if len(with_steps(comparisons)) > 1:
            title += f": {leading.candidate!r} against {leading.baseline!r}"
        yield Heading(title, "classes")
        yield costs.table(title, "Class (benchmarks)", extras.added_to(lines, leading), leading.method)
        if extras.limits:
            yield note(costs.LIMIT_KEY)


def own_jobs(comparisons: Sequence[Comparison], extras: Extras) -> Iterator[Block]:
    lines = []
    for name, comparison in by_name(headline.peers(comparisons)).items():
        own = [CostLine(wording.row_name(row), row, name) for row in headline.benchmarks(comparison) if row.own]
        lines += extras.added_to(own, comparison)
    if lines:
        title = "Your own jobs"
        yield Heading(title, "own-jobs")
        yield costs.table(title, "Job", lines, comparisons[0].method)


def node_hours(impacts: Sequence[Impact]) -> Iterator[Block]:
    """Those of the first, which the headline is about, are in large type."""
    if not impacts:
        return
    first, *others = impacts
    nodes = wording.count(first.nodes, "node")
    title = f"An estimate for your {nodes}" if first.estimates else f"What this means for your {nodes}"
    yield Heading(title, "node-hours")
    tiles = [
        _tile("Node-hours lost a year", first.node_hours_lost, "z,.0f"),
        _tile("Nodes lost", first.nodes_lost, "z,.1f"),
        _tile("Capacity lost", first.capacity_lost_pct, "z.1f", "%"),
    ]
    yield Tiles(tiles)
    yield note(" ".join(_limits(first, named=bool(others))))
    if others:
        yield facts((_sides(impact), _hours(impact)) for impact in others)


def _bounds(figure: Range, form: str) -> str:
    if figure.low is None or figure.high is None:
        return "no interval"
    return f"[{figure.low:{form}} to {figure.high:{form}}]"


def _tile(label: str, figure: Range, form: str, unit: str = "") -> Tile:
    return Tile(label, f"{figure.value:{form}}{unit}", [Span(_bounds(figure, form))])


def _sides(impact: Impact) -> str:
    return f"{impact.candidate!r} against {impact.baseline!r}"


def _hours(impact: Impact) -> str:
    lost = impact.node_hours_lost
    words = f"{lost.value:z,.0f} node-hours a year {_bounds(lost, 'z,.0f')}"
    return f"{words}, provisional" if impact.provisional else words


def _limits(impact: Impact, named: bool) -> Iterator[str]:
    if named:
        yield f"These figures are for {_sides(impact)}."
    if impact.estimates:
        yield "Your jobs were not measured. This is estimated from their time in the kernel, with a range in brackets."
    else:
        yield "The benchmarks are weighted by your mix of jobs."
        yield "The intervals cover the noise of measuring, and not how well the benchmarks stand for your jobs."
    yield "Every node counts as busy all year."
    if impact.provisional:
        yield "The figures are provisional."
    if impact.inconclusive:
        yield f"Inconclusive, and counted at their estimates: {', '.join(impact.inconclusive)}."
