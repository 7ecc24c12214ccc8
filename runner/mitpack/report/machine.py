"""Where, when and in which conditions comparisons were measured."""

from collections.abc import Iterable, Iterator, Sequence

from mitpack.host.hostlist import abridged
from mitpack.host.state import status
from mitpack.records.comparison import Comparison, SideFacts
from mitpack.records.host import Observation
from mitpack.records.run import UNNAMED
from mitpack.render import wording
from mitpack.render.document import Block, Facts, Fold, Heading, Section, Span, aside, facts, paragraph
from mitpack.report.local_paths import file_names

_LONGEST_NODE_LIST = 40
_MOST_IN_A_TITLE = 2
_MOST_LISTED = 12


def sides_of(comparisons: Sequence[Comparison]) -> list[SideFacts]:
    return [side for comparison in comparisons for side in comparison.sides]


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def hosts(sides: Sequence[SideFacts]) -> str:
    """The host's name, or the size of the fleet with its names where those are short."""
    names = sorted({name for side in sides for name in side.hosts})
    if len(names) == 1:
        return names[0]
    fleet, listed = wording.count(len(names), "node"), abridged(names)
    if len(listed) > _LONGEST_NODE_LIST or UNNAMED in names:
        return fleet
    return f"{fleet} ({listed})"


def _cpu_names(sides: Sequence[SideFacts]) -> list[str]:
    return _distinct(name for side in sides for name in side.models or side.families)


def _kernel_names(sides: Sequence[SideFacts]) -> list[str]:
    return _distinct(kernel for side in sides for kernel in side.kernels)


def cpus(sides: Sequence[SideFacts]) -> str:
    return ", ".join(_cpu_names(sides))


def kernels(sides: Sequence[SideFacts]) -> str:
    return ", ".join(_kernel_names(sides))


def dates(sides: Sequence[SideFacts]) -> str:
    days = sorted({day for side in sides for day in side.dates})
    if len(days) > 1:
        return f"{days[0]} to {days[-1]}"
    return "".join(days)


def subtitle(comparisons: Sequence[Comparison]) -> str:
    sides = sides_of(comparisons)
    models, releases = _cpu_names(sides), _kernel_names(sides)
    parts = []
    if len(models) > _MOST_IN_A_TITLE:
        parts.append(wording.count(len(models), "CPU model"))
    elif models:
        parts.append(" and ".join(models))
    if len(releases) > _MOST_IN_A_TITLE:
        parts.append(wording.count(len(releases), "kernel"))
    elif releases:
        parts.append(f"Linux {' and '.join(releases)}")
    if dates(sides):
        parts.append(dates(sides))
    return " · ".join(parts)


def facts_of(comparisons: Sequence[Comparison]) -> Section:
    """An import records none of these, and the page then says so."""
    sides = sides_of(comparisons)
    logical_cpus = [number for side in sides for number in side.logical_cpus]
    known = {
        "CPU": cpus(sides),
        "Cores": f"{wording.span(logical_cpus)} logical CPUs" if logical_cpus else "",
        "Memory": ", ".join(_distinct(size for side in sides for size in side.memory)),
        "Kernel": kernels(sides),
    }
    return Section([facts([(name, value or "not recorded")]) for name, value in known.items()], style="machine")


def conditions(sides: Sequence[SideFacts], live: bool, anchor: str) -> list[Block]:
    cards = [Section(list(_card(side, live)), style="side") for side in sides]
    return [Heading("Conditions", anchor, minor=True), Section(cards, style="sides")]


def machines(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        return abridged(names).replace(",", ", ")
    return ", ".join(names)


def boots(side: SideFacts) -> str:
    """A fleet's total alone would read as that many boots of each node."""
    nodes = len(side.hosts)
    if nodes == 1:
        return f"{side.boots:,} on this side"
    return f"{side.boots / nodes:.3g} a node on this side, {side.boots:,} in all"


def _runs(names: Sequence[str]) -> str:
    if len(names) > _MOST_LISTED:
        return wording.count(len(names), "run")
    return ", ".join(map(file_names, names))


def _card(side: SideFacts, live: bool) -> Iterator[Block]:
    known = {
        "State": side.state,
        "Machines": machines(side.hosts),
        "CPU family": ", ".join(side.families),
        "Kernel": ", ".join(side.kernels),
    }
    observed = side.observed
    if observed:
        known["Microcode"] = observed.microcode or ""
        known["Boot flags"] = " ".join(observed.boot_flags) or "none"
        known["SMT"] = observed.smt or ""
    known["Boots"] = "one, which both sides share" if live else boots(side)
    known["Runs"] = _runs(side.runs)
    yield paragraph(side.name, "strong")
    styles = {"Boot flags": "flags"}
    yield Facts([(name, [Span(value, style=styles.get(name))]) for name, value in known.items() if value])
    if observed and observed.vulnerabilities:
        yield Fold("The kernel's vulnerability lines", [_lines(observed)])


def _lines(observed: Observation) -> Facts:
    pairs = []
    for name, line in observed.vulnerabilities.items():
        meaning = status(name, line).replace("_", " ")
        pairs.append((name, [Span(line), aside(meaning)]))
    return Facts(pairs)
