"""Comparisons and run summaries for the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from mitpack.analysis.overview import Line
from mitpack.publishing import outline, wording
from mitpack.publishing.layout import bullets, hanging, heading, table, text
from mitpack.records.comparison import Comparison
from mitpack.records.run import Skip

_STYLES = {"slower": "bold red", "faster": "bold blue"}


def comparisons(results: Sequence[Comparison]) -> Iterator[RenderableType]:
    for index, section in enumerate(outline.outline(results)):
        yield from ["\n"] * (index > 0)
        for block in section:
            yield from _block(block)


def _block(block: outline.Block) -> Iterator[RenderableType]:
    match block:
        case outline.Heading():
            yield heading(block.words) if block.spaced and not block.top else text(block.words, "bold")
        case outline.Pairs():
            yield hanging((f"  {key}:", words) for key, words in block.items)
        case outline.Bullets():
            yield bullets(block.items)
        case outline.Table():
            yield from [""] * block.spaced
            judged = block.header[-1] == outline.VERDICT
            yield table(block.header, map(_coloured, block.rows) if judged else block.rows, block.right)


def _memory(rows: Sequence[Sequence[str]]) -> Iterator[RenderableType]:
    if rows:
        yield heading(wording.MEMORY_HEADING)
        yield table(wording.MEMORY_COLUMNS, rows, right=(1, 2))


def _coloured(cells: Sequence[str]) -> list[str | Text]:
    return [*cells[:-1], text(cells[-1], _STYLES.get(cells[-1].rstrip("*"), ""))]


def run_summary(lines: Sequence[Line]) -> Iterator[RenderableType]:
    rows = [
        [
            wording.benchmark_name(line.name, line.stand_in) + wording.on_target(line.scratch, line.nodes),
            "no figure" if line.median is None else wording.amount(line.median, line.unit),
            "" if line.spread_pct is None else f"{line.spread_pct:.1f}%",
            f"{line.trials}{f', and {line.failed} failed' if line.failed else ''}",
        ]
        for line in lines
    ]
    yield table(["Benchmark", "Median", "Spread", "Trials"], rows, right=(1, 2))
    yield from _memory([wording.memory_row(x.name, x.stand_in, x.footprint) for x in lines if x.footprint])
    if failed := [
        f"{line.name}{wording.on_target(line.scratch, line.nodes)}: {line.reason}" for line in lines if line.failed
    ]:
        yield heading("Failed")
        yield bullets(failed)


def skips(skipped: Sequence[Skip]) -> list[str]:
    """One entry for each reason."""
    names: dict[str, list[str]] = {}
    for skip in skipped:
        names.setdefault(skip.reason, []).append(skip.benchmark + wording.on_target(skip.scratch))
    return [f"{', '.join(group)}: {reason}" for reason, group in names.items()]
