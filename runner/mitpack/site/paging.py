"""Keep every page small enough for a phone, however many labs submit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from msgspec.structs import replace

from mitpack.records.encoding import to_json
from mitpack.render.document import Block, Items, Line, Page, Span, Table

T = TypeVar("T")
_MOST_BYTES = 200_000
"""Of a page's data. Its HTML is up to twice as large."""


def _chunks(items: Iterable[T]) -> list[list[T]]:
    chunks: list[list[T]] = [[]]
    used = 0
    for item in items:
        size = len(to_json(item))
        if chunks[-1] and used + size > _MOST_BYTES:
            chunks.append([])
            used = 0
        chunks[-1].append(item)
        used += size
    return chunks


def paged(
    path: str, title: str, items: Iterable[T], lay_out: Callable[[list[T], int], Sequence[Block]]
) -> Iterator[Page]:
    """One page, or several that link to each other. `lay_out` gets a page's items and its number, from 1."""
    chunks = _chunks(items)
    folder = path.rpartition("/")[0]
    paths = [path, *(f"{folder}/page-{number}.html" for number in range(2, len(chunks) + 1))]
    for number, chunk in enumerate(chunks, 1):
        blocks = list(lay_out(chunk, number))
        if len(chunks) > 1:
            links = []
            for other, address in enumerate(paths, 1):
                links.append([Span(f"Page {other}", address, "chosen" if other == number else None)])
            blocks.insert(0, Items(links, "choices"))
        yield Page(paths[number - 1], title, blocks)


def paged_table(path: str, title: str, table: Table, above: Sequence[Block] = ()) -> Iterator[Page]:
    def lay_out(lines: list[Line], _: int) -> list[Block]:
        return [*above, replace(table, lines=lines)]

    return paged(path, title, table.lines, lay_out)
