"""`compare` and `report`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import COMPARING, Comparing, RunPaths
from mitpack.publishing import terminal
from mitpack.publishing.report import write_report
from mitpack.records.comparison import Comparison
from mitpack.records.run import Run
from mitpack.storage.reading import read_runs


def compared(runs: Sequence[Run], options: Comparing = COMPARING) -> list[Comparison]:
    # SciPy is slow to load, and must stay out of the runner's memory during trials.
    from mitpack.analysis.compare import compare

    return compare(runs, options.baseline, options.method)


def show_comparisons(comparisons: Sequence[Comparison], as_json: bool) -> None:
    if as_json:
        show_json({"comparisons": comparisons})
        return
    for index, comparison in enumerate(comparisons):
        show(*["\n"] * (index > 0), *terminal.comparison(comparison))


def compare_runs(
    paths: RunPaths,
    /,
    *,
    options: Comparing = COMPARING,
    layout: Annotated[Literal["table", "json"], Parameter(name="--format", help="How to print.")] = "table",
) -> None:
    """Say what each workload lost, and how sure that is.

    Example: mitpack compare results
    """
    show_comparisons(compared(read_runs(paths), options), options.as_json or layout == "json")


def report(
    paths: RunPaths,
    /,
    *,
    output: Annotated[Path, Parameter(help="The folder for the page.")] = Path("report"),
    options: Comparing = COMPARING,
) -> None:
    """Write the comparison as a web page that opens from disk.

    Example: mitpack report results --output report
    """
    page = write_report(compared(read_runs(paths), options), output).absolute()
    if options.as_json:
        show_json({"report": str(page)})
    else:
        say(f"Report: {page}")
