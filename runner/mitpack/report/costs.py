"""The tables of costs. A new column is one entry in `_columns`."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare.gate import limits_of
from mitpack.compare.series import Key
from mitpack.records.classes import CLASSES
from mitpack.records.comparison import Comparison, Judged, Limits, Mean, Method, Row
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
    note,
)

_PLOT_KEY = (
    "In a plot, the dot is the cost, the bar is its interval, and the shaded band is the margin for no change. The "
    "axis is linear near zero and logarithmic beyond."
)
LIMIT_KEY = "The dotted line is the gate's limit."

Named = Mapping[str, Comparison]
"""Comparisons, by what each is the cost of. One that stands alone has the empty name."""


class CostLine(Struct, frozen=True):
    """What one line of a table shows."""

    title: str
    judged: Row | Mean
    cost_of: str = ""
    """The name of its comparison, where there are several."""
    size: str = ""
    """For a mean, how many benchmarks it has."""
    href: str | None = None
    limit_pct: float | None = None


class Extras(Struct, frozen=True):
    """What a report adds to the lines of its tables."""

    link_trials: bool = False
    """A benchmark's name leads to its trials, which the same page must then have."""
    limits: Limits | None = None
    """The gate's, which are drawn in the plots."""

    def added_to(self, lines: Sequence[CostLine], comparison: Comparison) -> list[CostLine]:
        """The lines must all be of this comparison."""
        lines = list(lines)
        if self.link_trials:
            lines = [replace(line, href=_trials_link(line.judged, comparison)) for line in lines]
        if self.limits:
            limits = limits_of([line.judged for line in lines], comparison, self.limits)
            lines = [_with_limit(line, limit_pct) for line, limit_pct in zip(lines, limits, strict=True)]
        return lines


NO_EXTRAS = Extras()


def _with_limit(line: CostLine, limit_pct: float) -> CostLine:
    """The gate doesn't judge the control."""
    if isinstance(line.judged, Row) and line.judged.control:
        return line
    return replace(line, limit_pct=limit_pct)


def trials_anchor(key: Key, group: str | None, live_run: str | None) -> str:
    """The place on a page where the trials of a row are."""
    name = repr((key, group, live_run))
    return f"trials-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _trials_link(row: Row | Mean, comparison: Comparison) -> str | None:
    if isinstance(row, Mean):
        return None
    key = Key(row.benchmark, row.metric, row.scratch, row.nodes)
    if comparison.live:
        return f"#{trials_anchor(key, None, comparison.sides[0].runs[0])}"
    return f"#{trials_anchor(key, row.group, None)}"


def tables(named: Named, extras: Extras, anchor: str) -> Iterator[Block]:
    """A table of the benchmarks, and one of their means."""
    method = next(iter(named.values())).method
    rows, means = [], []
    for name, comparison in named.items():
        of_rows = [CostLine(wording.row_name(row), row, name) for row in comparison.rows]
        of_means = [
            CostLine(wording.mean_name(mean), mean, name, wording.mean_size(mean)) for mean in wording.means(comparison)
        ]
        rows += extras.added_to(of_rows, comparison)
        means += extras.added_to(of_means, comparison)
    if rows:
        key = f"{_PLOT_KEY} {LIMIT_KEY}" if extras.limits else _PLOT_KEY
        yield Section([Heading("Every benchmark", anchor, minor=True), note(key)], page_only=True)
        yield table("Cost of each benchmark", "Benchmark", rows, method)
    if means:
        yield table("Geometric means", "Geometric mean of", means, method)


def table(label: str, subject: str, costs: Sequence[CostLine], method: Method) -> Table:
    """With several comparisons, the lines of one subject stand together."""
    places = {title: place for place, title in enumerate(dict.fromkeys(cost.title for cost in costs))}
    columns = list(_columns(subject, costs, method))
    figures = (figure for cost in costs for figure in (*_figures(cost.judged), cost.limit_pct))
    axis = plot.axis_for(figures, method.margin_pct)
    lines = []
    for cost in sorted(costs, key=lambda cost: places[cost.title]):
        cells = [fill(cost) for _, fill in columns]
        lines.append(Line(cells, cost.judged.verdict, _marks(cost, axis), workload_class=_class_title(cost.judged)))
    return Table(label, [column for column, _ in columns], lines, plot.scale(axis, method.margin_pct), "costs")


def _marks(cost: CostLine, axis: plot.Axis) -> plot.Marks:
    described = f"{wording.cost(cost.judged)}, interval {wording.interval(cost.judged)}"
    marks = plot.marks(axis, described, *_figures(cost.judged))
    if cost.limit_pct is None:
        return marks
    return replace(marks, label=f"{described}, limit {round(cost.limit_pct, 2):g}%", limit=axis.x(cost.limit_pct))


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


def _value(row: Row, value: float) -> Cell:
    """Both sides have the unit that suits the baseline."""
    unit = wording.unit_for(row.baseline_value, row.unit)
    return cell(unit.amount(value), key=unit.magnitude(value))


def _baseline(cost: CostLine) -> Cell:
    row = cost.judged
    assert isinstance(row, Row)
    return _value(row, row.baseline_value)


def _candidate(cost: CostLine) -> Cell:
    row = cost.judged
    assert isinstance(row, Row)
    return _value(row, row.candidate_value)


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
