"""What the project's own terms mean. A page explains each beside the first block that uses it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from mitpack import pack
from mitpack.render.document import (
    Block,
    Changes,
    Facts,
    Fold,
    Heading,
    Items,
    Meanings,
    Page,
    Paragraph,
    Section,
    SideBySide,
    Span,
    Table,
    Tiles,
)


class Term(Struct, frozen=True):
    name: str
    signs: tuple[str, ...]
    """A block uses the term if its text has one of these."""
    meaning: str


def _mark_sign(mark: str) -> str:
    """A mark or a state is an ordinary word, which counts as a term only where it is shown as one."""
    return f"mark: {mark}\n"


def _state(name: str, meaning: str) -> Term:
    return Term(f"State {name}", (f"state {name};", f"State\n{name}\n"), meaning)


_CONTRASTS = (
    Term("Contrast", ("Contrast\n",), "What was switched between the two sides of a comparison."),
    Term(
        "All mitigations",
        ("All mitigations",),
        "The kernel's full protection, with updated microcode, against a boot with all of it switched off.",
    ),
    Term(
        "The kernel's mitigations, without microcode",
        ("The kernel's mitigations, without microcode",),
        "The protection that the kernel can give on old microcode, against a boot with all of it switched off.",
    ),
    Term("Microcode", ("\nMicrocode\n",), "The CPU's own firmware. As a cost, it is a newer version against an older."),
    Term(
        "The site's own, partial protection",
        ("The site's own, partial protection", "site-default"),
        "A centre's usual boot, which leaves some flaws open, against a boot with all protection switched off.",
    ),
    Term("The site's own proposal", ("The site's own proposal",), "Boot flags that a centre chose for itself."),
    Term("A kernel update", ("A kernel update",), "A newer kernel against an older, with all else that it changes."),
    Term(
        "Only one mitigation",
        ("\nOnly ",),
        "The named mitigation on against off, while the others stay as they are.",
    ),
    Term(
        "Attack vectors",
        ("Attack vectors", "vectors:"),
        "Full protection against a boot that gives up the named kinds of attack. For example, no_user_kernel no "
        "longer guards the kernel against users' programs.",
    ),
    Term(
        "Switched live",
        ("switched live", "Live switch"),
        "One mitigation was switched for single processes, with no reboot. All the others stayed as they were.",
    ),
)
_STATES = (
    _state("full", "Every mitigation that the CPU needs is on."),
    _state("partial", "Some mitigations are on, and at least one flaw is left open."),
    _state("kernel-only", "The kernel's mitigations are on, but the microcode that some of them need is missing."),
    _state("unprotected", "Every mitigation that can be switched off is off."),
    _state("unknown", "Nothing recorded which mitigations were on."),
)
_WORDS = (
    Term(
        "SSBD",
        ("SSBD", "ssbd"),
        "Speculative Store Bypass Disable, the mitigation of Spectre variant 4. By default, only a process that asks "
        "for it has it on.",
    ),
    Term("STIBP", ("STIBP",), "A Spectre v2 mitigation that keeps the threads of a core from steering each other."),
    Term("IBPB", ("IBPB",), "A Spectre v2 mitigation that clears the CPU's branch predictions between programs."),
    Term(
        "SMT",
        ("SMT",),
        "Simultaneous multithreading, or hyper-threading: two threads on one core. Some flaws are closed only with it "
        "off.",
    ),
    Term(
        "The control",
        ("kernel/control", "control loop"),
        "The benchmark kernel/control, a loop that no mitigation touches. If it moves, the machine's own speed did.",
    ),
    Term(
        "Stand-in",
        ("stand-in",),
        "Another program with the same kind of work as one that can't be shipped. It doesn't give that one's score.",
    ),
    Term("Stalls", ("stalls",), "A few trials took far longer than the rest, and the cost includes them."),
)


def _marks() -> Iterator[Term]:
    """The Method page has them in a table."""
    text = (pack.SITE / "assets/text/pooling.md").read_text(encoding="utf-8")
    section = text.partition("\n## Marks\n")[2].partition("\n## ")[0]
    for mark, meaning in re.findall(r"^\| ([a-z].*?) \| (.*) \|$", section, re.MULTILINE):
        yield Term(f'The mark "{mark}"', (_mark_sign(mark),), f"{meaning}.")


@cache
def terms() -> tuple[Term, ...]:
    return (*_CONTRASTS, *_STATES, *_WORDS, *_marks())


def _spans(block: Block) -> Iterable[Span]:
    match block:
        case Heading():
            return [Span(block.text)]
        case Paragraph():
            return block.spans
        case Items():
            return (span for item in block.items for span in item)
        case Facts():
            return (span for name, spans in block.pairs for span in (Span(name), *spans))
        case Changes():
            return (Span(text) for each in block.changes for text in (each.name, each.before, each.after))
        case Tiles():
            return (span for tile in block.tiles for span in (Span(tile.label), *tile.below))
        case Table():
            headings = [Span(column.name) for column in block.columns]
            return headings + [span for line in block.lines for cell in line.cells for span in cell.spans]
        case SideBySide():
            lines = [line for group in block.groups for line in group.lines]
            return (span for line in lines for cell in line.cells for span in cell.spans)
        case Section() | Fold():
            return (span for inner in block.blocks for span in _spans(inner))
    return ()


def _first_used(spans: Iterable[Span], unexplained: list[Term]) -> list[Meanings]:
    """The meanings of the terms that these spans are the first to use. They are taken off `unexplained`."""
    text = "\n" + "".join(_mark_sign(span.text) if span.style == "mark" else f"{span.text}\n" for span in spans)
    used = [term for term in unexplained if any(sign in text for sign in term.signs)]
    for term in used:
        unexplained.remove(term)
    return [Meanings([(term.name, term.meaning) for term in used])] if used else []


def _explained(blocks: Sequence[Block], unexplained: list[Term]) -> Iterator[Block]:
    """The meanings follow their block, but stand above a table, whose end may be far away."""
    for block in blocks:
        if isinstance(block, Fold):
            # It may never be opened, so what it explains is explained again further on.
            yield replace(block, blocks=list(_explained(block.blocks, list(unexplained))))
        elif isinstance(block, Section) and any(isinstance(inner, Heading | Paragraph) for inner in block.blocks):
            yield replace(block, blocks=list(_explained(block.blocks, unexplained)))
        elif isinstance(block, Table):
            yield from _first_used(_spans(block), unexplained)
            yield block
        else:
            yield block
            yield from _first_used(_spans(block), unexplained)


def explained(page: Page) -> Page:
    return replace(page, blocks=list(_explained(page.blocks, list(terms()))))
