"""Estimates and impacts as documents, and estimates as CSV. Whatever shows an estimate calls it one."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from mitpack.estimate.model import most_hours_lost
from mitpack.host.invocation import command
from mitpack.records.command import DEFAULT_NAME
from mitpack.records.estimate import (
    HOURS_A_YEAR,
    Calibration,
    Estimates,
    FamilyImpact,
    Figures,
    Impact,
    Input,
    OpenCost,
    Outlook,
    Protection,
    Published,
    Range,
    Subject,
)
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Cell,
    Column,
    Command,
    Heading,
    Line,
    Table,
    cell,
    details,
    items,
    paragraph,
    table,
)

MOST_ROWS = 20
_SUBJECTS: dict[Subject, str] = {
    "name": "Job name",
    "user": "User",
    "account": "Account",
    "partition": "Partition",
}
_ONE_PROGRAM = ("command", "service")
_UNKNOWN = "unknown"
_CHANGE_KEYS = ("contrast", "baseline", "candidate")
CSV_COLUMNS = (
    *("name", "jobs", "core_hours", "unknown_jobs", "unknown_core_hours", "system_share_pct"),
    *("cost_pct", "low_pct", "high_pct", "core_hours_lost", "core_hours_lost_low", "core_hours_lost_high"),
    *("by", "kind", "basis", *_CHANGE_KEYS, "typical_pct", "bounded_high_pct"),
)
_FEW_JOBS = 30
_MOST_PARTITIONS = 4


def _share(percent: float | None) -> str:
    if percent is None:
        return _UNKNOWN
    return f"{percent:.1f}%" if percent < 9.95 else f"{percent:.0f}%"


def _bounded_range(figures: Figures) -> str:
    if figures.low_pct is None or figures.high_pct is None:
        return _UNKNOWN
    low = wording.signed(figures.low_pct) if figures.low_pct else "0"
    return f"{low} to {wording.signed(figures.bounded_high_pct or figures.high_pct)}%"


def _range(figures: Figures) -> str:
    return _bounded_range(figures) + (" or more" if figures.bounded_high_pct else "")


def _open_costs(estimates: Estimates) -> list[OpenCost]:
    protections = [each.protection for each in estimates.families or [estimates] if each.protection]
    return list(dict.fromkeys(cost for protection in protections for cost in protection.open_costs))


def _published(result: Published) -> str:
    return f"{result.cost_pct:+g}% on {result.work} ({result.source})"


def why_open(cost: OpenCost) -> str:
    reason = "can slow a program's own code" if cost.in_user_code else "has no known bound"
    return f"{cost.mitigation} {reason}"


def _left_out_of_the_study(estimates: Estimates) -> str:
    """With no study, the sentence on costs says this itself."""
    if estimates.total.bounded_high_pct or not (open_costs := _open_costs(estimates)):
        return ""
    return f" A job can lose far more than that range: {wording.listed(list(map(why_open, open_costs)))}."


def _doubts(jobs: int | None, low: float | None, high: float | None, bounds: str) -> str:
    """What a headline must say about itself."""
    words = ""
    if low is not None and high is not None and low < 0 < high:
        words += f" The {bounds} spans zero, so there may be no change at all."
    if jobs is not None and jobs < _FEW_JOBS:
        words += f" This rests on only {wording.count(jobs, 'job')}."
    return words


def _point(figures: Figures) -> str:
    return _UNKNOWN if figures.cost_pct is None else f"{wording.signed(figures.cost_pct)}%"


def _hours(hours: float | None) -> str:
    if hours is None:
        return _UNKNOWN
    if hours == 0 or abs(hours) >= 9.95:
        return f"{hours:z,.0f}"
    return f"{hours:z.1f}"


def _cause(estimates: Estimates) -> str:
    calibration = estimates.calibration
    if calibration and not calibration.whole:
        return f"The change from {calibration.baseline!r} to {calibration.candidate!r} probably costs"
    return "The mitigations probably cost"


def _cost_sentence(subject: str, estimates: Estimates) -> str:
    figures = estimates.total
    if figures.low_pct is None:
        return f"What the mitigations cost {subject} is unknown, since the work was not seen."
    if figures.bounded_high_pct:
        reasons = wording.listed(list(map(why_open, _open_costs(estimates))))
        return (
            f"What the mitigations cost {subject} has no narrow range, since {reasons}. "
            f"The other mitigations probably cost {_bounded_range(figures)} more time."
        )
    if figures.cost_pct is not None:
        sentence = f"{_cause(estimates)} {subject} about {_point(figures)} more time ({_range(figures)})."
    elif figures.typical_pct is not None:
        typical = f"typically {wording.signed(figures.typical_pct)}%"
        sentence = f"{_cause(estimates)} {subject} {_range(figures)} more time, and {typical}."
    else:
        sentence = f"{_cause(estimates)} {subject} {_range(figures)} more time."
    return sentence + _left_out_of_the_study(estimates)


def _change_line(estimates: Estimates, calibration: Calibration, with_hours: bool) -> Line:
    total = estimates.total
    cells = [
        cell(f"{wording.short(calibration.candidate)!r} against {wording.short(calibration.baseline)!r}"),
        cell(_point(total), key=total.cost_pct),
        cell(_range(total), key=total.high_pct),
    ]
    if with_hours:
        cells.append(cell(_hours(total.core_hours_lost), key=total.core_hours_lost))
    return Line(cells)


def _of_each_change(estimates: Estimates) -> Iterator[Block]:
    if not estimates.each or estimates.total.low_pct is None:
        return
    with_hours = estimates.by not in _ONE_PROGRAM
    columns = [Column("Each change that was studied"), Column("Cost", True), Column("Range", True)]
    if with_hours:
        columns.append(Column("Hours lost", True))
    lines = [_change_line(each, each.calibration, with_hours) for each in estimates.each if each.calibration]
    yield Table("Estimated cost of each change", columns, lines)


def _of_command(estimates: Estimates) -> Iterator[Block]:
    (row,) = estimates.estimates
    words = _cost_sentence("your command" if row.name == DEFAULT_NAME else wording.short(row.name), estimates)
    if row.system_share_pct is not None:
        time = "CPU time" if estimates.by == "service" else "time"
        words += f" The reason: {_share(row.system_share_pct)} of its {time} is in the kernel."
    yield paragraph(words, "strong")
    yield from _of_each_change(estimates)


def _of_classes(estimates: Estimates) -> Iterator[Block]:
    title = "Estimated cost of the mitigations"
    rows = [[row.name, _share(row.system_share_pct), _range(row)] for row in estimates.estimates]
    yield Heading(title)
    if open_costs := _open_costs(estimates):
        yield paragraph(f"There is no narrow range, since {wording.listed(list(map(why_open, open_costs)))}.")
    yield table(title, ["Work", "Time in the kernel", "Estimated cost"], rows, numeric=[1, 2])


def _job_line(name: str, figures: Figures, with_points: bool, with_unseen: bool) -> Line:
    cells = [
        cell(wording.short(name)),
        cell(f"{figures.jobs:,}", key=figures.jobs),
        cell(_hours(figures.core_hours), key=figures.core_hours),
    ]
    if with_unseen:
        cells.append(cell(_hours(figures.unknown_core_hours), key=figures.unknown_core_hours))
    cells.append(cell(_share(figures.system_share_pct), key=figures.system_share_pct))
    if with_points:
        cells.append(cell(_point(figures), key=figures.cost_pct))
    cells.append(cell(_range(figures), key=figures.high_pct))
    lost = figures.core_hours_lost if with_points else most_hours_lost(figures)
    cells.append(cell(_hours(lost), key=lost))
    return Line(cells)


def _job_table(estimates: Estimates) -> Table:
    with_points = estimates.basis != "published"
    most_hours = "Hours lost at that" if estimates.total.bounded_high_pct else "Most hours lost"
    with_unseen = estimates.total.unknown_core_hours > 0
    figures = ["Jobs", "Core-hours", "Unseen", "In kernel"] if with_unseen else ["Jobs", "Core-hours", "In kernel"]
    figures += ["Cost", "Range", "Hours lost"] if with_points else ["Cost", most_hours]
    columns = [Column(_SUBJECTS[estimates.by]), *(Column(name, numeric=True) for name in figures)]
    lines = [_job_line(row.name, row, with_points, with_unseen) for row in estimates.estimates[:MOST_ROWS]]
    lines.append(_job_line("Total", estimates.total, with_points, with_unseen))
    return Table("Estimated cost for your jobs", columns, lines)


def _total_sentence(estimates: Estimates) -> str:
    total = estimates.total
    is_for_any_cpu = estimates.basis == "published" and estimates.protection and estimates.protection.origin == "any"
    where = f" on {estimates.family}" if estimates.family and not is_for_any_cpu else ""
    if total.low_pct is None:
        return _cost_sentence("these jobs", estimates)
    bounds = f"{_hours(total.core_hours_lost_low)} to {_hours(most_hours_lost(total))}"
    lost = bounds if total.core_hours_lost is None else f"about {_hours(total.core_hours_lost)} ({bounds})"
    known = _hours(total.core_hours - total.unknown_core_hours)
    doubts = _doubts(total.jobs - total.unknown_jobs, total.low_pct, total.high_pct, "range")
    loss = f"That is {lost} of their {known} core-hours.{doubts}"
    if not total.unknown_core_hours:
        return f"{_cost_sentence('these jobs' + where, estimates)} {loss}"
    unseen = f"{_hours(total.unknown_core_hours)} of {_hours(total.core_hours)} core-hours"
    return (
        f"The cost of {unseen} is unknown, since their work was not seen. "
        f"{_cost_sentence('the other jobs' + where, estimates)} {loss}"
    )


def _of_each_family(estimates: Estimates) -> Iterator[Block]:
    rows = [
        [
            wording.short(part.family or _UNKNOWN),
            wording.short(wording.first_few(part.partitions, _MOST_PARTITIONS)),
            part.protection.tier if part.basis == "published" and part.protection else part.basis,
            _hours(part.total.core_hours),
            _range(part.total),
        ]
        for part in estimates.families
    ]
    if rows:
        yield table("Each CPU family", ["CPU family", "Partitions", "Basis", "Core-hours", "Cost"], rows, [3, 4])


def _of_accounting(estimates: Estimates, with_answer: bool = True) -> Iterator[Block]:
    if with_answer:
        yield paragraph(_total_sentence(estimates), "strong")
    yield from _of_each_family(estimates)
    yield from _of_each_change(estimates)
    if estimates.each and (first := estimates.calibration):
        yield paragraph(f"By job, for {first.candidate!r} against {first.baseline!r}. JSON has this for each change.")
    yield _job_table(estimates)
    if estimates.worth_a_study:
        names = ", ".join(map(wording.short, estimates.worth_a_study))
        yield paragraph(f"These lose the most, so their jobs deserve a real study: {names}.")


def _whose(estimates: Estimates, protection: Protection) -> str:
    owners = {
        "host": "this host's mitigations",
        "root": "that host's mitigations",
        "family": f"the default mitigations of {estimates.family}",
        "any": "the costliest mitigations",
    }
    costliest = f": {', '.join(protection.costliest)}" if protection.costliest else ""
    return f"{owners[protection.origin]} (tier {protection.tier}{costliest})"


def _basis(estimates: Estimates) -> Iterator[str]:
    protection, calibration = estimates.protection, estimates.calibration
    if estimates.families:
        yield "Basis: each family's study or, where a tier is named, published results for its mitigations."
    elif calibration:
        families = ", ".join(calibration.families)
        yield f"Basis: a study of {wording.count(calibration.benchmarks, 'benchmark')} on {families}."
    elif protection:
        yield f"Basis: published results for {_whose(estimates, protection)}. A study narrows the range."
        if protection.worst_published and estimates.by != "class":
            yield f"The worst published in that tier, for any job: {_published(protection.worst_published)}."
    for cost in _open_costs(estimates):
        yield f"The worst published for that kind of cost: {_published(cost.worst)}."


def _of_calibration(calibration: Calibration) -> Iterator[str]:
    yield f"In the study, each 10% of time in the kernel cost {calibration.cost_in_kernel_pct / 10:z.1f}%."
    checked = calibration.leave_one_out
    if checked is None:
        yield "The study has too few benchmarks to find a leave-one-out error."
        return
    words = (
        f"Leave-one-out error: estimated from the others, the study's benchmarks were off by {checked.mean_error:.1f} "
        f"points on average and {checked.largest_error:.1f} at most. A constant guess is off by "
        f"{checked.mean_error_of_a_constant:.1f}. The range held {checked.held_pct:.0f}% of their costs"
    )
    if checked.widened_by > 1:
        words += f", so it was made {checked.widened_by:.2f} times as wide"
    yield f"{words}."


def _of_unseen_work(by: Subject) -> str:
    if by in ("command", "class"):
        return (
            "Work is not seen where it only waits, or where a launcher such as srun or ssh, or a daemon, runs it. "
            "A study measures its cost. For a Slurm job, `estimate --sacct` reads the CPU time of all its ranks."
        )
    return (
        "Unseen is in core-hours, and no cost covers it. Such jobs were running or killed, left most of their CPUs "
        "idle, started their ranks outside srun, or were listed with sacct -X."
    )


def _notes(estimates: Estimates) -> Iterator[str]:
    if estimates.total.low_pct is not None:
        yield "This is an estimate from time in the kernel. It is not a measurement, and has no verdict."
        yield from _basis(estimates)
    if hidden := len(estimates.estimates[MOST_ROWS:]):
        yield f"The total includes {wording.count(hidden, 'more row')}. `estimate` prints them all as JSON or CSV."
    if estimates.each:
        yield "The costs of the changes may overlap, so don't add them up."
    yield from estimates.warnings
    if estimates.total.unknown_core_hours:
        yield _of_unseen_work(estimates.by)


def _further_notes(estimates: Estimates) -> Iterator[str]:
    if estimates.calibration and not estimates.families and estimates.total.low_pct is not None:
        yield from _of_calibration(estimates.calibration)
    for each in estimates.each[1:]:
        yield from (warning for warning in each.warnings if warning not in estimates.warnings)


def estimate_blocks(estimates: Estimates, with_answer: bool = True) -> Iterator[Block]:
    if estimates.by in _ONE_PROGRAM:
        yield from _of_command(estimates)
    elif estimates.by == "class":
        yield from _of_classes(estimates)
    else:
        yield from _of_accounting(estimates, with_answer)
    yield items(_notes(estimates))
    if further := dict.fromkeys(_further_notes(estimates)):
        yield details(items(further))


def next_step(job: Sequence[str]) -> Iterator[Block]:
    yield paragraph("To measure the cost, plan a study. It guides you through enough boots:")
    yield Command(command("study", "plan", "all", *job).strip())


def csv_lines(estimates: Estimates) -> Iterator[dict[str, object]]:
    """One line for each row and change. A change's total is the sum of its lines' core-hours."""
    for each in estimates.each or [estimates]:
        common = {"by": each.by, "kind": "estimate", "basis": each.basis}
        change = {key: getattr(each.calibration, key, None) for key in _CHANGE_KEYS}
        for row in each.estimates:
            yield asdict(row) | common | change


def _cells(figure: Range, form: str, unit: str = "") -> list[Cell]:
    bounds = "none" if figure.low is None else f"[{figure.low:{form}}, {figure.high:{form}}]"
    return [cell(f"{figure.value:{form}}{unit}", key=figure.value), cell(bounds, key=figure.low)]


def _input_line(each: Input) -> Line:
    name = wording.benchmark_name(each.benchmark, each.stand_in)
    if each.io:
        name += ", as I/O"
    if each.family:
        name += f", {each.family}"
    weight = cell(f"{each.weight_pct:.1f}%", key=each.weight_pct)
    verdict = Cell(wording.verdict_spans(each.verdict, each.provisional))
    return Line([cell(name), weight, *_cells(each.cost_pct, "+z.1f", "%"), verdict])


def _family_line(each: FamilyImpact) -> Line:
    nodes = cell(f"{each.nodes:,}", key=each.nodes)
    cost, _ = _cells(each.cost_pct, "+z.2f", "%")
    return Line([cell(each.family), nodes, cost, *_cells(each.node_hours_lost, "z,.0f")])


def _tables(result: Impact, confidence_pct: float) -> Iterator[Block]:
    bounds = Column("Range" if result.estimates else f"{confidence_pct:g}% interval", numeric=True)
    totals = [
        Line([cell("More time for the same work"), *_cells(result.cost_pct, "+z.2f", "%")]),
        Line([cell("Capacity lost"), *_cells(result.capacity_lost_pct, "z.2f", "%")]),
        Line([cell("Nodes lost"), *_cells(result.nodes_lost, "z,.1f")]),
        Line([cell("Node-hours lost a year"), *_cells(result.node_hours_lost, "z,.0f")]),
    ]
    yield Table("The centre", [Column("The centre"), Column("Estimate", True), bounds], totals)
    if len(result.families) > 1:
        columns = [Column("CPU family"), Column("Nodes", True), Column("Cost", True), Column("Node-hours lost", True)]
        yield Table("Each CPU family", [*columns, bounds], [_family_line(each) for each in result.families])
    if result.inputs:
        columns = [Column("Benchmark"), Column("Weight", True), Column("Cost", True), bounds, Column("Verdict")]
        yield details(Table("What stands for the jobs", columns, [_input_line(each) for each in result.inputs]))


def _impact_sentence(result: Impact) -> str:
    lost = result.node_hours_lost
    change = "a gain" if lost.value < 0 else "a loss"
    kind = "is estimated as" if result.estimates else "means"
    words = (
        f"On {wording.count(result.nodes, 'node')}, {result.candidate!r} against {result.baseline!r} {kind} {change} "
        f"of {abs(result.capacity_lost_pct.value):.1f}% of the capacity, or {abs(lost.value):,.0f} node-hours a year."
    )
    if lost.low is None or lost.high is None:
        words += " That has no interval."
    seen_jobs = min((each.total.jobs - each.total.unknown_jobs for each in result.estimates), default=None)
    words += _doubts(seen_jobs, lost.low, lost.high, "range" if result.estimates else "interval")
    words += "".join(dict.fromkeys(map(_left_out_of_the_study, result.estimates)))
    if result.provisional:
        words += " The figures are provisional."
    return words


def centre_headline(outlook: Outlook) -> str | None:
    """The one answer for a centre, which every command and the report open with. It is about the first impact."""
    if outlook.estimates:
        return _total_sentence(outlook.estimates)
    return _impact_sentence(outlook.impacts[0]) if outlook.impacts else None


def _impact_warnings(result: Impact) -> Iterator[str]:
    if result.estimates:
        yield "The figures are estimates from your jobs' time in the kernel."
    else:
        yield "The interval covers the measurements' noise, not how well the benchmarks stand for your jobs."
    if result.inconclusive:
        yield f"Inconclusive, and counted at their estimates: {', '.join(result.inconclusive)}."
    if stand_ins := dict.fromkeys(each.benchmark for each in result.inputs if each.stand_in):
        yield f"These inputs are, or include, stand-ins: {', '.join(stand_ins)}."
    for confounder in result.confounders:
        yield f"Also differed, and so is in the costs: {confounder}"
    yield from result.warnings
    for each in result.estimates:
        yield from each.warnings
        if each.total.unknown_core_hours:
            yield (
                "Jobs whose work was not seen count like the others in the estimate. The range allows them any "
                "share of time in the kernel."
            )


def _impact_figures(result: Impact, confidence_pct: float) -> Iterator[Block]:
    yield from _tables(result, confidence_pct)
    for each in result.estimates:
        yield details(*_of_accounting(each), items([*_basis(each), *_further_notes(each)]))


def _sides(result: Impact) -> str:
    return f"{result.candidate!r} against {result.baseline!r}"


def impact_blocks(impacts: Sequence[Impact], confidence_pct: float) -> Iterator[Block]:
    """What follows the headline: the figures of the first comparison, and a line for each of the others."""
    first, *others = impacts
    yield from _impact_figures(first, confidence_pct)
    if others:
        bounds = Column("Range" if first.estimates else f"{confidence_pct:g}% interval", numeric=True)
        columns = [Column("Other comparisons"), Column("Node-hours lost a year", numeric=True), bounds]
        lines = [Line([cell(_sides(each)), *_cells(each.node_hours_lost, "z,.0f")]) for each in others]
        yield Table("Other comparisons", columns, lines)
    for result in others:
        yield details(Heading(_sides(result), minor=True), *_impact_figures(result, confidence_pct))
    yield items(dict.fromkeys(warning for result in impacts for warning in _impact_warnings(result)))
    yield details(items([f"Nodes count as busy for {HOURS_A_YEAR:,} hours a year. A negative loss is a gain."]))


def outlook_blocks(outlook: Outlook, confidence_pct: float) -> list[Block]:
    """The part of a report that is about the centre, without its headline."""
    if outlook.estimates:
        return [Heading("Estimated cost for your jobs"), *estimate_blocks(outlook.estimates, with_answer=False)]
    if outlook.impacts:
        return [Heading("Impact on your centre"), *impact_blocks(outlook.impacts, confidence_pct)]
    return []
