"""Charts of one submission's costs against the number of nodes and the size of the work."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from msgspec import Struct

from mitpack.records.contrast import Contrast
from mitpack.records.results import Result
from mitpack.render import wording
from mitpack.render.chart import Chart, Dot, chart
from mitpack.site import names
from mitpack.site.costs import grouped, percent
from mitpack.site.names import family_title
from mitpack.site.results import Findings


class _Trend(Struct, frozen=True):
    """What the results in one chart have in common."""

    title: str
    family: str
    contrast: Contrast


def _by_nodes(result: Result) -> _Trend:
    return _Trend(f"{result.benchmark} by node count", result.family, result.contrast)


def _by_size(result: Result) -> _Trend:
    assert result.sweep
    suite = (result.benchmark or "").partition("/")[0]
    title = f"{suite} by {result.sweep.name}{wording.on_target(None, result.nodes)}"
    return _Trend(title, result.family, result.contrast)


def _size(result: Result) -> int:
    return result.sweep.bytes if result.sweep else 0


def _chart(
    trend: _Trend,
    results: Sequence[Result],
    step_of: Callable[[Result], int],
    spell: Callable[[int], str],
    source: Findings | None,
) -> Iterator[Chart]:
    """With a `source`, the chart names it and links to it."""
    steps = sorted(set(map(step_of, results)))
    if len(steps) < 2:
        return
    series: dict[str, list[Dot]] = {}
    for result in sorted(results, key=step_of):
        dot = Dot(steps.index(step_of(result)), result.cost_pct or 0, result.low_pct, result.high_pct)
        series.setdefault(f"cost{wording.on_target(result.scratch)}", []).append(dot)
    facts = [family_title(trend.family), names.contrast_name(trend.contrast), *results[0].marks]
    if results[0].stand_in:
        facts.append("stand-in")
    if any(result.provisional for result in results):
        facts.append("provisional")
    href = None
    if source:
        facts.insert(0, source.lab)
        href = names.submission_file(source.submission)
    yield chart(f"{trend.title}: {', '.join(facts)}", list(map(spell, steps)), series, percent, href=href)


def trends(findings: Findings, benchmark: str | None = None) -> Iterator[Chart]:
    """All of a submission's or, for a benchmark's page, those that it is part of."""
    source = findings if benchmark else None
    judged = [result for result in findings.results if result.benchmark and result.verdict]
    chosen = [result for result in judged if benchmark in (None, result.benchmark)]
    for trend, results in grouped(chosen, _by_nodes).items():
        yield from _chart(trend, results, lambda result: result.nodes, partial(wording.count, noun="node"), source)
    for trend, results in grouped((result for result in judged if result.sweep), _by_size).items():
        if benchmark is None or any(result.benchmark == benchmark for result in results):
            yield from _chart(trend, results, _size, wording.size, source)
