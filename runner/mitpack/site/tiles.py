"""The few large figures with which the front page and a family's page open."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mitpack.records.contrast import Contrast
from mitpack.records.results import Entry, Pooled, Result
from mitpack.render import wording
from mitpack.render.document import (
    Block,
    Span,
    Tile,
    Tiles,
    aside,
    note,
)
from mitpack.site import names
from mitpack.site.costs import (
    Submissions,
    best_pool,
    extent,
    failures,
    figure,
    grouped,
    pooled_from,
    representative,
    verdict,
)
from mitpack.site.names import family_title
from mitpack.site.results import distinct, first_to_last

_CONTRAST = Contrast("all")


def _pooled_tile(label: str, pools: Sequence[Pooled], href: str | None) -> Tile:
    if len(pools) > 1:
        return Tile(label, extent(pools).text, [aside(f"pooled, on each of {len(pools)} CPU families")], href)
    (pool,) = pools
    below = [
        Span(wording.interval(pool)),
        *verdict(pool),
        Span(f"pooled from {pooled_from(pool)}", names.pool_page(pool), "small"),
    ]
    if href is None:
        below.append(aside(f"on {family_title(pool.family)}"))
    return Tile(label, figure(pool), below, href, pool.verdict)


def _unpooled_tile(label: str, results: Sequence[Result], href: str | None, submissions: Submissions) -> Tile | None:
    """Publications and the pack's results never share a figure. The pack's on bare metal come first."""
    by_submission = grouped(results, lambda result: (result.submission, result.family))
    chosen = [result for group in by_submission.values() for result in representative(group)]
    shown = [result for result in chosen if not result.marks]
    shown = shown or [result for result in chosen if "published" in result.marks]
    found = extent(shown)
    if found.first is None:
        return None
    if len(shown) == 1 and shown[0].verdict:
        below = [Span(wording.interval(shown[0])), *verdict(shown[0])]
    else:
        below = [Span(found.count)]
    years = distinct(submissions[result.submission].date[:4] for result in shown)
    origin = ["published elsewhere" if shown[0].marks else "not pooled", first_to_last(years)]
    below.append(aside(", ".join(filter(None, origin))))
    return Tile(label, found.text, below, href)


def _tiles(entries: Sequence[Entry], family: str | None, submissions: Submissions) -> Iterator[Tile]:
    of_contrast = [entry for entry in entries if entry.contrast == _CONTRAST]
    classes = grouped(of_contrast, lambda entry: entry.workload_class)
    for workload_class in filter(classes.__contains__, names.CLASS_ORDER):
        label = names.class_title(workload_class)
        href = family and f"{names.family_page(family)}#{names.class_anchor(_CONTRAST, workload_class)}"
        families = grouped(classes[workload_class], lambda entry: entry.family)
        pools = list(filter(None, map(best_pool, families.values())))
        results = [entry for entry in classes[workload_class] if isinstance(entry, Result)]
        tile = _pooled_tile(label, pools, href) if pools else _unpooled_tile(label, results, href, submissions)
        if tile:
            yield replace(tile, below=[*tile.below, *failures(results)])


def overview(entries: Sequence[Entry], submissions: Submissions, family: str | None = None) -> Iterator[Block]:
    """The few large figures with which the front page, or a family's page, opens."""
    if tiles := list(_tiles(entries, family, submissions)):
        yield Tiles(tiles)
        yield note(
            "This is how much more time the same work takes with all mitigations on. A publication measured the "
            "mitigations of its year. A range goes from the lowest figure reported to the highest, and is not an "
            "interval."
        )
