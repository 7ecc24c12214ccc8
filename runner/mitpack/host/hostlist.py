"""Lists of nodes as Slurm spells them, such as cn[001-004,7],login."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice, product

from mitpack.errors import InputError

MOST_NODES = 20_000
_RANGE = r"\d{1,9}(?:-\d{1,9})?"
_ITEM = re.compile(rf"[A-Za-z0-9][\w.-]*+(?:\[{_RANGE}(?:,{_RANGE})*+\][\w.-]*+){{0,4}}", re.A)


def _numbers(spelt: str) -> Iterator[str]:
    for each in spelt.split(","):
        low, _, high = each.partition("-")
        if int(high or low) < int(low):
            raise InputError(f"--nodelist: the range {each} goes backwards. Give its lower end first.")
        yield from (str(number).zfill(len(low)) for number in range(int(low), int(high or low) + 1))


def _names(text: str) -> Iterator[str]:
    if _ITEM.sub("", text).strip(", \t\r\n") or not _ITEM.search(text):
        raise InputError(f"--nodelist {text!r}: this is no list of nodes. Write it as in 'cn[001-004],cn007'.")
    for item in _ITEM.findall(text):
        parts = re.split(r"[][]", item)
        choices = (islice(_numbers(part), MOST_NODES + 1) if index % 2 else [part] for index, part in enumerate(parts))
        yield from map("".join, product(*choices))


def expand(text: str) -> list[str]:
    names = list(islice(_names(text), MOST_NODES + 1))
    if len(names) > MOST_NODES:
        raise InputError(f"--nodelist: over the limit of {MOST_NODES:,} nodes. Split the fleet.")
    return list(dict.fromkeys(names))


def ranges(numbers: Iterable[int], width: int = 0) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ",".join("-".join(str(n).zfill(width) for n in dict.fromkeys([run[0], run[-1]])) for run in runs)


def abridged(names: Iterable[str]) -> str:
    series: dict[tuple[str, int], list[int]] = {}
    for name in dict.fromkeys(names):
        found = re.fullmatch(r"(.*\D)([0-9]{1,9})", name)
        series.setdefault((found[1], len(found[2])) if found else (name, 0), []).append(int(found[2]) if found else 0)
    items = []
    for (prefix, width), numbers in series.items():
        spelt = ranges(numbers, width) if width else ""
        items.append(prefix + (spelt if len(numbers) == 1 else f"[{spelt}]"))
    return ",".join(items)
