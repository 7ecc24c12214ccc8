"""Choose the few figures that answer "what does it cost?". A microbenchmark is never taken for an application."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import Struct

from mitpack.records.classes import CLASSES, Role, WorkloadClass, role_of, with_role
from mitpack.records.comparison import Comparison, Mean, Row, with_steps
from mitpack.records.contrast import NOISE

_WHOLE_CONTRASTS = ("all", "site-default", "update")

RowOrMean = Row | Mean
_Each = TypeVar("_Each", bound=RowOrMean)


class Headline(Struct, frozen=True, kw_only=True):
    """Where a figure was measured on several targets, node counts or groups, these hold the costliest."""

    own: Row | None
    """A job of the centre's own."""
    applications: RowOrMean | None
    slower_classes: dict[str, RowOrMean]
    """By their titles, the classes of applications that are slower although the mean of them all is not."""
    storage: RowOrMean | None
    servers: RowOrMean | None
    unclassed: RowOrMean | None
    """Of benchmarks that have no class, as in a table or an imported log."""
    workloads: Sequence[Row]
    """Every benchmark but the microbenchmarks."""
    microbenchmarks: Sequence[Row]

    @property
    def subjects(self) -> dict[str, RowOrMean]:
        """The figures that there are, by what a sentence calls them."""
        figures: dict[str, RowOrMean | None] = {}
        if self.own:
            several = sum(row.own for row in self.workloads) > 1
            figures["your costliest job" if several else "your job"] = self.own
        figures["the benchmark" if isinstance(self.unclassed, Row) else "the average benchmark"] = self.unclassed
        for title, figure in self.slower_classes.items():
            figures[f"the class {title}"] = figure
        figures["application work as a whole" if self.slower_classes else "application work"] = self.applications
        figures["storage work"] = self.storage
        figures["server work"] = self.servers
        return {subject: figure for subject, figure in figures.items() if figure}

    @property
    def unmeasured(self) -> list[str]:
        """What a reader would expect a figure for. Benchmarks without a class could be either."""
        if self.unclassed:
            return []
        expected = {"other application work" if self.own else "application work": self.applications}
        expected["storage work"] = self.storage
        return [name for name, figure in expected.items() if figure is None]


def benchmarks(comparison: Comparison) -> list[Row]:
    return [row for row in comparison.rows if row.headline and not row.control]


def costliest(figures: Iterable[_Each]) -> _Each | None:
    return max(figures, key=lambda figure: figure.cost_pct, default=None)


def worst(rows: Iterable[_Each]) -> _Each | None:
    """Among many rows, the largest cost is often noise. So only a row that was found slower counts."""
    return costliest(row for row in rows if row.verdict == "slower")


def of_classes(comparison: Comparison, classes: Sequence[WorkloadClass], means: Sequence[Mean]) -> list[RowOrMean]:
    """The means of these classes. Too few benchmarks make no mean, and then their own rows stand for it."""
    if means:
        return list(means)
    return [row for row in benchmarks(comparison) if row.workload_class in classes and not row.own]


def of_class(comparison: Comparison, name: WorkloadClass) -> list[RowOrMean]:
    means = [mean for mean in comparison.means if mean.over == "class" and mean.name == name]
    return of_classes(comparison, [name], means)


def _of_role(comparison: Comparison, role: Role) -> RowOrMean | None:
    return costliest(figure for name in with_role(role) for figure in of_class(comparison, name))


def _unclassed(comparison: Comparison) -> RowOrMean | None:
    rows = benchmarks(comparison)
    if any(row.workload_class or row.own for row in rows):
        return None
    means: list[RowOrMean] = [mean for mean in comparison.means if mean.over == "all"]
    return costliest(means or rows)


def is_microbenchmark(row: Row) -> bool:
    return role_of(row.workload_class) == "microbenchmark" and not row.own


def _slower_classes(comparison: Comparison, applications: RowOrMean | None) -> dict[str, RowOrMean]:
    if applications is None or applications.verdict == "slower":
        return {}
    found = {CLASSES[name].title: worst(of_class(comparison, name)) for name in with_role("application")}
    return {title: figure for title, figure in found.items() if figure}


def headline(comparison: Comparison) -> Headline:
    rows = benchmarks(comparison)
    applications = costliest(of_classes(comparison, with_role("application"), comparison.applications))
    return Headline(
        own=costliest(row for row in rows if row.own),
        applications=applications,
        slower_classes=_slower_classes(comparison, applications),
        storage=_of_role(comparison, "storage"),
        servers=_of_role(comparison, "server"),
        unclassed=_unclassed(comparison),
        workloads=[row for row in rows if not is_microbenchmark(row)],
        microbenchmarks=[row for row in rows if is_microbenchmark(row)],
    )


def peers(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The comparisons that the answer is chosen from. Live runs count only where there are no boots."""
    everything = with_steps(comparisons)
    boots = [comparison for comparison in everything if not comparison.live]
    switched = [comparison for comparison in everything if comparison.contrast != NOISE]
    return boots or switched or everything


def leading(comparisons: Sequence[Comparison]) -> Comparison:
    """The comparison that the answer is about: that of all mitigations, or else the costliest.

    It is never a step between two other conditions, since the answer follows the baseline.
    """
    steps = {(step.baseline, step.candidate) for comparison in comparisons for step in comparison.steps}
    candidates = [each for each in peers(comparisons) if (each.baseline, each.candidate) not in steps]
    whole = [comparison for comparison in candidates if is_whole(comparison)]
    return max(whole or candidates, key=weight)


def is_whole(comparison: Comparison) -> bool:
    return comparison.contrast.kind in _WHOLE_CONTRASTS


def missing_step(comparison: Comparison, everything: Sequence[Comparison]) -> Comparison | None:
    """Where a comparison is of all the protection but one part, the comparison of that part."""
    if comparison.contrast.kind != "other" or comparison.sides[0].state != "unprotected":
        return None
    protected = {each.candidate for each in everything if is_whole(each) and each.baseline == comparison.baseline}
    for step in everything:
        leads_there = step.baseline == comparison.candidate and step.candidate in protected
        if leads_there and step.contrast.kind in ("only", "vectors"):
            return step
    return None


def deciding_figures(comparison: Comparison) -> Sequence[RowOrMean]:
    """Microbenchmarks count only where nothing else was measured."""
    found = headline(comparison)
    return list(found.subjects.values()) or found.workloads or found.microbenchmarks


def weight(comparison: Comparison) -> float:
    """What comparisons are ranked by: the largest of the costs that an answer would give."""
    # Against a protected baseline, the costliest protection is the one whose removal gains most.
    sign = -1 if comparison.removes_protection else 1
    return max((sign * figure.cost_pct for figure in deciding_figures(comparison)), default=0)
