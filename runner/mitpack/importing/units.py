"""Units as people write them: what converts into what, and which way is better."""

import re
from functools import lru_cache

from msgspec import Struct

from mitpack.records.run import Better

_TIME = "s"
_SECONDS = {
    name: seconds
    for names, seconds in {
        "ps picosecond": 1e-12,
        "ns nsec nanosecond": 1e-9,
        "us μs usec μsec microsecond": 1e-6,
        "ms msec millisecond": 1e-3,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": 86400,
    }.items()
    for name in names.split()
}
_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4, "p": 5}
_COUNTED = re.compile(r"([kmgtp]?)(i?)(b|byte|bit|flop|op|up|event|msg|message)s?")
# Rates that are written without a slash.
_RATES = {"flops": "flop", "iops": "op", "ups": "up", "bps": "b"}
_SCORES = frozenset({"hs06", "hs23", "hepscore", "hepscore23", "score"})


class Unit(Struct, frozen=True):
    kind: str
    """Units of one kind convert."""
    size: float
    better: Better | None


def _simple(text: str) -> tuple[str, float]:
    word = text.casefold()
    if seconds := _SECONDS.get(word) or (len(word) > 2 and _SECONDS.get(word.removesuffix("s"))):
        return _TIME, seconds
    if counted := _COUNTED.fullmatch(word):
        prefix, binary, thing = counted.groups()
        size = (1024 if binary else 1000) ** _POWERS[prefix]
        # Mb is megabits. In mb or MB, the case of the b says nothing.
        bits = thing == "bit" or (thing == "b" and text[0].isupper() and text.endswith("b"))
        return ("byte", size / 8) if bits else ("byte" if thing == "b" else thing, size)
    return word.removesuffix("s") if word not in _SCORES else word, 1


@lru_cache(maxsize=1024)
def read_unit(text: str) -> Unit:
    text = "".join(re.sub(r"\bper\b", "/", text, flags=re.I).split())
    if rate := re.fullmatch(rf"([kmgtp]?i?)({'|'.join(_RATES)})", text, re.I):
        thing = _RATES[rate[2].lower()]
        text = f"{rate[1]}{thing if thing != 'b' else 'bit' if rate[2][0] == 'b' else 'byte'}/s"
    top, slash, bottom = text.partition("/")
    kind, size = _simple(top)
    if not slash:
        return Unit(kind, size, "lower" if kind == _TIME else "higher" if kind in _SCORES else None)
    per, each = _simple(bottom)
    if kind == per == _TIME:
        # Simulated time: ns/day is a rate, and hours/ns is not.
        return Unit("simulated/s", size / each, "higher") if size < each else Unit("s/simulated", size / each, "lower")
    return Unit(f"{kind}/{per}", size / each, "higher" if per == _TIME else "lower" if kind == _TIME else None)
