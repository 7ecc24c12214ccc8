"""How the site words one cost or several, and which of them stands for a class."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from msgspec import Struct

from mitpack.records.classes import WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled, Result
from mitpack.records.run import Profile
from mitpack.render import wording
from mitpack.render.document import (
    Span,
    aside,
)
from mitpack.site import names
from mitpack.site.results import Findings

K = TypeVar("K")
E = TypeVar("E", bound=Entry)
Submissions = Mapping[str, Findings]


class Work(Struct, frozen=True):
    """What a pooled figure has in common with the results behind it."""

    family: str
    contrast: Contrast
    workload_class: WorkloadClass | None
    benchmark: str | None
    nodes: int
    profile: Profile | None
    revision: int | None
    identity: str | None


def work(entry: Entry) -> Work:
    return Work(
        entry.family,
        entry.contrast,
        entry.workload_class,
        entry.benchmark,
        entry.nodes,
        entry.profile,
        entry.revision,
        entry.identity,
    )


def _is_in(pooled: Pooled, result: Result) -> bool:
    """A class's mean may be marked for one benchmark, while its others are in the pool."""
    return result.submission in pooled.submissions and (pooled.benchmark is None or not result.marks)


def in_pool(pooled: Pooled, same_work: Iterable[Entry]) -> list[Result]:
    return [entry for entry in same_work if isinstance(entry, Result) and _is_in(pooled, entry)]


def left_out(pooled: Pooled, same_work: Iterable[Entry]) -> list[Result]:
    return [entry for entry in same_work if isinstance(entry, Result) and not _is_in(pooled, entry)]


def grouped(entries: Iterable[E], key: Callable[[E], K]) -> dict[K, list[E]]:
    groups: dict[K, list[E]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def labs(entries: Iterable[Entry]) -> set[str]:
    return {entry.lab for entry in entries if isinstance(entry, Result)}


def figure(entry: Entry) -> str:
    if isinstance(entry, Result) and entry.verdict is None:
        if entry.cost_pct is not None and entry.range_pct:
            return f"{wording.reported(entry.cost_pct, None)} ({wording.reported(None, entry.range_pct)})"
        return wording.reported(entry.cost_pct, entry.range_pct)
    return f"{wording.signed(entry.cost_pct or 0)}%"


def first_number(entry: Entry) -> float | None:
    """The number with which its figure begins, and by which it is sorted."""
    if entry.cost_pct is None and isinstance(entry, Result) and entry.range_pct:
        return entry.range_pct[0]
    return entry.cost_pct


def verdict(entry: Entry) -> list[Span]:
    if entry.verdict is None:
        return [Span("as reported")]
    spans = wording.verdict_spans(entry.verdict, isinstance(entry, Result) and entry.provisional)
    return [*spans, *stalls(entry)]


def stalls(entry: Entry) -> list[Span]:
    return [Span("stalls", f"{names.METHOD}#stalls", "small")] if entry.stalling else []


def failures(entries: Iterable[Entry]) -> list[Span]:
    """What a figure for a whole class must say of the benchmarks that it lacks because they failed."""
    results = [entry for entry in entries if isinstance(entry, Result)]
    failed = {result.benchmark for result in results if result.benchmark and "failed trials" in result.marks}
    return [aside(f"failed trials in {wording.count(len(failed), 'benchmark')}")] if failed else []


def without_a_figure(entries: Sequence[Entry]) -> str:
    """What stands in place of the costs of entries that have none."""
    failed = all(isinstance(entry, Result) and "failed trials" in entry.marks for entry in entries)
    return "failed" if failed else "in words"


def pooled_from(pooled: Pooled) -> str:
    words = f"{len(pooled.labs)} labs"
    if pooled.provisional_labs:
        words += f", {pooled.provisional_labs} provisional"
    if pooled.benchmark is None:
        words += f", {wording.count(len(pooled.benchmarks), 'benchmark')}"
    return words


def replicates(result: Result) -> str:
    """How many boots, nodes or pairs stand behind a figure."""
    if result.replicates is None or result.replicate is None:
        return ""
    before, after = result.replicates
    if before != after:
        return f"{before:,} and {after:,} {result.replicate}s"
    counted = wording.count(before, result.replicate)
    return counted if result.replicate == "pair" else f"{counted} per side"


def submission_link(findings: Findings) -> list[Span]:
    return [Span(findings.lab, names.submission_file(findings.submission)), Span(findings.name, style="small")]


def best_pool(entries: Iterable[Entry]) -> Pooled | None:
    """Of a family's pooled figures for one class, the one with the most labs."""
    pools = [entry for entry in entries if isinstance(entry, Pooled) and entry.benchmark is None]
    return max(pools, key=lambda pool: (len(pool.labs), pool.profile == "standard", -pool.nodes), default=None)


def representative(results: Sequence[Result]) -> list[Result]:
    """Of one submission's results for one class: its mean where it has one, and else its benchmarks.

    A publication stands for what its authors reported, and never for a mean of that.
    """
    means = [result for result in results if result.benchmark is None]
    if "published" in results[0].marks:
        return [result for result in results if result.benchmark is not None]
    return means or list(results)


class Extent(Struct, frozen=True):
    """Several findings in a few characters."""

    text: str
    first: float | None
    """The number with which the text begins."""
    count: str


def _numbers(entry: Entry) -> list[float]:
    """Every figure that it reports: its cost, and the ends of its range."""
    numbers = [] if entry.cost_pct is None else [entry.cost_pct]
    if isinstance(entry, Result) and entry.range_pct:
        numbers += entry.range_pct
    return numbers


def _short(cost: float) -> str:
    return wording.signed(cost).removesuffix(".0")


def _count(entries: Sequence[Entry], in_words: int) -> str:
    """The top of a wide range would mislead without the central figure of that range."""
    count = wording.count(len(entries), "finding")
    if in_words:
        count += f", {in_words} only in words"
    top = max(filter(_numbers, entries), key=lambda entry: max(_numbers(entry)))
    if top.cost_pct is not None and top.cost_pct < max(_numbers(top)):
        count += f"; the highest is the top of a range around {_short(top.cost_pct)}%"
    return count


def extent(entries: Sequence[Entry]) -> Extent:
    """Authors often give numbers only for the worst cases, so beside findings in words the lowest would mislead."""
    costs = [cost for entry in entries for cost in _numbers(entry)]
    in_words = sum(not _numbers(entry) for entry in entries)
    if not costs:
        return Extent(without_a_figure(entries), None, wording.count(len(entries), "finding"))
    count = _count(entries, in_words)
    lowest, highest = _short(min(costs)), _short(max(costs))
    if in_words:
        return Extent(f"up to {highest}%", max(costs), count)
    if lowest == highest:
        return Extent(f"{lowest}%", min(costs), count)
    return Extent(f"{lowest} to {highest}%", min(costs), count)


def percent(cost: float) -> str:
    """For an axis."""
    return f"{cost:+.3g}%" if cost else "0"
