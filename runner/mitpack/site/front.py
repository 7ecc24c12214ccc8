"""The front page: find a CPU, and see what has been found. Its table comes once for each contrast."""

from collections.abc import Iterator, Sequence

from mitpack.host.family_facts import family_facts
from mitpack.host.products import Products, plain_name, products
from mitpack.records.classes import WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled, Result
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Cell,
    Choice,
    Column,
    Finder,
    Heading,
    Items,
    Line,
    Page,
    Paragraph,
    Span,
    Table,
    aside,
    cell,
    note,
    paragraph,
)
from mitpack.site import costs, names, tiles
from mitpack.site.costs import Submissions
from mitpack.site.families import models
from mitpack.site.names import family_title
from mitpack.site.results import Findings, distinct

_TITLE = "What Spectre and Meltdown mitigations cost"
_ABOUT = (
    "Linux protects machines against Spectre, Meltdown and the CPU flaws that followed them, and the protection takes "
    "time. A computing centre can measure how much with mitpack, one container of benchmarks, and share the result "
    "here."
)
_MOST_LISTED = 2
_MOST_MODELS = 3
_MOST_PUBLISHED = 100


def _cell_with(spans: list[Span], first: float | None) -> Cell:
    """A cell is sorted by the first number that it shows."""
    return Cell(spans, None if first is None else f"{first:.6g}")


def _small(*parts: str) -> Iterator[Span]:
    if any(parts):
        yield aside(", ".join(filter(None, parts)))


def _judged(entry: Entry, link: str, style: str) -> Iterator[Span]:
    yield Span(costs.figure(entry) or costs.without_a_figure([entry]), link, f"{style} {entry.verdict or 'reported'}")
    if entry.verdict:
        yield aside(wording.interval(entry))
        yield from costs.verdict(entry)


def _pooled_cell(pooled: Pooled, link: str, entries: Sequence[Entry]) -> Cell:
    labs = len(costs.labs(entries))
    spans = [
        *_judged(pooled, link, "figure pooled"),
        Span(costs.pooled_from(pooled), names.pool_page(pooled), "small"),
        *_small(names.details(pooled)),
    ]
    if labs > len(pooled.labs):
        spans.append(aside(f"{labs - len(pooled.labs)} more, not pooled"))
    return _cell_with([*spans, *costs.failures(entries)], pooled.cost_pct)


def _of_submission(results: Sequence[Result], link: str) -> Cell:
    """Its one figure or, of several, their extent."""
    shown = costs.representative(results)
    if len(shown) == 1:
        spans = [*_judged(shown[0], link, "figure"), *_small(names.details(shown[0]))]
        return _cell_with(spans, costs.first_number(shown[0]))
    found = costs.extent(shown)
    return _cell_with([Span(found.text, link, "figure reported"), aside(found.count)], found.first)


def class_cell(entries: Sequence[Entry], submissions: Submissions) -> Cell:
    """For the entries of one family, contrast and class."""
    link = _link(entries[0])
    if pooled := costs.best_pool(entries):
        return _pooled_cell(pooled, link, entries)
    results = [entry for entry in entries if isinstance(entry, Result)]
    results.sort(key=lambda result: submissions[result.submission].date, reverse=True)
    results.sort(key=lambda result: len(result.marks))
    by_submission = list(costs.grouped(results, lambda result: result.submission).values())
    listed = [_of_submission(of_one, link) for of_one in by_submission[:_MOST_LISTED]]
    spans: list[Span] = []
    for figure, of_one in zip(listed, by_submission, strict=False):
        findings = submissions[of_one[0].submission]
        marks = dict.fromkeys(mark for result in costs.representative(of_one) for mark in result.marks)
        spans += [*figure.spans, aside(f"{findings.lab} {findings.date[:4]}".strip()), *names.marked(marks)]
    if len(by_submission) > len(listed):
        spans.append(aside(f"{len(by_submission) - len(listed)} more, not pooled"))
    return Cell(spans, listed[0].key)


def _link(entry: Entry) -> str:
    return f"{names.family_page(entry.family)}#{names.class_anchor(entry.contrast, entry.workload_class)}"


def _family_cell(family: str, measured: Sequence[str]) -> Cell:
    spans = [Span(family_title(family), names.family_page(family))]
    if measured:
        spans.append(Span(", ".join(measured[:_MOST_MODELS]), style="small"))
    return Cell(spans)


def _line(entries: Sequence[Entry], classes: Sequence[WorkloadClass | None], submissions: Submissions) -> Line:
    family = entries[0].family
    sources = {entry.submission for entry in entries if isinstance(entry, Result)}
    cells = [_family_cell(family, distinct(model for name in sources for model in submissions[name].models(family)))]
    by_class = costs.grouped(entries, lambda entry: entry.workload_class)
    for workload_class in classes:
        if of_class := by_class.get(workload_class):
            cells.append(class_cell(of_class, submissions))
        else:
            cells.append(Cell([]))
    return names.of_family(Line(cells), family)


def newest_first(family: str) -> tuple[int, str]:
    facts = family_facts().get(family)
    return -(facts.year if facts else 0), family_title(family)


def _table(contrast: Contrast, entries: Sequence[Entry], submissions: Submissions) -> Table:
    """Only the families and the classes that have a figure."""
    present = {entry.workload_class for entry in entries}
    classes = [each for each in names.CLASS_ORDER if each in present]
    families = costs.grouped(entries, lambda entry: entry.family)
    lines = [_line(families[family], classes, submissions) for family in sorted(families, key=newest_first)]
    columns = [Column("CPU family"), *(Column(names.class_title(each)) for each in classes)]
    return Table(names.contrast_name(contrast), columns, lines, style="matrix")


def _published_line(results: Sequence[Result], findings: Findings) -> Line:
    first = results[0]
    figure = _of_submission(results, _link(first))
    if len(results) == 1 and first.words:
        figure = Cell([*figure.spans, aside(first.words)], figure.key)
    marks = dict.fromkeys(mark for result in results for mark in result.marks if mark != "published")
    cells = [
        _family_cell(first.family, findings.models(first.family)),
        cell(names.class_title(first.workload_class)),
        Cell([*figure.spans, *names.marked(marks)], figure.key),
        cell(findings.lab, names.submission_file(findings.submission)),
        cell(findings.date[:4]),
    ]
    return names.of_family(Line(cells, workload_class=names.class_title(first.workload_class)), first.family)


def _published(contrast: Contrast, results: Sequence[Result], submissions: Submissions) -> Iterator[Block]:
    """A list, because a publication fills only one or two of a family's classes."""
    groups = costs.grouped(results, lambda result: (result.submission, result.family, result.workload_class))
    ordered = sorted(groups.values(), key=lambda group: newest_first(group[0].family))
    ordered.sort(key=lambda group: submissions[group[0].submission].date[:4], reverse=True)
    lines = [_published_line(group, submissions[group[0].submission]) for group in ordered[:_MOST_PUBLISHED]]
    columns = [Column("CPU family"), Column("Class"), Column("Cost"), Column("Source"), Column("Year")]
    yield Heading("Published elsewhere", minor=True)
    yield Table(f"{names.contrast_name(contrast)}, published elsewhere", columns, lines, style="published")
    yield note("Others measured these with their own software, so they are never pooled with the results of the pack.")
    if len(ordered) > len(lines):
        yield note("These are the latest. Each family's page has the others.")


def _tables(contrast: Contrast, entries: Sequence[Entry], submissions: Submissions) -> Iterator[Block]:
    published: list[Result] = []
    submitted: list[Entry] = []
    for entry in entries:
        if isinstance(entry, Result) and "published" in entry.marks:
            published.append(entry)
        else:
            submitted.append(entry)
    if submitted:
        yield Heading("Submitted by labs", minor=True)
        yield _table(contrast, submitted, submissions)
        yield note(
            "A cell has the geometric mean of a class of benchmarks, with its 95% interval. A marked result is never "
            "pooled. Microbenchmarks time single calls or messages, so they show the worst case."
        )
    if published:
        yield from _published(contrast, published, submissions)


def _finder(families: Sequence[str], submissions: Submissions) -> Finder:
    choices = []
    for family in sorted(families, key=family_title):
        sold_as = products().get(family, Products())
        own_names = map(plain_name, (family, family_title(family)))
        choices.append(
            Choice(
                name=family_title(family),
                href=names.family_page(family),
                about=", ".join(sold_as.examples),
                words=" ".join([family, *models(family, submissions)]),
                patterns=[*sold_as.patterns, f"^({'|'.join(own_names)})$"],
                guesses=sold_as.guesses,
            )
        )
    return Finder("Find your CPU", "Xeon Gold 6248, EPYC 7763, Graviton3", choices)


def _so_far(entries: Sequence[Entry], submissions: Submissions) -> str:
    published = sum("published" in findings.marks for findings in submissions.values())
    pooled = {entry.family for entry in entries if isinstance(entry, Pooled)}
    families = {entry.family for entry in entries}
    noun = "CPU family" if len(families) == 1 else "CPU families"
    submitted = wording.count(len(submissions) - published, "submission")
    quoted = wording.count(published, "set")
    sentences = [f"There are figures for {len(families)} {noun}, from {submitted} and {quoted} of published results."]
    if pooled:
        sentences.append(f"For {len(pooled)} of these families, three or more labs' results are pooled.")
    else:
        sentences.append("No figure is pooled yet, because that takes three labs with the same CPU family.")
    return " ".join(sentences)


def front_pages(entries: Sequence[Entry], families: Sequence[str], submissions: Submissions) -> Iterator[Page]:
    contrasts = costs.grouped(entries, lambda entry: entry.contrast)
    order = names.in_order(contrasts) or [Contrast("all")]
    paths = {contrast: f"contrasts/{names.anchor(contrast)}/index.html" for contrast in order}
    paths[order[0]] = names.FRONT
    finder = _finder(families, submissions)
    for contrast in order:
        blocks: list[Block] = [paragraph(_ABOUT, "lead"), finder]
        if contrast == order[0]:
            blocks += [Heading("What has been found"), paragraph(_so_far(entries, submissions))]
            blocks += tiles.overview(entries, submissions)
        if entries:
            choices = []
            for each in order:
                style = "chosen" if each == contrast else None
                choices.append([Span(names.contrast_name(each), f"{paths[each]}#costs", style)])
            blocks += [
                Heading("Cost by CPU family", "costs"),
                Items(choices, "choices"),
                *_tables(contrast, contrasts[contrast], submissions),
            ]
        blocks.append(
            Paragraph([Span("Is your CPU missing?"), Span("Measure it, and submit the result.", names.SUBMIT)])
        )
        subtitle = "" if contrast == order[0] else names.contrast_name(contrast)
        yield Page(paths[contrast], _TITLE, blocks, subtitle)
