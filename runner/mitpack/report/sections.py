"""Comparisons as a document. The report, the site, Markdown and --verbose all show these sections."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mitpack.records.comparison import Comparison, with_steps
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Change,
    Changes,
    Heading,
    Items,
    Paragraph,
    Section,
    Span,
    facts,
    items,
    paragraph,
)
from mitpack.report import costs, headline, machine, remarks
from mitpack.report.costs import NO_EXTRAS, Extras, Named
from mitpack.run.recap import memory_table


def sections(comparisons: Sequence[Comparison], extras: Extras = NO_EXTRAS, *, public: bool = False) -> list[Section]:
    """One section for all the conditions of boots, and one for each live run.

    A `public` page gives no advice, since only whoever measured could follow it.
    """
    return [
        Section(list(_section(named, f"comparison-{index}", extras, public)), style="comparison")
        for index, named in enumerate(grouped(comparisons))
    ]


def grouped(comparisons: Sequence[Comparison]) -> list[Named]:
    """All the conditions of boots together, and then each live run alone."""
    boots = [comparison for comparison in with_steps(comparisons) if not comparison.live]
    groups = [by_name(boots)] if boots else []
    groups += [{"": comparison} for comparison in comparisons if comparison.live]
    return groups


def by_name(comparisons: Sequence[Comparison]) -> Named:
    """Name each comparison by its contrast or, where that doesn't tell it from the others, by its two sides."""
    if len(comparisons) == 1:
        return {"": comparisons[0]}
    contrasts = Counter(comparison.contrast for comparison in comparisons)
    named = {}
    for comparison in comparisons:
        contrast = comparison.contrast
        missing = headline.missing_step(comparison, comparisons)
        if missing and contrasts[missing.contrast] == 1:
            named[f"all but {_by_contrast(missing)}"] = comparison
        elif comparison.adds_protection and contrast.kind != "other" and contrasts[contrast] == 1:
            named[_by_contrast(comparison)] = comparison
        else:
            named[_by_sides(comparison)] = comparison
    return named


def _by_contrast(comparison: Comparison) -> str:
    contrast = comparison.contrast
    return contrast.name if contrast.kind == "only" else str(contrast)


def _by_sides(comparison: Comparison) -> str:
    return f"{comparison.baseline} -> {comparison.candidate}"


def _of(name: str, words: str) -> str:
    return f"{name}: {words}" if name else words


def _section(named: Named, anchor: str, extras: Extras, public: bool) -> Iterator[Block]:
    """The alerts, the mitigations that differ, whatever else did, the costs, and then the cautions."""
    sides = {side.name: side for comparison in named.values() for side in comparison.sides}
    if "" in named:
        yield Heading(remarks.title(named[""]), anchor)
    else:
        yield Heading(f"Costs between {len(sides)} conditions", anchor)
    yield from _alerts(list(named.values()))
    yield facts((name, remarks.side(side)) for name, side in sides.items())
    for name, comparison in named.items():
        if name:
            yield _subheading(name, comparison)
        yield from _differences(comparison)
    yield from costs.tables(named, extras, f"{anchor}-benchmarks")
    yield from _details(named)
    yield from _memory(named)
    for name, comparison in named.items():
        yield paragraph(_of(name, remarks.tally(comparison)), "strong")
    notes = merged({name: remarks.notes(comparison, public) for name, comparison in named.items()})
    notes.append(remarks.legend(list(named.values())))
    yield Items([*_asterisk(named), *([Span(sentence)] for sentence in notes)], "cautions")
    live = any(comparison.live for comparison in named.values())
    yield Section(machine.conditions(list(sides.values()), live, f"{anchor}-conditions"), page_only=True)


def _alerts(comparisons: Sequence[Comparison]) -> Iterator[Paragraph]:
    for sentence in [*map(remarks.moved_control, comparisons), *remarks.failures(comparisons)]:
        if sentence:
            yield paragraph(sentence, "strong")


def _subheading(name: str, comparison: Comparison) -> Heading:
    title = remarks.title(comparison)
    if name != _by_sides(comparison):
        title += f" ({name})"
    return Heading(title, minor=True)


def _differences(comparison: Comparison) -> Iterator[Block]:
    if comparison.mitigations:
        changes = [Change(each.name, each.baseline, each.candidate) for each in comparison.mitigations]
        yield paragraph("Mitigations that differ", "strong")
        yield Changes(comparison.baseline, comparison.candidate, changes)
    else:
        yield _nothing_under("Mitigations that differ", remarks.no_mitigations(comparison))
    if comparison.confounders:
        yield paragraph("Other differences", "strong")
        yield items(comparison.confounders)
    else:
        yield _nothing_under("Other differences", remarks.no_confounders(comparison))


def _nothing_under(heading: str, finding: str) -> Paragraph:
    return Paragraph([Span(f"{heading}:"), Span(finding, style="finding")], "strong")


def _details(named: Named) -> Iterator[Block]:
    writers = {
        "What moved, in the median trial": remarks.movements,
        "Cost by size": remarks.thresholds,
        "Cost by node count": remarks.growths,
    }
    for heading, write in writers.items():
        sentences = [_of(name, sentence) for name, comparison in named.items() for sentence in write(comparison)]
        if sentences:
            yield Heading(heading, minor=True)
            yield items(sentences)


def _memory(named: Named) -> Iterator[Block]:
    footprints = [
        (_of(name, wording.benchmark_name(row.benchmark, row.stand_in)), [row.baseline, row.candidate])
        for name, comparison in named.items()
        for row in comparison.memory
    ]
    yield from memory_table(footprints)


def _asterisk(named: Named) -> Iterator[list[Span]]:
    if any(row.provisional for comparison in named.values() for row in comparison.rows):
        on_a_page = "Some verdicts are provisional."
        yield [Span(on_a_page, term="provisional", brief="An asterisk marks a provisional verdict.")]


def merged(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each comparison's notes, said once. A note that doesn't hold for every comparison says for which it does."""
    holders: dict[str, list[str]] = {}
    for name, sentences in notes.items():
        for sentence in dict.fromkeys(sentences):
            holders.setdefault(sentence, []).append(name)
    return [
        sentence if len(names) == len(notes) else _of(", ".join(names), sentence) for sentence, names in holders.items()
    ]
