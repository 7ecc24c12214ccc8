"""Tables of costs with a forest plot."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare.compare import DEFAULT_METHOD
from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled, Result
from mitpack.render import plot, wording
from mitpack.render.document import (
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Paragraph,
    Span,
    Table,
    aside,
    cell,
    note,
)
from mitpack.site import names
from mitpack.site.costs import (
    Submissions,
    figure,
    first_number,
    grouped,
    left_out,
    pooled_from,
    replicates,
    submission_link,
    verdict,
    work,
)
from mitpack.site.names import family_title

Naming = Callable[[Entry], Span]

LEGEND = note(
    "A cost is percent more time for the same work. In the plot, the dot is the cost, the bar is its 95% interval, and "
    "the shaded band is the 2% within which a cost is no change. A dashed bar is a published range. The "
    "axis is linear near zero and logarithmic beyond. Three or more labs are pooled, and marked results never are. "
    "A pooled figure links to its labs."
)


def by_class(entry: Entry) -> Span:
    return Span(names.class_title(entry.workload_class))


def by_benchmark(entry: Entry) -> Span:
    return Span(entry.benchmark or "", names.benchmark_page(entry.benchmark or ""))


def by_family(entry: Entry) -> Span:
    return Span(family_title(entry.family), names.family_page(entry.family))


def _origin(group: Sequence[Entry], submissions: Submissions) -> Cell:
    """Of the group's first entry."""
    entry, *others = group
    if isinstance(entry, Result):
        lab, name = submission_link(submissions[entry.submission])
        return Cell([lab, *names.marked(entry.marks), name])
    assert isinstance(entry, Pooled)
    spans = [Span("Pooled", names.pool_page(entry)), aside(pooled_from(entry))]
    if outside := left_out(entry, others):
        spans.append(aside(f"{wording.count(len(outside), 'more result')}, not pooled"))
    if any("failed trials" in result.marks for result in others if isinstance(result, Result)):
        spans.append(aside("some trials failed"))
    return Cell(spans)


def _line(entry: Entry, name: Span, details: str, origin: Cell, axis: plot.Axis) -> Line:
    low, high = entry.low_pct, entry.high_pct
    interval = wording.interval(entry) if entry.verdict else ""
    styles: list[str] = [entry.verdict or "reported"]
    judgement = verdict(entry)
    evidence = ""
    if isinstance(entry, Result):
        low, high = entry.range_pct or (low, high)
        evidence = replicates(entry)
        if entry.marks:
            styles.append("marked")
        if entry.words:
            judgement = [Span(entry.words)]
    else:
        styles.append("pooled")
    cells = [
        cell(name.text, name.href, below=details),
        origin,
        cell(figure(entry), key=first_number(entry)),
        cell(interval, key=entry.low_pct, below=evidence),
        Cell(judgement),
    ]
    label = ", ".join(filter(None, [figure(entry), interval])) or "no figure"
    marks = plot.marks(axis, label, entry.cost_pct, low, high)
    return Line(cells, " ".join(styles), marks, workload_class=names.class_title(entry.workload_class))


def _groups(entries: Sequence[Entry], naming: Naming, submissions: Submissions) -> list[list[Entry]]:
    """Equal work stands together, with the pooled figure first and then the latest. Names keep their order."""

    def weight(entry: Entry) -> tuple[int, str]:
        if isinstance(entry, Result):
            return (0 if entry.marks else 1), submissions[entry.submission].date
        return 2, ""

    groups = []
    for named in grouped(entries, naming).values():
        same_work = grouped(sorted(named, key=weight, reverse=True), work).values()
        groups += sorted(same_work, key=lambda group: (group[0].nodes, group[0].profile == "quick"))
    return groups


def _shortened(groups: list[list[Entry]], most: int) -> list[list[Entry]]:
    """Every group keeps as many of its first lines as there is room for. If groups must go, each class keeps one."""
    if len(groups) > most:
        seen: Counter[str | None] = Counter()
        ranks = []
        for group in groups:
            ranks.append(seen[group[0].workload_class])
            seen[group[0].workload_class] += 1
        pooled_first = sorted(
            range(len(groups)), key=lambda index: (ranks[index] > 0, isinstance(groups[index][0], Result), ranks[index])
        )
        return [groups[index][:1] for index in sorted(pooled_first[:most])]
    depth = max(map(len, groups))
    while sum(min(len(group), depth) for group in groups) > most:
        depth -= 1
    return [group[:depth] for group in groups]


class Forest(Struct, frozen=True, kw_only=True):
    """One table of costs."""

    label: str
    heading: str
    """Of the first column."""
    naming: Naming
    most_lines: int
    anchored: frozenset[str | None] = frozenset()
    """The classes whose first line the front page links to."""

    def blocks(self, entries: Sequence[Entry], submissions: Submissions) -> Iterator[Block]:
        whole = _groups(entries, self.naming, submissions)
        pools: dict[Entry, list[Entry]] = {group[0]: group for group in whole if isinstance(group[0], Pooled)}
        # A pooled figure stands for its whole group, which has a page of its own.
        due = [group[:1] if isinstance(group[0], Pooled) else group for group in whole]
        groups = _shortened(due, self.most_lines)
        shown = [entry for group in groups for entry in group]
        costs = [cost for entry in shown for cost in (entry.cost_pct, entry.low_pct, entry.high_pct)]
        ranges = [bound for entry in shown if isinstance(entry, Result) for bound in entry.range_pct or ()]
        axis = plot.axis_for([*costs, *ranges], DEFAULT_METHOD.margin_pct)
        columns = [
            Column(self.heading),
            Column("Lab"),
            Column("Cost", numeric=True),
            Column("Interval", numeric=True),
            Column("Verdict"),
        ]
        lines = list(self._lines(groups, pools, axis, submissions))
        yield Table(self.label, columns, lines, plot.scale(axis, DEFAULT_METHOD.margin_pct), "forest")
        if len(shown) < (count := sum(map(len, due))):
            words = f"This table has the pooled and the latest figures: {len(shown):,} of {count:,}."
            yield Paragraph([Span(words), Span("Download them all.", names.DOWNLOADS)], "notes")

    def _lines(
        self, groups: list[list[Entry]], pools: Mapping[Entry, list[Entry]], axis: plot.Axis, submissions: Submissions
    ) -> Iterator[Line]:
        identities: dict[Span, set[str]] = {}
        for first, *_ in groups:
            if first.identity:
                identities.setdefault(self.naming(first), set()).add(first.identity)
        to_anchor = set(self.anchored)
        for group in groups:
            name = self.naming(group[0])
            for entry in group:
                details = [names.details(entry)]
                if entry.identity and len(identities[name]) > 1:
                    details.append(f"software {entry.identity.removeprefix('sha256:')[:6]}")
                origin = _origin(pools.get(entry, [entry]), submissions)
                line = _line(entry, name, ", ".join(filter(None, details)), origin, axis)
                if self.naming is by_family:
                    line = names.of_family(line, entry.family)
                if entry.workload_class in to_anchor:
                    to_anchor.remove(entry.workload_class)
                    line = replace(line, id=names.class_anchor(entry.contrast, entry.workload_class))
                yield line


def by_contrast(
    entries: Sequence[Entry], body: Callable[[Contrast, list[Entry], int], Iterable[Block]], most_lines: int
) -> Iterator[Block]:
    """A section for each contrast. `body` is told how many lines it may use. What one leaves goes to the others."""
    contrasts = grouped(entries, lambda entry: entry.contrast)
    order = names.in_order(contrasts)
    shares = {}
    left = most_lines
    for done, contrast in enumerate(sorted(order, key=lambda contrast: len(contrasts[contrast]))):
        shares[contrast] = left // (len(order) - done)
        left -= min(shares[contrast], len(contrasts[contrast]))
    for contrast in order:
        yield Heading(names.contrast_name(contrast), names.anchor(contrast))
        yield from body(contrast, contrasts[contrast], shares[contrast])
    yield LEGEND
