"""A page for each benchmark, and the list of them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled, Result
from mitpack.render.document import (
    Block,
    Cell,
    Charts,
    Column,
    Heading,
    Line,
    Page,
    Table,
    cell,
    note,
    paragraph,
)
from mitpack.site import costs, forest, names
from mitpack.site.costs import Submissions
from mitpack.site.forest import Forest
from mitpack.site.names import family_title
from mitpack.site.paging import paged_table
from mitpack.site.trends import trends
from mitpack.submit.validation import pack_benchmarks

_MOST_LINES = 160
_FEWEST_LINES = 8
_MOST_CHARTS = 12


def _summary(benchmark: str, entries: Sequence[Entry], submissions: Submissions) -> str:
    """The pack's own words, where it has the benchmark."""
    if spec := pack_benchmarks().get(benchmark):
        summary = spec.summary.removesuffix(".") + "."
        if spec.stand_in:
            summary += f" It is a stand-in for {', '.join(spec.stands_for)}, and not the real program."
        return summary
    results = (entry for entry in entries if isinstance(entry, Result))
    return submissions[next(results).submission].summaries[benchmark]


def _trends(benchmark: str, entries: Sequence[Entry], submissions: Submissions) -> Iterator[Block]:
    varied = {entry.submission for entry in entries if isinstance(entry, Result) and (entry.sweep or entry.nodes > 1)}
    latest = sorted(varied, key=lambda name: (submissions[name].date, name), reverse=True)
    every_chart = (chart for name in latest for chart in trends(submissions[name], benchmark))
    charts = list(islice(every_chart, _MOST_CHARTS + 1))
    if charts:
        yield Heading("Cost against scale and size")
        yield Charts(charts[:_MOST_CHARTS])
    if len(charts) > _MOST_CHARTS:
        yield note("These are the latest. Each submission's page has its own.")


def _benchmark_page(benchmark: str, entries: Sequence[Entry], submissions: Submissions) -> Page:
    def body(contrast: Contrast, of_contrast: list[Entry], room: int) -> Iterator[Block]:
        """The pooled families stand together, so that no single results come between them when they are sorted."""
        title = names.contrast_name(contrast)
        ordered = sorted(of_contrast, key=lambda entry: family_title(entry.family))
        pools = {costs.work(entry) for entry in ordered if isinstance(entry, Pooled)}
        table = Forest(label=title, heading="CPU family", naming=forest.by_family, most_lines=max(room, _FEWEST_LINES))
        if pools:
            yield from table.blocks([entry for entry in ordered if costs.work(entry) in pools], submissions)
        others = [entry for entry in ordered if costs.work(entry) not in pools]
        if pools and others:
            yield Heading("Not pooled", minor=True)
            table = replace(table, label=f"{title}, not pooled")
        if others:
            yield from table.blocks(others, submissions)

    path = names.benchmark_page(benchmark)
    blocks: list[Block] = []
    if summary := _summary(benchmark, entries, submissions):
        blocks.append(paragraph(summary, "lead"))
    blocks += forest.by_contrast(entries, body, _MOST_LINES)
    blocks += _trends(benchmark, entries, submissions)
    return Page(path, benchmark, blocks)


def benchmark_pages(entries: Sequence[Entry], submissions: Submissions) -> Iterator[Page]:
    by_name = costs.grouped((entry for entry in entries if entry.benchmark), lambda entry: entry.benchmark or "")
    lines = []
    for benchmark, own in sorted(by_name.items()):
        yield _benchmark_page(benchmark, own, submissions)
        families = len({entry.family for entry in own})
        labs = len(costs.labs(own))
        cells = [
            cell(benchmark, names.benchmark_page(benchmark), below=_summary(benchmark, own, submissions)),
            Cell([forest.by_class(own[0])]),
            cell(str(families), key=families),
            cell(str(labs), key=labs),
        ]
        lines.append(Line(cells, workload_class=names.class_title(own[0].workload_class)))
    columns = [Column("Benchmark"), Column("Class"), Column("Families", numeric=True), Column("Labs", numeric=True)]
    yield from paged_table(names.BENCHMARKS, "Benchmarks", Table("Benchmarks", columns, lines))
