"""The one model of a document. The terminal, Markdown and Hugo's layouts each render these blocks.

Every string in a block is laid out as text, and never as markup.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from mitpack.render.chart import Chart
from mitpack.render.plot import Marks, Scale


class Span(Struct, frozen=True, omit_defaults=True):
    """A piece of a sentence or of a cell. A space stands between two spans."""

    text: str
    href: str | None = None
    """An address from the top of the site, or a whole address."""
    style: str | None = None
    """Classes of style.css."""
    term: str | None = None
    """A word that `Verdicts` explains. On a page, the span links to its meaning."""
    brief: str | None = None
    """What the terminal and Markdown show instead of the text, with no space before it."""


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


class Change(Struct, frozen=True):
    name: str
    before: str
    after: str


class Changes(Struct, frozen=True, tag="changes"):
    """Texts that differ between two sides. They are a table on a page, and lines with arrows elsewhere."""

    before: str
    after: str
    changes: Sequence[Change]


class Column(Struct, frozen=True, omit_defaults=True):
    name: str
    numeric: bool = False
    page_only: bool = False
    """The terminal and Markdown have no room for it."""


class Cell(Struct, frozen=True, omit_defaults=True):
    spans: Sequence[Span]
    key: str | None = None
    """The number to sort by."""
    folded: str | None = None
    """Lines of text that a page shows when the cell is opened."""


class Line(Struct, frozen=True, omit_defaults=True):
    cells: Sequence[Cell]
    style: str | None = None
    plot: Marks | None = None
    id: str | None = None
    under: bool = False
    """It is a part of the line above, and stays below that when the table is sorted."""
    words: str | None = None
    """Further names that the filter finds it by."""
    workload_class: str | None = None
    """The title of its class, which the filter offers in a menu."""
    patterns: Sequence[str] = ()
    """The filter finds it by these too, as the finder does a `Choice`."""


class Table(Struct, frozen=True, tag="table", omit_defaults=True):
    label: str
    columns: Sequence[Column]
    lines: Sequence[Line]
    scale: Scale | None = None
    style: str | None = None


class Command(Struct, frozen=True, tag="command"):
    """Lines to paste. They are never wrapped."""

    text: str


class Tile(Struct, frozen=True, omit_defaults=True):
    label: str
    figure: str
    below: Sequence[Span] = ()
    href: str | None = None
    style: str | None = None


class Tiles(Struct, frozen=True, tag="tiles"):
    """A few figures in large type."""

    tiles: Sequence[Tile]


class Choice(Struct, frozen=True):
    name: str
    href: str
    about: str = ""
    words: str = ""
    """Further names that it is found by."""
    patterns: Sequence[str] = ()
    """Regular expressions in JavaScript's syntax, which are searched for in the plain words that were typed."""
    guesses: Sequence[str] = ()
    """The same for incomplete names. The finder then offers the choice, and asks."""


class Finder(Struct, frozen=True, tag="finder"):
    """A search box that leads to one of several pages. Without JavaScript, it is a list of them."""

    label: str
    example: str
    choices: Sequence[Choice]


class Option(Struct, frozen=True):
    key: str
    """What stands for it in the page's address."""
    name: str
    href: str


class LineGroup(Struct, frozen=True):
    title: str
    lines: Sequence[Line]
    """Each has its name, and then a cell for each option. One of the style `optional` is shown only where it tells."""


class SideBySide(Struct, frozen=True, tag="side-by-side"):
    """A table with a column for each option that the reader picks. Without JavaScript, it has them all."""

    label: str
    options: Sequence[Option]
    at_first: Sequence[str]
    """The keys that are picked where the address has none."""
    groups: Sequence[LineGroup]


class Charts(Struct, frozen=True, tag="charts"):
    charts: Sequence[Chart]


class Prose(Struct, frozen=True, tag="prose"):
    name: str
    """Of one of the project's own files in site/assets/text, which alone are read as Markdown."""


class Verdicts(Struct, frozen=True, tag="verdicts"):
    """What each verdict means."""


class Meanings(Struct, frozen=True, tag="meanings"):
    """Terms, each with what it means. `glossary` adds them to a page."""

    pairs: Sequence[tuple[str, str]]


class Fold(Struct, frozen=True, tag="fold"):
    """Details that a page shows on request."""

    summary: str
    blocks: Sequence["Block"]


class Section(Struct, frozen=True, tag="section", omit_defaults=True):
    blocks: Sequence["Block"]
    id: str | None = None
    style: str | None = None
    page_only: bool = False
    detail: bool = False
    """The terminal shows it only with --verbose."""


TextBlock = Heading | Paragraph | Items | Facts | Changes | Table | Command
"""What the terminal and Markdown show too."""
Block = TextBlock | Tiles | Finder | SideBySide | Charts | Prose | Verdicts | Meanings | Fold | Section


def cell(text: str, href: str | None = None, *, key: float | None = None, below: str = "") -> Cell:
    spans = [Span(text, href)]
    if below:
        spans.append(aside(below))
    return Cell(spans, None if key is None else f"{key:.6g}")


def aside(text: str) -> Span:
    """Small print on a line of its own, which only a page has room for."""
    return Span(text, style="small", brief="")


def paragraph(text: str, style: str | None = None) -> Paragraph:
    return Paragraph([Span(text)], style)


def note(text: str) -> Paragraph:
    return paragraph(text, "notes")


def items(texts: Iterable[str], style: str | None = None) -> Items:
    return Items([[Span(text)] for text in texts], style)


def facts(pairs: Iterable[tuple[str, str | None]]) -> Facts:
    """A fact that has no value is left out."""
    return Facts([(name, [Span(value)]) for name, value in pairs if value])


def table(label: str, header: Sequence[str], rows: Iterable[Sequence[str]], numeric: Sequence[int] = ()) -> Table:
    """A table of plain texts. `numeric` numbers the columns that hold figures."""
    columns = [Column(name, index in numeric) for index, name in enumerate(header)]
    return Table(label, columns, [Line([cell(text) for text in row]) for row in rows])


def details(*blocks: Block) -> Section:
    return Section(blocks, detail=True)


def plain(spans: Iterable[Span]) -> str:
    """The spans as the terminal and Markdown show them."""
    text = ""
    for span in spans:
        if span.brief is not None:
            text += span.brief
        elif text:
            text += f" {span.text}"
        else:
            text = span.text
    return text


def visible(text: str) -> str:
    """The text with its control characters spelled out, so that it can't steer a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def text_blocks(blocks: Iterable[Block], verbose: bool = True) -> Iterator[TextBlock]:
    """The blocks without their sections, and without what only a page can show."""
    for block in blocks:
        if isinstance(block, Section):
            if not block.page_only and (verbose or not block.detail):
                yield from text_blocks(block.blocks, verbose)
        elif isinstance(block, Table):
            yield _narrowed(block)
        elif isinstance(block, TextBlock):
            yield block


def _narrowed(table: Table) -> Table:
    kept = [index for index, column in enumerate(table.columns) if not column.page_only]
    lines = [Line([line.cells[index] for index in kept]) for line in table.lines]
    return Table(table.label, [table.columns[index] for index in kept], lines)


class Page(Struct, frozen=True):
    path: str
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""


class Frame(Struct, frozen=True):
    """What surrounds every page."""

    menu: Sequence[Span]
    footer: Sequence[Span]
    method_page: str = "method/index.html"
    """The page that says what the verdicts mean. It is empty where each page says that itself."""
    style_sheet: str = ""
    """The address of a copy of style.css. It is empty where each page must stand alone."""
