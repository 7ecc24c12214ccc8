"""Cost over time: each study as a line of a table and as a dot of its charts, in the same order."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from mitpack.host.releases import release_order
from mitpack.records.classes import CLASSES, WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.results import Mark, Result
from mitpack.render import wording
from mitpack.render.chart import MOST_KINDS, Chart, Dot, chart
from mitpack.render.document import (
    Block,
    Cell,
    Charts,
    Column,
    Heading,
    Line,
    Page,
    Paragraph,
    Span,
    Table,
    aside,
    cell,
    note,
    paragraph,
)
from mitpack.site import costs, names
from mitpack.site.columns import NOT_STATED
from mitpack.site.costs import Submissions, percent
from mitpack.site.names import family_title
from mitpack.site.paging import paged
from mitpack.site.results import Background, Findings, distinct, first_to_last

_MOST_LINES = 80
"""Of one table. Earlier studies follow in another."""
_MOST_LINES_OF_A_MACHINE = 50
_HOW_TO_READ = (
    "Each study of the table has a dot with its 95% interval, from the oldest to the latest. A line joins one lab's "
    "studies. A lab may have run other benchmarks or machines each time, so a change need not be the kernel's."
)


class _Measured(Struct, frozen=True):
    """One submission's costs on one family, for one contrast."""

    findings: Findings
    backgrounds: list[Background]
    classes: dict[WorkloadClass | None, list[Result]]

    @property
    def date(self) -> str:
        return self.findings.date or NOT_STATED

    @property
    def kernel(self) -> str:
        return "; ".join(distinct(each.kernel for each in self.backgrounds))

    @property
    def microcode(self) -> str:
        return "; ".join(distinct(each.microcode for each in self.backgrounds))

    @property
    def newest_kernel(self) -> str:
        return max((kernel for each in self.backgrounds for kernel in each.kernels), key=release_order, default="")

    @property
    def marks(self) -> list[Mark]:
        return list(dict.fromkeys(mark for each in self.backgrounds for mark in each.marks))


def _by_contrast(family: str, submitted: Iterable[Findings]) -> dict[Contrast, list[_Measured]]:
    """Each contrast's submissions, from the oldest. Those of one day are in the order of their kernels."""
    found: dict[Contrast, list[_Measured]] = {}
    for findings in submitted:
        backgrounds = [each for each in findings.backgrounds if each.family == family]
        for contrast in {each.contrast for each in backgrounds}:
            results = [each for each in findings.results if each.family == family and each.contrast == contrast]
            by_class = costs.grouped(results, lambda result: result.workload_class)
            classes = {name: costs.representative(of_class) for name, of_class in by_class.items()}
            own = [each for each in backgrounds if each.contrast == contrast]
            found.setdefault(contrast, []).append(_Measured(findings, own, classes))
    for measured in found.values():
        measured.sort(key=lambda one: (one.findings.date, release_order(one.newest_kernel), one.findings.submission))
    return {contrast: found[contrast] for contrast in names.in_order(found)}


def _cost_cell(results: Sequence[Result]) -> Cell:
    if len(results) == 1 and results[0].verdict:
        (result,) = results
        spans = [Span(costs.figure(result), style=result.verdict), aside(wording.interval(result))]
        if result.provisional:
            spans.append(Span("provisional", style="small", term="provisional"))
        spans += costs.stalls(result)
        if "failed trials" in result.marks:
            spans += names.marked(["failed trials"])
        return Cell(spans, f"{result.cost_pct:.6g}")
    if not results:
        return Cell([])
    found = costs.extent(results)
    return cell(found.text, key=found.first, below=found.count)


def _table(label: str, measured: Sequence[_Measured]) -> Table:
    classes = [each for each in names.CLASS_ORDER if any(each in one.classes for one in measured)]
    lines = []
    for one in reversed(measured):
        lab, name = costs.submission_link(one.findings)
        cells = [
            Cell([Span(one.date), replace(lab, style="small"), name, *names.marked(one.marks)]),
            cell(one.kernel or NOT_STATED, below=one.microcode),
            *(_cost_cell(one.classes.get(each, ())) for each in classes),
        ]
        lines.append(Line(cells, "marked" if one.marks else None))
    columns = [Column("Date and lab"), Column("Kernel and microcode")]
    columns += [Column(names.short_class_title(each), numeric=True) for each in classes]
    return Table(label, columns, lines, style="over-time")


def _dot(step: int, one: _Measured, result: Result) -> Dot:
    """Only like is joined to like: two nodes are not one node, and a guest is not bare metal."""
    facts = [names.details(result), one.date, one.kernel, costs.figure(result)]
    return Dot(
        step,
        result.cost_pct or 0,
        result.low_pct,
        result.high_pct,
        label=", ".join(filter(None, [f"{one.findings.lab}: {one.findings.name}", *facts])),
        joins=(result.lab, result.nodes, result.scratch, result.profile, result.marks),
    )


def _series(measured: Sequence[_Measured], workload_class: WorkloadClass) -> dict[str, list[Dot]]:
    """Each lab has its own marker. Where there are too many for that, only marked results look different."""
    by_lab: dict[str, list[Dot]] = {}
    by_standing: dict[str, list[Dot]] = {}
    for step, one in enumerate(measured):
        for result in one.classes.get(workload_class, ()):
            if result.cost_pct is None:
                continue
            dot = _dot(step, one, result)
            nodes = [wording.count(result.nodes, "node")] if result.nodes > 1 else []
            place = filter(None, [*nodes, result.scratch])
            by_lab.setdefault(", ".join([one.findings.lab, *place, *result.marks]), []).append(dot)
            by_standing.setdefault("with a mark in the table" if result.marks else "one lab's study", []).append(dot)
    if len(by_lab) <= MOST_KINDS:
        return by_lab
    return dict(sorted(by_standing.items()))


def _short_kernel(release: str) -> str:
    """5.14.0-427.13.1 for 5.14.0-427.13.1.el9_4.x86_64, which has no room on an axis."""
    numbers = re.match(r"\d+(?:[.-](?:rc)?\d+)*", release)
    return numbers[0] if numbers else ""


def _charts(measured: Sequence[_Measured], breaks: Sequence[int]) -> Iterator[Chart]:
    """One for each class that more than one study has a cost for."""
    steps = [f"{one.date}\n{_short_kernel(one.newest_kernel)}" for one in measured]
    for workload_class in CLASSES:
        series = _series(measured, workload_class)
        if len({dot.step for dots in series.values() for dot in dots}) > 1:
            yield chart(names.class_title(workload_class), steps, series, percent, breaks=breaks)


def _over_time(contrast: Contrast, measured: Sequence[_Measured], breaks: Sequence[int] = ()) -> Iterator[Block]:
    if charts := list(_charts(measured, breaks)):
        yield Charts(charts)
        yield note(_HOW_TO_READ)
    yield _table(f"{names.contrast_name(contrast)}, over time", measured)


def _latest_first(measured: Sequence[_Measured]) -> list[Sequence[_Measured]]:
    """In parts of equal size, so that none is too small for a chart."""
    if not measured:
        return []
    count = math.ceil(len(measured) / _MOST_LINES)
    ends = [len(measured) * part // count for part in range(count + 1)]
    return [measured[start:end] for start, end in reversed(list(pairwise(ends)))]


def _sections(contrast: Contrast, measured: Sequence[_Measured]) -> Iterator[list[Block]]:
    """Publications are in no chart, because their figures are ranges and words as often as numbers."""
    title = names.contrast_name(contrast)
    published = [one for one in measured if "published" in one.marks]
    submitted = [one for one in measured if "published" not in one.marks]
    anchor: str | None = names.anchor(contrast)
    parts = _latest_first(submitted)
    for part in parts:
        dates = f", {first_to_last([one.date for one in part])}" if len(parts) > 1 else ""
        yield [Heading(title + dates, anchor), *_over_time(contrast, part)]
        anchor = None
    for part in _latest_first(published):
        label = f"{title}, published elsewhere"
        yield [Heading(label, anchor), _table(label, part)]
        anchor = None


def family_history(family: str, submissions: Submissions) -> Iterator[Page]:
    title = family_title(family)
    about = Span("Each line has one submission's costs, as percent more time for the same work.")
    lead = Paragraph([about, Span(f"All about {title}.", names.family_page(family))], "lead")
    contrasts = _by_contrast(family, submissions.values())
    sections = (section for contrast, measured in contrasts.items() for section in _sections(contrast, measured))

    def lay_out(chunk: list[list[Block]], _: int) -> list[Block]:
        return [lead, *(block for section in chunk for block in section)]

    return paged(names.family_history(family), f"Cost over time on {title}", sections, lay_out)


def costs_of_machine(family: str, submitted: Sequence[Findings]) -> Iterator[Block]:
    """The costs of the submissions that a machine took part in."""
    contrasts = _by_contrast(family, submitted)
    most = max(1, _MOST_LINES_OF_A_MACHINE // max(1, len(contrasts)))
    for contrast, everything in contrasts.items():
        measured = everything[-most:]
        software = [(one.kernel, one.microcode) for one in measured]
        breaks = [step for step, (before, after) in enumerate(pairwise(software), 1) if before != after]
        yield Heading(f"Cost over time: {names.contrast_name(contrast)}")
        yield from _over_time(contrast, measured, breaks)
        if len(measured) < len(everything):
            link = Span("The family's history has them all.", names.family_history(family))
            yield Paragraph([Span(f"These are the latest {most} studies."), link], "notes")
    yield note("A cost is that of the whole submission, which may have had other machines in it too.")


def list_of_families(submissions: Submissions) -> Iterator[Block]:
    families: dict[str, list[Findings]] = {}
    for findings in submissions.values():
        for family in findings.families:
            families.setdefault(family, []).append(findings)
    lines = []
    for family in sorted(families, key=family_title):
        submitted = families[family]
        dates = distinct(findings.date for findings in submitted) or [""]
        backgrounds = [each for findings in submitted for each in findings.backgrounds if each.family == family]
        kernels = sorted({kernel for each in backgrounds for kernel in each.kernels}, key=release_order)
        cells = [
            cell(family_title(family), names.family_history(family)),
            cell(dates[0]),
            cell(dates[-1]),
            cell(first_to_last(kernels) or NOT_STATED),
            cell(str(len(submitted)), key=len(submitted)),
        ]
        lines.append(names.of_family(Line(cells), family))
    columns = [*map(Column, ("CPU family", "First", "Latest", "Kernels")), Column("Sources", numeric=True)]
    yield paragraph("Every new kernel and microcode can change what the mitigations cost.", "lead")
    yield Heading("By CPU family")
    yield Table("CPU families", columns, lines)
