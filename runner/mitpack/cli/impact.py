"""`impact`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.console import RenderableType

from mitpack.analysis.impact import HOURS_A_YEAR, impact
from mitpack.cli.compare import compared, read_inputs
from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import COMPARING, Comparing, RunPaths, between
from mitpack.importing.mix import read_mix
from mitpack.publishing import wording
from mitpack.publishing.layout import bullets, table, text
from mitpack.records.comparison import with_steps
from mitpack.records.impact import Impact, Range


def _cells(figure: Range, form: str, unit: str = "") -> list[str]:
    bounds = "none" if figure.low is None else f"[{figure.low:{form}}, {figure.high:{form}}]"
    return [f"{figure.value:{form}}{unit}", bounds]


def _described(result: Impact, level: str) -> Iterator[RenderableType]:
    size = wording.count(result.nodes, "node")
    yield text(f"Impact of {result.candidate!r} against {result.baseline!r} on {size}\n", "bold")
    inputs = [
        [
            wording.benchmark_name(each.benchmark, each.stand_in) + ", as I/O" * each.io,
            f"{each.weight_pct:.1f}%",
            *_cells(each.cost_pct, "+z.1f", "%"),
            wording.VERDICTS[each.verdict] + "*" * each.provisional,
        ]
        for each in result.inputs
    ]
    yield table(["Benchmark", "Weight", "Cost", level, "Verdict"], inputs, right=(1, 2, 3))
    totals = [
        ["More time for the same work", *_cells(result.cost_pct, "+z.2f", "%")],
        ["Capacity lost", *_cells(result.capacity_lost_pct, "z.2f", "%")],
        ["Nodes lost", *_cells(result.nodes_lost, "z,.1f")],
        ["Node-hours lost a year", *_cells(result.node_hours_lost, "z,.0f")],
    ]
    yield from ("", table(["The centre", "Estimate", level], totals, right=(1, 2)), "")
    notes = [
        f"Inconclusive, and counted at their estimates: {', '.join(result.inconclusive)}." * bool(result.inconclusive),
        "An asterisk marks a provisional input, which makes the result provisional." * result.provisional,
        *(f"Also differed, and so is in the costs: {confounder}" for confounder in result.confounders),
        *result.warnings,
        f"Nodes count as busy for {HOURS_A_YEAR:,} hours a year. The interval covers the measurements' noise, not how "
        "well the benchmarks stand for your jobs. A negative loss is a gain.",
    ]
    yield bullets(filter(None, notes))


def show_impact(
    paths: RunPaths,
    /,
    *,
    mix: Annotated[
        Path, Parameter(metavar="CSV", help="Columns: benchmark, share, and optionally io_benchmark, io_share.")
    ],
    nodes: Annotated[int, Parameter(help="The centre's nodes.", validator=between(1, 1_000_000_000))],
    options: Comparing = COMPARING,
) -> None:
    """Turn costs into the capacity and node-hours lost a year.

    Example: mitpack impact results --mix mix.csv --nodes 1200
    """
    workloads, notes = read_mix(mix)
    for note in notes:
        say(note, stderr=True)
    impacts = [impact(each, workloads, nodes) for each in with_steps(compared(read_inputs(paths), options))]
    if options.as_json:
        show_json({"impacts": impacts})
        return
    for index, result in enumerate(impacts):
        show(*["\n"] * (index > 0), *_described(result, f"{options.confidence:g}% interval"))
