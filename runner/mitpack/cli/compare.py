"""`compare`, `report` and `impact`."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from msgspec.structs import asdict

from mitpack.cli.console import say, show_document, show_json
from mitpack.cli.gate import FailAbove, exit_status, read_limits, require_baseline
from mitpack.cli.jobs_across_a_date import At, show_jobs
from mitpack.cli.options import COMPARING, Comparing, RunPaths, Verbose
from mitpack.errors import InputError
from mitpack.estimate.documents import centre_headline, impact_blocks, outlook_blocks
from mitpack.imports.evidence import read_evidence
from mitpack.records.comparison import Comparison, Gate, Grouping, Limits
from mitpack.records.estimate import Outlook
from mitpack.records.run import Run
from mitpack.render import markdown
from mitpack.render.document import Block, paragraph
from mitpack.report import answer, brief, headline
from mitpack.report.centre import centre_opening, leading_first
from mitpack.report.gate import as_json, callout, of_page, verdict_line
from mitpack.report.report import write_report
from mitpack.report.sections import sections
from mitpack.report.spreadsheet import as_csv
from mitpack.storage.reading import STUDY_FILE
from mitpack.study import gate as study_gate
from mitpack.study.fleet import Fleet
from mitpack.study.folder import with_fleet

Layout = Literal["table", "json", "csv", "markdown"]
By = Annotated[Grouping | None, Parameter(help="Give separate results for each node, or for each CPU family.")]


@Parameter(name="*", group="Your centre")
@dataclass(frozen=True, kw_only=True)
class CentreOptions:
    mix: Annotated[Path | None, Parameter(metavar="CSV")] = None
    """A table of your jobs, with the columns benchmark and share, and optionally io_benchmark and io_share."""
    sacct: Annotated[Path | None, Parameter(metavar="FILE")] = None
    """Slurm's accounting, in place of --mix. `mitpack estimate --help` shows how to save it."""
    nodes: Annotated[tuple[str, ...], Parameter(metavar="[FAMILY=]COUNT", show_default=False)] = ()
    """How many nodes the centre has. With several CPU families, give each, as in haswell=100,zen3=600."""

    def outlook(self, runs: Sequence[Run], options: Comparing) -> Outlook:
        """It doesn't depend on --by, so that every command gives a centre the same headline."""
        from mitpack.estimate.impact import accounting_alone, impacts, read_centre

        if self == CENTRE:
            return Outlook()
        comparisons = compared(runs, options)
        if self.sacct and not self.mix and not self.nodes:
            return leading_first(accounting_alone(comparisons, self.sacct), comparisons)
        centre = read_centre(self.mix, self.sacct, self.nodes)
        for note in centre.notes:
            say(note, stderr=True)
        return leading_first(Outlook(tuple(impacts(runs, centre, options.baseline, options.method))), comparisons)


CENTRE = CentreOptions()
NO_OUTLOOK = Outlook()


def _centre_as_json(outlook: Outlook) -> dict[str, object]:
    return {} if outlook == NO_OUTLOOK else {"headline": centre_headline(outlook), **asdict(outlook)}


def read_inputs(paths: Sequence[Path]) -> list[Run]:
    evidence = read_evidence(paths)
    for note in evidence.notes:
        say(note, stderr=True)
    return evidence.runs


def compared(runs: Sequence[Run], options: Comparing = COMPARING, by: Grouping | None = None) -> list[Comparison]:
    # SciPy is slow to load, and must stay out of the runner's memory during trials.
    from mitpack.compare.compare import compare

    return compare(runs, options.baseline, options.method, by)


def fleet_in(paths: Sequence[Path]) -> Fleet | None:
    """A fleet's study knows more than its runs do: which nodes have steps left, and which did not come back."""
    if len(paths) != 1 or not (paths[0] / STUDY_FILE).is_file():
        return None
    try:
        return with_fleet(paths[0])
    except InputError:  # It is the study of one host, or its plan is damaged. Comparing needs no plan.
        return None


def grouping_for(fleet: Fleet | None, limits: Limits | None) -> Grouping | None:
    """The tables of a fleet that is judged show each CPU family, as its gate does."""
    judged = fleet is not None and (limits is not None or fleet.study.kind == "update")
    return "family" if fleet and judged and study_gate.has_several_families(fleet) else None


def gate_of_study(seen: Fleet, limits: Limits, options: Comparing) -> Gate:
    return study_gate.of_study(seen, limits, partial(compared, options=options))


def _gate(
    fleet: Fleet | None, comparisons: Sequence[Comparison], limits: Limits | None, options: Comparing
) -> Gate | None:
    """An update is judged even with no limit."""
    if fleet and (limits or fleet.study.kind == "update"):
        return gate_of_study(fleet, limits or Limits(options.method.margin_pct), options)
    return of_page(comparisons, limits) if comparisons else None


def show_comparisons(
    comparisons: Sequence[Comparison],
    layout: Layout,
    gate: Gate | None = None,
    *,
    verbose: bool = False,
    opening: Sequence[Block] = (),
    outlook: Outlook = NO_OUTLOOK,
) -> None:
    """A gate's verdict takes the place of `opening`."""
    if gate:
        opening = [paragraph(verdict_line(gate), "strong")]
    opening = [*opening, *centre_opening(outlook)]
    if layout == "json":
        show_json({"comparisons": comparisons, "gate": as_json(gate), **_centre_as_json(outlook)})
    elif layout == "csv":
        sys.stdout.write(as_csv(comparisons))
    elif layout == "markdown":
        sys.stdout.write(markdown.from_blocks([*opening, *_in_full(comparisons)]))
    else:
        show_document([*opening, *(_in_full(comparisons) if verbose else brief.blocks(comparisons))])
    sys.stdout.flush()


def _in_full(comparisons: Sequence[Comparison]) -> list[Block]:
    return [paragraph(answer.lead(comparisons)), *sections(comparisons)] if comparisons else []


def compare_runs(
    paths: Annotated[RunPaths, Parameter(show_default=False)] = [],  # noqa: B006
    /,
    *,
    centre: CentreOptions = CENTRE,
    at: At = None,
    by: By = None,
    options: Comparing = COMPARING,
    layout: Annotated[Layout, Parameter(name="--format", help="The format in which to print the result.")] = "table",
    fail_above: FailAbove = (),
    verbose: Verbose = False,
) -> int:
    """Say what each workload lost, and how sure that is.

    With --fail-above, the exit status is 0 if the gate passes, 1 if it fails, and 3 if it is undecided.

    With --sacct and --at, it says whether the jobs that recur have taken longer since a date.

    Example: mitpack compare results
    """
    if at is not None or not paths:
        others: dict[str, object] = {
            "PATH": paths,
            "--by": by,
            "--baseline": options.baseline,
            "--fail-above": fail_above,
        }
        others |= {"--mix": centre.mix, "--nodes": centre.nodes}
        show_jobs(centre.sacct, at, [name for name, given in others.items() if given], options, layout, verbose)
        return 0
    limits = read_limits(fail_above, options.method)
    runs = read_inputs(paths)
    fleet = fleet_in(paths)
    comparisons = compared(runs, options, by or grouping_for(fleet, limits))
    judged = _gate(fleet, comparisons, limits, options)
    gate = judged if limits else None  # Only a limit sets the exit status.
    require_baseline(gate)
    layout = "json" if options.as_json else layout
    opening = [callout(judged, headline.leading(comparisons))] if judged else []
    outlook = centre.outlook(runs, options)
    show_comparisons(comparisons, layout, gate, verbose=verbose, opening=opening, outlook=outlook)
    return exit_status(gate)


def report(
    paths: RunPaths,
    /,
    *,
    output: Annotated[Path, Parameter(help="The folder to write the page into.")] = Path("report"),
    by: By = None,
    fail_above: FailAbove = (),
    centre: CentreOptions = CENTRE,
    options: Comparing = COMPARING,
) -> None:
    """Write the comparison as a web page that opens from disk.

    Example: mitpack report results --output report
    """
    limits = read_limits(fail_above, options.method)
    runs = read_inputs(paths)
    fleet = fleet_in(paths)
    by = by or grouping_for(fleet, limits)
    comparisons = compared(runs, options, by)
    gate = _gate(fleet, comparisons, limits, options)
    if limits:
        require_baseline(gate)
    outlook = centre.outlook(runs, options)
    page = write_report(
        comparisons,
        output,
        runs=runs,
        by=by,
        judged=gate,
        impacts=outlook.impacts,
        opening=centre_opening(outlook),
        centre=outlook_blocks(outlook, options.confidence),
        figures=_centre_as_json(outlook),
    ).absolute()
    if options.as_json:
        show_json({"report": str(page), "gate": as_json(gate)})
    else:
        if gate:
            say(verdict_line(gate))
        show_document([*centre_opening(outlook), answer.whole(comparisons)])
        say(f"Report: {page}")


def show_impact(
    paths: RunPaths, /, *, centre: CentreOptions = CENTRE, options: Comparing = COMPARING, verbose: Verbose = False
) -> None:
    """Turn costs into the capacity and node-hours lost a year.

    Example: mitpack impact results --mix mix.csv --nodes 1200
    """
    from mitpack.estimate.impact import require_nodes_and_jobs

    require_nodes_and_jobs(centre.mix, centre.sacct, centre.nodes)
    outlook = centre.outlook(read_inputs(paths), options)
    if options.as_json:
        show_json({"headline": centre_headline(outlook), "impacts": outlook.impacts})
    else:
        show_document([*centre_opening(outlook), *impact_blocks(outlook.impacts, options.confidence)], verbose=verbose)
