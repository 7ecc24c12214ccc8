"""Which family a CPU's name belongs to. The names are in products.toml."""

import re
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

_LETTERS = r"([a-z]\w*)?"
"""What may follow a model's number, as in 6248R or 5800X3D."""


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    line: str
    """The product line, such as "Xeon Gold". Its last word is enough to tell it."""
    number: str
    version: str = ""

    @property
    def whole(self) -> str:
        """A pattern for a name that has the line, the number and any version."""
        ending = rf"[a-z]? ?{self.version}" if self.version else _LETTERS
        return rf"\b{self._last_word} ?({self.number}){ending}\b"

    @property
    def incomplete(self) -> list[str]:
        """Patterns for a name without its line or its version, which other families may have too."""
        brand = self.line.lower().split()[0]
        ending = rf"[a-z]?( ?{self.version})?" if self.version else _LETTERS
        patterns = [rf"^((intel|amd) )?({brand} ?)?({self.number}){ending}( |$)(?!v\d)"]
        if self.version:
            # Where the version would stand, a CPU of the first generation reports a 0.
            patterns.append(rf"\b{self._last_word} ?({self.number})(?![a-z]? ?v\d| 0\b)")
        return patterns

    @property
    def _last_word(self) -> str:
        return self.line.lower().split()[-1]


class Products(Struct, frozen=True, forbid_unknown_fields=True):
    examples: tuple[str, ...] = ()
    models: tuple[Model, ...] = ()
    names: tuple[str, ...] = ()
    title: str = ""

    @property
    def patterns(self) -> list[str]:
        """To search for in a plain name."""
        return [*(model.whole for model in self.models), *(rf"\b({name})\b" for name in self.names)]

    @property
    def guesses(self) -> list[str]:
        """A plain name with one of these may be of this family."""
        return [pattern for model in self.models for pattern in model.incomplete]


@cache
def products() -> dict[str, Products]:
    """By family."""
    text = files("mitpack.host").joinpath("products.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, Products])


def plain_name(name: str) -> str:
    """Words in lower case, without those that say nothing. site/assets/finder.js does the same."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"\((r|tm)\)", " ", name.lower()))
    return " ".join(word for word in words if word not in ("cpu", "processor"))


def family_sold_as(name: str) -> str | None:
    """None unless the name is that of exactly one family."""
    plain = plain_name(name)
    found = [
        family
        for family, sold_as in products().items()
        if any(re.search(pattern, plain) for pattern in sold_as.patterns)
    ]
    return found[0] if len(found) == 1 else None
