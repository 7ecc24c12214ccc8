"""A submission's own page and downloads, and the list of them all."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from mitpack.files import MIB
from mitpack.records.comparison import Comparison
from mitpack.records.encoding import to_json
from mitpack.records.run import Run, Sample, Source
from mitpack.records.submission import Repository, Submission
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Cell,
    Charts,
    Column,
    Command,
    Facts,
    Heading,
    Items,
    Line,
    Page,
    Span,
    Table,
    cell,
    note,
    paragraph,
)
from mitpack.report import answer, trials
from mitpack.report.machine import facts_of
from mitpack.report.report import FIGURES
from mitpack.report.sections import sections
from mitpack.report.spreadsheet import as_csv
from mitpack.site import costs, forest, names
from mitpack.site.costs import Submissions
from mitpack.site.downloads import DIGITS, rounded_keys
from mitpack.site.forest import Forest
from mitpack.site.machines import page_of
from mitpack.site.names import family_title
from mitpack.site.occasions import Machine
from mitpack.site.paging import paged_table
from mitpack.site.results import Findings
from mitpack.site.trends import trends
from mitpack.submit.validation import Compared

_ARCHIVE = "data.zip"
_SHEET = "comparisons.csv"
_LARGEST_COPIED = 1 * MIB
"""Larger submissions would fill the site, so their runs are linked to in the repository, where one is known."""
_MOST_MACHINES = 20
_MOST_ROWS_WITH_TRIALS = 50
"""The dots of a larger submission's trials would be most of the site's size."""

_MOST_LINES = 400


def _write_archive(source: Path, files: Sequence[Path], target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, Path(source.name, path.relative_to(source)))


def _with_distinct_means(comparison: Comparison) -> Comparison:
    steps = tuple(map(_with_distinct_means, comparison.steps))
    return replace(comparison, means=tuple(wording.means(comparison)), steps=steps)


def write_downloads(source: Path, compared: Compared, site: Path, repository: Repository | None) -> Items:
    """Returns the links to them."""
    name = compared.submission.name
    folder = site / names.submission_file(name, "")
    folder.mkdir(parents=True)
    files = sorted(filter(Path.is_file, source.rglob("*")))
    if repository and sum(file.stat().st_size for file in files) > _LARGEST_COPIED:
        links = [[Span("All runs, in the repository", repository.submission(name))]]
    else:
        _write_archive(source, files, folder / _ARCHIVE)
        links = [[Span("All runs (ZIP)", names.submission_file(name, _ARCHIVE))]]
    if compared.comparisons and not compared.submission.is_published:
        comparisons = list(map(_with_distinct_means, compared.comparisons))
        lab = compared.submission.description.lab
        everything = {"lab": lab, "comparisons": comparisons}
        (folder / FIGURES).write_bytes(to_json(rounded_keys(everything)))
        (folder / _SHEET).write_text(as_csv(comparisons, lab, DIGITS), encoding="utf-8")
        links.append([Span("Costs (JSON)", names.submission_file(name, FIGURES))])
        links.append([Span("Costs (CSV)", names.submission_file(name, _SHEET))])
        links.append([Span("What the columns mean", f"{names.DOWNLOADS}#submission")])
    return Items(links, "choices")


def _families(findings: Findings) -> list[Span]:
    return [Span(family_title(family), names.family_page(family)) for family in findings.families]


def _contrasts(findings: Findings) -> str:
    return "; ".join(map(names.contrast_name, names.in_order(each.contrast for each in findings.backgrounds)))


def _citation(source: Source) -> Iterator[Span]:
    yield Span(". ".join(filter(None, [source.authors, source.title, source.date])))
    if source.url:
        # Only a web address becomes a link. Anything else stays text.
        yield Span(source.url, source.url if source.url.startswith(("https://", "http://")) else None)


def _named_machines(submission: Submission) -> Iterator[tuple[str, list[Span]]]:
    """A publication's machines have real names."""
    hosts = {host.name: host.cpu for run in submission.runs if run.kind == "published" for host in run.hosts}
    for name, cpu in list(hosts.items())[:_MOST_MACHINES]:
        if cpu:
            link = Span(family_title(cpu.family))
            yield f"CPU of {name}", [Span(f"{cpu.model},"), link] if cpu.model else [link]


def _facts(submission: Submission, findings: Findings, machines: Sequence[Machine]) -> Facts:
    licence = submission.description.licence
    sources = dict.fromkeys(run.source for run in submission.runs if run.source)
    packs = dict.fromkeys(f"mitpack {run.pack.version}, {run.pack.digest}" for run in submission.runs if run.pack)
    marks = names.marked(findings.marks)
    if marks:
        marks.append(Span("What they mean", f"{names.METHOD}#marks"))
    machine_links = [Span(machine.name, page_of(machine)) for machine in machines[:_MOST_MACHINES]]
    if len(machines) > _MOST_MACHINES:
        machine_links.append(Span(f"and {len(machines) - _MOST_MACHINES:,} more", names.HISTORY))
    pairs = [
        ("Source", [span for source in sources for span in _citation(source)]),
        ("System", [Span(findings.system)]),
        ("CPU family", _families(findings)),
        *_named_machines(submission),
        ("Contrast", [Span(_contrasts(findings))]),
        ("Marks", marks),
        ("Date", [Span(findings.date)]),
        ("Software", list(map(Span, packs))),
        ("History", machine_links),
        ("Licence", [Span("Quoted from the source" if licence == "quoted" else licence)]),
    ]
    return Facts([(name, spans) for name, spans in pairs if any(span.text for span in spans)])


def _headlines(comparison: Comparison) -> Comparison:
    """The other metrics are in the downloads."""
    rows = tuple(row for row in comparison.rows if row.headline)
    return replace(comparison, rows=rows, steps=tuple(map(_headlines, comparison.steps)))


def _trials(submission: Submission, comparisons: Sequence[Comparison]) -> Iterator[Block]:
    yield Heading("Every trial", "trials")
    if sum(len(comparison.rows) for comparison in comparisons) <= _MOST_ROWS_WITH_TRIALS:
        yield note(trials.KEY)
        yield trials.trial_table(submission.runs, comparisons)
    else:
        yield paragraph("There are too many to show here. Download the runs, and this makes a report with them all:")
        yield Command(f"apptainer run mitpack.sif report {submission.name.partition('/')[2]}")


def submission_page(compared: Compared, findings: Findings, machines: Sequence[Machine], downloads: Items) -> Page:
    submission = compared.submission
    # A comparison tells of boots, states and what to measure next. A publication has none of those.
    comparisons = [] if submission.is_published else list(map(_headlines, compared.comparisons))
    blocks: list[Block] = [downloads]
    if comparisons:
        lead, *rest = answer.opening(comparisons, public=True)
        blocks = [lead, downloads, *rest, facts_of(comparisons)]
    blocks.append(_facts(submission, findings, machines))
    if notes := submission.description.notes:
        blocks += [Heading("Notes"), paragraph(notes, "typed")]
    if submission.is_published:
        blocks += _quoted(submission, findings)
    if comparisons:
        blocks += sections(comparisons, public=True)
    if charts := list(trends(findings)):
        blocks += [Heading("Cost against scale and size"), Charts(charts)]
    if comparisons:
        blocks += _trials(submission, comparisons)
    return Page(names.submission_file(submission.name), f"{findings.lab}: {findings.name}", blocks)


def list_of_submissions(submissions: Submissions) -> Iterator[Page]:
    lines = []
    for findings in sorted(submissions.values(), key=lambda findings: findings.date, reverse=True):
        cells = [
            Cell(costs.submission_link(findings)),
            cell(findings.system),
            Cell(_families(findings)),
            Cell([Span(_contrasts(findings)), *names.marked(findings.marks)]),
            cell(findings.date),
        ]
        lines.append(Line(cells))
    columns = [Column("Lab"), Column("System"), Column("CPU family")]
    columns += [Column("Contrast"), Column("Date")]
    return paged_table(names.SUBMISSIONS, "Submissions", Table("Submissions", columns, lines))


def _quoted(submission: Submission, findings: Findings) -> Iterator[Block]:
    """A publication's findings, and the values that its authors gave."""
    results = [result for result in findings.results if result.benchmark is not None]
    families = costs.grouped(results, lambda result: result.family)
    for family, of_family in families.items():
        title = f"On {family_title(family)}"
        room = max(1, _MOST_LINES // len(families))
        table = Forest(label=title, heading="Benchmark", naming=forest.by_benchmark, most_lines=room)
        yield Heading(title)
        yield from table.blocks(of_family, {findings.submission: findings})
    if any(result.verdict is None for result in results):
        yield note("Figures that come without samples have no interval and no verdict.")
    if "boots and nodes not stated" in findings.marks:
        yield note(
            "The intervals and verdicts are this site's, and not the authors'. How many boots and nodes are behind "
            "the values is not stated. The intervals take each pair of values for a machine of its own, so every "
            "verdict is provisional."
        )
    yield from _values(submission)


def _value(sample: Sample, unit: str) -> str:
    error = "" if sample.error is None else f" ± {sample.error:,.12g}"
    return f"{sample.value:,.12g}{error} {unit}"


def _lines(run: Run) -> Iterator[Line]:
    labels = {condition.id: condition.label or condition.id for condition in run.conditions}
    units = {(each.name, metric.name): metric.unit for each in run.benchmarks for metric in each.metrics}
    for trial in run.trials:
        for sample in trial.samples:
            value = cell(_value(sample, units[trial.benchmark, sample.metric]), key=sample.value)
            benchmark = cell(trial.benchmark, below=sample.metric)
            yield Line([cell(", ".join(trial.hosts)), benchmark, cell(labels[trial.condition]), value])


def _values(submission: Submission) -> Iterator[Block]:
    lines = [line for run in submission.runs for line in _lines(run)]
    if not lines:
        return
    title = "The values in the source"
    columns = [Column("Entry"), Column("Benchmark"), Column("Condition"), Column("Value", numeric=True)]
    yield Heading(title, "trials")
    yield Table(title, columns, lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield note(f"These are the first {_MOST_LINES} of {len(lines):,} values. The runs have them all.")
