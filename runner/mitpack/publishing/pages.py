"""A web page as the Hugo layouts take it. Every string in it is laid out as text."""

from collections.abc import Sequence

from msgspec import Struct

from mitpack.publishing.chart import Chart
from mitpack.publishing.plot import Marks, Scale
from mitpack.publishing.view import ComparisonView


class Span(Struct, frozen=True, omit_defaults=True):
    text: str
    href: str | None = None
    """From the top of the site."""
    style: str | None = None
    """A class of style.css."""


class Heading(Struct, frozen=True, tag="heading", omit_defaults=True):
    text: str
    id: str | None = None
    minor: bool = False


class Paragraph(Struct, frozen=True, tag="paragraph", omit_defaults=True):
    spans: Sequence[Span]
    style: str | None = None


class Items(Struct, frozen=True, tag="items", omit_defaults=True):
    items: Sequence[Sequence[Span]]
    style: str | None = None


class Facts(Struct, frozen=True, tag="facts"):
    pairs: Sequence[tuple[str, Sequence[Span]]]


class Column(Struct, frozen=True, omit_defaults=True):
    name: str
    numeric: bool = False


class Cell(Struct, frozen=True, omit_defaults=True):
    spans: Sequence[Span]
    key: str | None = None
    """The number to sort by."""


class Line(Struct, frozen=True, omit_defaults=True):
    cells: Sequence[Cell]
    style: str | None = None
    plot: Marks | None = None


class Table(Struct, frozen=True, tag="table", omit_defaults=True):
    label: str
    columns: Sequence[Column]
    lines: Sequence[Line]
    scale: Scale | None = None
    style: str | None = None


class Charts(Struct, frozen=True, tag="charts"):
    charts: Sequence[Chart]


class Prose(Struct, frozen=True, tag="prose"):
    name: str
    """Of one of the project's own files in site/assets/text, which alone are read as Markdown."""


class Filters(Struct, frozen=True, tag="filters"):
    judged: bool
    """Whether the rows have verdicts and marks."""


Block = Heading | Paragraph | Items | Facts | Table | Charts | Prose | Filters | ComparisonView


class Page(Struct, frozen=True):
    path: str
    title: str
    blocks: Sequence[Block]


class Frame(Struct, frozen=True):
    """What surrounds every page. Without a menu, a page also gets no script."""

    menu: Sequence[Span]
    footer: Sequence[Span]


def cell(text: str, href: str | None = None, *, key: float | None = None, below: str = "") -> Cell:
    return Cell([Span(text, href), *[Span(below, style="small")] * bool(below)], None if key is None else f"{key:.6g}")


def note(text: str) -> Paragraph:
    return Paragraph([Span(text)], "notes")
