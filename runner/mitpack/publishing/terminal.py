"""Comparisons and run summaries for the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from mitpack.analysis.overview import Line
from mitpack.publishing import wording
from mitpack.publishing.layout import bullets, hanging, heading, table, text
from mitpack.records.comparison import Comparison, Row
from mitpack.records.run import Skip

_STYLES = {"slower": "bold red", "faster": "bold blue"}


def comparison(result: Comparison) -> Iterator[RenderableType]:
    """The mitigations that differ, then whatever else did, then the costs, then the caveats."""
    yield text(wording.title(result), "bold")
    yield hanging((f"  {facts.name}:", wording.side(facts)) for facts in result.sides)
    yield heading(f"Mitigations that differ{'' if result.mitigations else ': none'}")
    for difference in result.mitigations:
        yield hanging([(f"  {difference.name}:", f"{difference.baseline} -> {difference.candidate}")])
    yield text(f"Other differences{'' if result.confounders else ': none'}", "bold")
    if result.confounders:
        yield bullets(result.confounders)
    yield ""
    if result.rows:
        header = ["Benchmark", "Baseline", "Cost", f"{result.method.confidence_pct:g}% interval", "Verdict"]
        yield table(header, map(_cells, result.rows), right=(1, 2, 3))
    if result.sweeps:
        yield heading("Cost by size")
        yield bullets(wording.threshold(sweep, result.method.margin_pct) for sweep in result.sweeps)
    yield from _memory(wording.memory(result))
    yield heading(wording.tally(result))
    provisional = ["An asterisk marks a provisional verdict."] * any(row.provisional for row in result.rows)
    notes = [*provisional, *result.warnings, *wording.stand_ins(result), wording.advice(result), wording.legend(result)]
    yield bullets(filter(None, notes))


def _memory(rows: Sequence[Sequence[str]]) -> Iterator[RenderableType]:
    if rows:
        yield heading(wording.MEMORY_HEADING)
        yield table(wording.MEMORY_COLUMNS, rows, right=(1, 2))


def _cells(row: Row) -> list[str | Text]:
    verdict = wording.VERDICTS[row.verdict] + "*" * row.provisional
    return [
        wording.row_name(row),
        wording.amount(row.baseline_value, row.unit),
        wording.cost(row),
        wording.interval(row),
        text(verdict, _STYLES.get(row.verdict, "")),
    ]


def run_summary(lines: Sequence[Line]) -> Iterator[RenderableType]:
    rows = [
        [
            wording.benchmark_name(line.name, line.stand_in) + wording.on_target(line.scratch),
            "no figure" if line.median is None else wording.amount(line.median, line.unit),
            "" if line.spread_pct is None else f"{line.spread_pct:.1f}%",
            f"{line.trials}{f', and {line.failed} failed' if line.failed else ''}",
        ]
        for line in lines
    ]
    yield table(["Benchmark", "Median", "Spread", "Trials"], rows, right=(1, 2))
    yield from _memory([wording.memory_row(x.name, x.stand_in, x.footprint) for x in lines if x.footprint])
    if failed := [f"{line.name}{wording.on_target(line.scratch)}: {line.reason}" for line in lines if line.failed]:
        yield heading("Failed")
        yield bullets(failed)


def skips(skipped: Sequence[Skip]) -> list[str]:
    """One entry for each reason."""
    names: dict[str, list[str]] = {}
    for skip in skipped:
        names.setdefault(skip.reason, []).append(skip.benchmark + wording.on_target(skip.scratch))
    return [f"{', '.join(group)}: {reason}" for reason, group in names.items()]
