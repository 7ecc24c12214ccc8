"""The tables of costs. A new column is one entry in `_columns`."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from mitpack.records.classes import CLASSES
from mitpack.records.comparison import Comparison, Judged, Mean, Method, Row
from mitpack.render import plot, wording
from mitpack.render.document import (
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Section,
    Span,
    Table,
    aside,
    cell,
)

Named = Mapping[str, Comparison]
"""Comparisons, by what each is the cost of. One that stands alone has the empty name."""


class CostLine(Struct, frozen=True):
    """What one line of a table shows."""

    title: str
    judged: Judged
    cost_of: str = ""
    """The name of its comparison, where there are several."""
    size: str = ""
    """For a mean, how many benchmarks it has."""
    href: str | None = None


def trials_anchor(benchmark: str, scratch: str | None, nodes: int) -> str:
    """The place on a page where the trials of a row are."""
    name = benchmark + wording.on_target(scratch, nodes)
    return f"trials-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def tables(named: Named, link_trials: bool) -> Iterator[Block]:
    """A table of the benchmarks, and one of their means."""
    method = next(iter(named.values())).method
    rows, means = [], []
    for name, comparison in named.items():
        for row in comparison.rows:
            href = f"#{trials_anchor(row.benchmark, row.scratch, row.nodes)}" if link_trials else None
            rows.append(CostLine(wording.row_name(row), row, name, href=href))
        for mean in wording.means(comparison):
            means.append(CostLine(wording.mean_name(mean), mean, name, wording.mean_size(mean)))
    if rows:
        yield Section([Heading("Every benchmark", minor=True)], page_only=True)
        yield table("Cost of each benchmark", "Benchmark", rows, method)
    if means:
        yield table("Geometric means", "Geometric mean of", means, method)


def table(label: str, subject: str, costs: Sequence[CostLine], method: Method) -> Table:
    """With several comparisons, the lines of one subject stand together."""
    places = {title: place for place, title in enumerate(dict.fromkeys(cost.title for cost in costs))}
    columns = list(_columns(subject, costs, method))
    figures = (figure for cost in costs for figure in _figures(cost.judged))
    axis = plot.axis_for(figures, method.margin_pct)
    lines = []
    for cost in sorted(costs, key=lambda cost: places[cost.title]):
        judged = cost.judged
        described = f"{wording.cost(judged)}, interval {wording.interval(judged)}"
        marks = plot.marks(axis, described, *_figures(judged))
        cells = [fill(cost) for _, fill in columns]
        lines.append(Line(cells, judged.verdict, marks, workload_class=_class_title(judged)))
    return Table(label, [column for column, _ in columns], lines, plot.scale(axis, method.margin_pct), "costs")


def _class_title(judged: Judged) -> str | None:
    if isinstance(judged, Row) and judged.workload_class:
        return CLASSES[judged.workload_class].title
    if isinstance(judged, Mean) and judged.over == "class":
        return CLASSES[judged.name].title
    return None


def _figures(judged: Judged) -> tuple[float, float | None, float | None]:
    return judged.cost_pct, judged.low_pct, judged.high_pct


def _columns(
    subject: str, costs: Sequence[CostLine], method: Method
) -> Iterator[tuple[Column, Callable[[CostLine], Cell]]]:
    several = any(cost.cost_of for cost in costs)
    yield Column(subject), _title
    if several:
        yield Column("Cost of"), _cost_of
    if all(isinstance(cost.judged, Row) for cost in costs):
        yield Column("Baseline", numeric=True, page_only=several), _baseline
        yield Column("Candidate", numeric=True, page_only=True), _candidate
    yield Column("Cost", numeric=True), _cost
    yield Column(f"{method.confidence_pct:g}% interval", numeric=True), _interval
    yield Column("Per side", numeric=True, page_only=True), _replicates
    yield Column("Verdict"), _verdict


def _title(cost: CostLine) -> Cell:
    spans = [Span(cost.title, cost.href)]
    if cost.size:
        spans.append(Span(cost.size, style="count"))
    if isinstance(cost.judged, Row) and cost.judged.stands_for:
        spans.append(aside(f"for {', '.join(cost.judged.stands_for)}"))
    return Cell(spans)


def _cost_of(cost: CostLine) -> Cell:
    """On a page, a list of flaws or vectors gets spaces, at which it can wrap."""
    spaced = re.sub(r"(?<=\w)[+,:](?=\w)", r"\g<0> ", cost.cost_of)
    return Cell([Span(spaced, brief=cost.cost_of)])


def _baseline(cost: CostLine) -> Cell:
    row = cost.judged
    assert isinstance(row, Row)
    return cell(wording.amount(row.baseline_value, row.unit), key=row.baseline_value)


def _candidate(cost: CostLine) -> Cell:
    row = cost.judged
    assert isinstance(row, Row)
    return cell(wording.amount(row.candidate_value, row.unit), key=row.candidate_value)


def _cost(cost: CostLine) -> Cell:
    return cell(wording.cost(cost.judged), key=cost.judged.cost_pct)


def _interval(cost: CostLine) -> Cell:
    return cell(wording.interval(cost.judged), key=cost.judged.low_pct)


def _replicates(cost: CostLine) -> Cell:
    return cell(wording.replicates(cost.judged), key=min(cost.judged.replicates))


def _verdict(cost: CostLine) -> Cell:
    spans = list(wording.verdict_spans(cost.judged.verdict, cost.judged.provisional))
    if cost.judged.stalling:
        spans.append(Span("(stalls)"))
    return Cell(spans)
