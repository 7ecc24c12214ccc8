"""Comparisons as GitHub-flavoured Markdown. Whatever a user or a benchmark wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from mitpack.publishing import outline
from mitpack.publishing.layout import text
from mitpack.records.comparison import Comparison

# What could start markup or a link. An interval's bracket and an underscore within a word can't, and stay readable.
_MARKUP = re.compile(r"[\\`*<|~&$#@]|\[(?![+-]\d)|(?<=\])[(:]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_BLOCK_START = re.compile(r"^(\d*)([>+=.)-])(?!\d)")


def _escaped(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text(words).plain.split()))


def _bullet(words: str) -> str:
    return "- " + _BLOCK_START.sub(r"\1\\\2", _escaped(words))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _lines(block: outline.Block) -> Iterator[str]:
    match block:
        case outline.Heading():
            yield f"{'##' if block.top else '###'} {_escaped(block.words)}"
        case outline.Pairs():
            yield from (_bullet(f"{key}: {words}") for key, words in block.items)
        case outline.Bullets():
            yield from map(_bullet, block.items)
        case outline.Table():
            yield _line(block.header)
            yield _line("--:" if index in block.right else "---" for index in range(len(block.header)))
            yield from (_line(map(_escaped, row)) for row in block.rows)


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    return from_blocks(block for section in outline.outline(comparisons) for block in section)


def from_blocks(document: Iterable[outline.Block]) -> str:
    paragraphs = []
    for kind, blocks in groupby(document, key=type):
        parts = ["\n".join(_lines(block)) for block in blocks]
        paragraphs += ["\n".join(parts)] if kind is outline.Pairs else parts
    return "\n\n".join(paragraphs) + "\n"
