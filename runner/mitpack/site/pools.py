"""A page for each pooled figure, with every lab and study behind it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mitpack.compare.compare import DEFAULT_METHOD
from mitpack.records.results import Entry, Pooled, Result
from mitpack.render import plot, wording
from mitpack.render.document import Block, Cell, Column, Heading, Line, Page, Paragraph, Span, Table, cell, note
from mitpack.site import costs, forest, names
from mitpack.site.costs import Submissions
from mitpack.site.forest import Forest
from mitpack.site.names import family_title
from mitpack.site.paging import paged

_MOST_LEFT_OUT = 100


def _study_spans(result: Result, submissions: Submissions) -> list[Span]:
    findings = submissions[result.submission]
    name = f"{findings.name}{wording.on_target(result.scratch)}, {findings.date}"
    words = f"{name}: {costs.figure(result)} {wording.interval(result)}"
    spans = [Span(words, names.submission_file(result.submission), "own-line")]
    if result.provisional:
        spans.append(Span("provisional", style="small", term="provisional"))
    return [*spans, *costs.stalls(result), *names.marked(result.marks)]


def _lab_lines(pooled: Pooled, results: Sequence[Result], axis: plot.Axis, submissions: Submissions) -> Iterator[Line]:
    latest_first = sorted(results, key=lambda result: submissions[result.submission].date, reverse=True)
    by_lab = costs.grouped(latest_first, lambda result: result.lab)
    lab_names = {name.partition("/")[0]: submissions[name].lab for name in pooled.submissions}
    for lab, cost in zip(pooled.labs, pooled.lab_costs_pct, strict=True):
        figure = f"{wording.signed(cost)}%"
        cells = [
            cell(lab_names[lab]),
            cell(figure, key=cost),
            Cell([span for result in by_lab.get(lab, ()) for span in _study_spans(result, submissions)]),
        ]
        yield Line(cells, plot=plot.marks(axis, figure, cost, None, None))


def _opening(pooled: Pooled) -> Iterator[Block]:
    cost = f"{costs.figure(pooled)} {wording.interval(pooled)}"
    answer = f"{names.contrast_name(pooled.contrast)}, pooled from {len(pooled.labs)} labs: {cost}"
    yield Paragraph([Span(answer), *costs.verdict(pooled)], "lead")
    links = [Span(f"All about {family_title(pooled.family)}.", names.family_page(pooled.family))]
    if pooled.benchmark:
        links.append(Span("This benchmark on other CPUs.", names.benchmark_page(pooled.benchmark)))
    about = "A cost is percent more time for the same work, with its 95% interval."
    weights = "Each lab has one weight, and its cost is the mean of its studies."
    yield Paragraph([Span(about), Span(weights), Span("How results are pooled.", f"{names.METHOD}#pooling")])
    yield Paragraph(links)
    if pooled.benchmark is None:
        yield note(
            f"A lab's cost is its mean over the benchmarks that all these labs ran: {', '.join(pooled.benchmarks)}. "
            "A study's own figure is over all that it ran in this class, and so may differ."
        )


def _pages(pooled: Pooled, same_work: Sequence[Entry], submissions: Submissions) -> Iterator[Page]:
    axis = plot.axis_for(pooled.lab_costs_pct, DEFAULT_METHOD.margin_pct)
    scale = plot.scale(axis, DEFAULT_METHOD.margin_pct)
    columns = [Column("Lab"), Column("Cost", numeric=True), Column("Its studies")]
    outside = costs.left_out(pooled, same_work)

    def lay_out(lines: list[Line], number: int) -> list[Block]:
        blocks = [*_opening(pooled), Table("Pooled labs", columns, lines, scale)]
        if outside and number == 1:
            naming = forest.by_benchmark if pooled.benchmark else forest.by_class
            table = Forest(label="Not pooled", heading="Work", naming=naming, most_lines=_MOST_LEFT_OUT)
            why = "These results are marked, or their labs did not run all of the pooled benchmarks."
            blocks += [Heading("Not pooled"), note(why), *table.blocks(outside, submissions)]
        return blocks

    name = pooled.benchmark or names.class_title(pooled.workload_class)
    subtitle = ", ".join(filter(None, [names.contrast_name(pooled.contrast), names.details(pooled)]))
    lines = _lab_lines(pooled, costs.in_pool(pooled, same_work), axis, submissions)
    for page in paged(names.pool_page(pooled), f"{name} on {family_title(pooled.family)}", lines, lay_out):
        yield replace(page, subtitle=subtitle)


def pool_pages(entries: Sequence[Entry], submissions: Submissions) -> Iterator[Page]:
    by_work = costs.grouped(entries, costs.work)
    for entry in entries:
        if isinstance(entry, Pooled):
            yield from _pages(entry, by_work[costs.work(entry)], submissions)
