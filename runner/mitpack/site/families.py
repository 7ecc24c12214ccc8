"""A page for each CPU family: what has been measured, what the kernel does, and how to measure it."""

from collections.abc import Iterator, Sequence
from functools import partial

from mitpack.host.family_facts import family_facts
from mitpack.host.mitigations import BY_NAME
from mitpack.host.products import products
from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Cell,
    Column,
    Command,
    Fold,
    Heading,
    Line,
    Page,
    Paragraph,
    Span,
    Table,
    aside,
    cell,
    items,
    note,
    paragraph,
)
from mitpack.site import costs, expected, forest, names, tiles
from mitpack.site.costs import Submissions
from mitpack.site.forest import Forest
from mitpack.site.names import family_title
from mitpack.site.results import distinct

_MOST_LINES = 400
_MOST_CLASS_LINES = 48
_MOST_BACKGROUNDS = 30
_MOST_MODELS = 8


def models(family: str, submissions: Submissions) -> list[str]:
    """The CPUs of the family that were measured."""
    return distinct(model for findings in submissions.values() for model in findings.models(family))


def _stack(texts: Sequence[str]) -> Cell:
    return Cell(list(map(aside, texts)))


def _backgrounds(family: str, contrast: Contrast, submissions: Submissions, most: int) -> Iterator[Block]:
    """The latest submissions come first."""
    lines = []
    for findings in sorted(submissions.values(), key=lambda findings: findings.date, reverse=True):
        for each in findings.backgrounds:
            if (each.family, each.contrast) == (family, contrast) and (each.switched or each.confounders):
                cells = [
                    Cell(costs.submission_link(findings)),
                    cell(findings.date),
                    _stack([each.kernel]),
                    _stack([f"{difference.name}: {difference.candidate}" for difference in each.switched]),
                    _stack(each.transports),
                    _stack(list(map(str, each.confounders))),
                ]
                lines.append(Line(cells, "marked" if each.marks else None))
    if lines:
        headings = ("Lab", "Date", "Kernel", "Mitigations switched", "MPI transport", "Other differences")
        table = Table(
            f"{names.contrast_name(contrast)}: what each lab switched", list(map(Column, headings)), lines[:most]
        )
        latest = f", in the latest {most} of {len(lines):,} submissions" if len(lines) > most else ""
        yield Fold(f"What each lab switched{latest}", [table])


def _of_contrast(contrast: Contrast, entries: list[Entry], room: int, submissions: Submissions) -> Iterator[Block]:
    entries = sorted(entries, key=lambda entry: names.CLASS_ORDER.index(entry.workload_class))
    title = names.contrast_name(contrast)
    means = [entry for entry in entries if entry.benchmark is None]
    benchmarks = [entry for entry in entries if entry.benchmark is not None]
    averaged = frozenset(entry.workload_class for entry in means)
    least = len(names.CLASS_ORDER)
    class_lines = max(least, min(_MOST_CLASS_LINES, room // 3))
    if means:
        yield Heading("By workload class", minor=True)
        yield from Forest(
            label=f"{title}, by class",
            heading="Class",
            naming=forest.by_class,
            most_lines=class_lines,
            anchored=averaged,
        ).blocks(means, submissions)
        yield Heading("By benchmark", minor=True)
    yield from Forest(
        label=f"{title}, by benchmark",
        heading="Benchmark",
        naming=forest.by_benchmark,
        most_lines=max(least, room - min(class_lines, len(means))),
        anchored=frozenset(names.CLASS_ORDER) - averaged,
    ).blocks(benchmarks, submissions)
    yield from _backgrounds(entries[0].family, contrast, submissions, 1 + _MOST_BACKGROUNDS * room // _MOST_LINES)


def _opening(family: str, entries: Sequence[Entry], submissions: Submissions) -> Iterator[Block]:
    path = names.family_page(family)
    links = [
        Span("See its flaws,", f"{path}#flaws"),
        Span("compare it with other CPUs,", f"{names.SIDE_BY_SIDE}?cpus={names.segment(family)}"),
        Span("or"),
        Span("measure it.", f"{path}#measure"),
    ]
    if not entries:
        yield Paragraph([Span("Nobody has submitted a measurement of this family yet."), *links], "lead")
        return
    sentence = f"There are figures from {wording.count(len(costs.labs(entries)), 'source')}"
    if measured := models(family, submissions):
        sentence += f", on {', '.join(measured[:_MOST_MODELS])}"
    if len(measured) > _MOST_MODELS:
        sentence += " and other models"
    sentence += "."
    if not any(isinstance(entry, Pooled) for entry in entries):
        sentence += " None is pooled: that takes three labs' own measurements on bare metal."
    yield Paragraph([Span(sentence), *links], "lead")
    yield from tiles.overview(entries, submissions, family)
    yield Paragraph([Span("Cost over time, by kernel and microcode", names.family_history(family))])


def _expected(family: str, entries: Sequence[Entry]) -> Iterator[Block]:
    protection = expected.protection_of(family)
    yield Heading("Expected cost: an estimate", "expected")
    lines = [
        Line([cell(names.class_title(name), below=expected.assumption(name)), expected.range_cell(protection, name)])
        for name in expected.ASSUMED_SHARES
    ]
    yield Table("Expected cost", [Column("Class"), Column("More time with all mitigations")], lines, style="expected")
    if limits := expected.limits(protection):
        yield paragraph(limits)
    if unmeasured := expected.unmeasured(entries):
        yield paragraph(f"Nobody has measured these classes on it with all mitigations: {', '.join(unmeasured)}.")
    yield note(expected.HOW)


def _flaws(family: str) -> Iterator[Block]:
    yield Heading("Flaws, and what the kernel does about them", "flaws")
    facts = family_facts().get(family)
    if facts is None or facts.flaws is None:
        yield paragraph("The flaws of this family are not recorded here. This command lists those of your own machine:")
        yield Command("apptainer run mitpack.sif host")
        return
    paid = expected.costs_by_flaw(family)
    lines = [
        Line(
            [
                cell(flaw.title, below=", ".join([flaw.name, *BY_NAME[flaw.name].cves])),
                cell(flaw.what_the_kernel_does),
                cell(paid[flaw.name].slows),
                cell(flaw.switch or "none of its own"),
            ]
        )
        for flaw in facts.flaws
    ]
    headings = ("Flaw", "What the kernel does", "It slows", "Boot flag that switches it off")
    yield Table("Flaws", list(map(Column, headings)), lines, style="options flaws")
    yield note(
        "A mitigation that slows guests costs nothing on a host without virtual machines, and is worth measuring on "
        "one that has them. Your own machine may differ, with its kernel, microcode and stepping. The host command of "
        "mitpack reports what it has."
    )
    if facts.remark:
        yield note(facts.remark)
    yield Fold("Where these facts come from", [items(facts.sources)])


def _measuring() -> Iterator[Block]:
    yield Heading("Measure it on your own machine", "measure")
    steps = Span("The Submit page has every step.", names.SUBMIT)
    yield Paragraph([Span("You need Apptainer and mitpack's image."), steps])
    yield paragraph("This plans the boots that measure all mitigations together. It changes nothing on the host.")
    yield Command("apptainer run mitpack.sif study plan all")
    yield paragraph("This measures the cost of each mitigation by itself, which takes more boots.")
    yield Command("apptainer run mitpack.sif study plan each")


def family_page(family: str, entries: Sequence[Entry], submissions: Submissions) -> Page:
    path = names.family_page(family)
    blocks = list(_opening(family, entries, submissions))
    if entries:
        blocks += forest.by_contrast(entries, partial(_of_contrast, submissions=submissions), _MOST_LINES)
    blocks += [*_expected(family, entries), *_flaws(family), *_measuring()]
    sold_as = products().get(family)
    subtitle = f"For example: {', '.join(sold_as.examples)}" if sold_as else ""
    return Page(path, f"What mitigations cost on {family_title(family)}", blocks, subtitle)
