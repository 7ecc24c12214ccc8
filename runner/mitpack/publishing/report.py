"""The report: comparisons as one web page."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from mitpack import __version__
from mitpack.errors import InputError
from mitpack.files import read_fact, write_whole, writing
from mitpack.publishing import hugo
from mitpack.publishing.pages import Frame, Items, Page, Span
from mitpack.publishing.view import comparison_views
from mitpack.records.comparison import Comparison

PAGE = "index.html"
FIGURES = "comparisons.json"
_SIGNATURE = '<meta name="generator" content="mitpack'


def as_json(comparisons: Sequence[Comparison]) -> bytes:
    return msgspec.json.format(msgspec.json.encode({"comparisons": comparisons})) + b"\n"


def write_report(comparisons: Sequence[Comparison], output: Path) -> Path:
    """Write the page and its figures into `output`, and return the page. Only an earlier report is replaced."""
    hugo.find_hugo()
    views = comparison_views(comparisons)
    contents = [Items([[Span(view.title, f"#{view.id}")] for view in views])] * (len(views) > 1)
    frame = Frame([], [Span(f"Made by mitpack {__version__}."), Span("All figures as JSON", FIGURES)])
    page = output / PAGE
    with writing(output, "Free some space or mend its permissions, or choose another folder with --output."):
        if (page.exists() or (output / FIGURES).exists()) and _SIGNATURE not in (read_fact(page) or ""):
            raise InputError(f"{output}: it holds files that are no mitpack report. Choose another --output folder.")
        output.mkdir(parents=True, exist_ok=True)
        hugo.render([Page(PAGE, "mitpack report", [*contents, *views])], frame, output)
        write_whole(output / FIGURES, as_json(comparisons))
    return page
