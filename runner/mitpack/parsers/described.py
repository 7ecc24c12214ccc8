"""Figures that regular expressions find, as suite files and `formats.toml` describe them. The latter has the keys."""

import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.resources import files

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from mitpack.parsers._mpi import refuse_failure
from mitpack.parsers.result import Format, OutputError, Reading, ToolResult, number
from mitpack.records.classes import WorkloadClass
from mitpack.records.run import Better


class MetricSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    unit: str
    better: Better
    pattern: str | None = None
    """A regular expression with one group, around the number."""


def readings(metric: MetricSpec, output: str, read_number: Callable[[str, str], float] = number) -> list[Reading]:
    """One for each match of the metric's pattern."""
    if metric.pattern is None:
        return []
    texts = re.findall(metric.pattern, output, re.M)
    return [Reading(metric.name, read_number(text, metric.name), metric.unit, metric.better) for text in texts]


_LONGEST_WORD = 120
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([\d.]+)")
_WITH_LETTERS = re.compile(r"(?:(\d+)h ?)?(?:(\d+)m ?)?([\d.]+)s")
_WITH_UNIT = re.compile(r"([\d.]+)(us|ms|m|h)")
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


class _Metric(MetricSpec, frozen=True, kw_only=True):
    per: str | None = None
    compared: bool = True


class _Check(Struct, frozen=True, forbid_unknown_fields=True):
    output: str | None = None


class _Part(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    metrics: tuple[_Metric, ...]
    rows: tuple[str, ...] = ()
    units: dict[str, str] = {}
    start: str | None = None
    end: str | None = None
    configuration: dict[str, str] = {}
    check: _Check = _Check()


class _Description(_Part, frozen=True, kw_only=True):
    title: str
    give: str
    headline: str
    signature: str
    workload_class: WorkloadClass | None = field(name="class", default=None)
    tool: str | None = None
    yields_to: tuple[str, ...] = ()
    failure: str | None = None
    remedy: str = ""
    begins: tuple[str, ...] = ()
    parts: tuple[_Part, ...] = ()


def _figure(text: str, what: str, unit: str = "s") -> float:
    """A number, or a duration in this unit. C's printf writes the locale's decimal comma, and groups no digits."""
    text = text.replace(",", ".")
    if duration := _WITH_UNIT.fullmatch(text):
        return number(duration[1], what) * (_SECONDS[duration[2]] / _SECONDS.get(unit, 1))
    if duration := _CLOCK.fullmatch(text) or _WITH_LETTERS.fullmatch(text):
        hours, minutes, seconds = (number(part or "0", what) for part in duration.groups())
        return (hours * 3600 + minutes * 60 + seconds) / _SECONDS.get(unit, 1)
    return number(text, what)


def _short(word: str) -> str:
    word = " ".join(word.split())
    if len(word) <= _LONGEST_WORD:
        return word
    return f"{word[: _LONGEST_WORD - 20]}... {zlib.crc32(word.encode()):08x}"


def _configuration(part: _Part, run: str) -> list[str]:
    words = []
    for template, pattern in part.configuration.items():
        if found := re.search(pattern, run, re.M):
            words.append(_short(template.format(*found.groups())))
    return words


def _by_pattern(metric: _Metric, run: str) -> list[Reading]:
    in_its_unit = partial(_figure, unit=metric.unit)
    found = [replace(each, compared=metric.compared) for each in readings(metric, run, in_its_unit)]
    if metric.per is None:
        return found
    divisors = [_figure(text, metric.name) for text in re.findall(metric.per, run, re.M)]
    if len(divisors) != len(found) or not all(divisors):
        return []
    return [replace(reading, value=reading.value / divisor) for reading, divisor in zip(found, divisors, strict=True)]


def _by_row(part: _Part, cells: dict[str, str]) -> Iterator[Reading]:
    for metric in part.metrics:
        if cells.get(metric.name):
            unit = metric.unit or part.units.get(cells["unit"], cells["unit"])
            value = _figure(cells[metric.name], metric.name)
            yield Reading(metric.name, value, unit, metric.better, compared=metric.compared)


def _cases(part: _Part, run: str) -> dict[str, list[Reading]]:
    """The readings of each case that the rows name. Those of the run as a whole are under the empty name."""
    own: list[Reading] = []
    for metric in part.metrics:
        if all(reading.metric != metric.name for reading in own):
            own += _by_pattern(metric, run)
    cases = {"": own}
    for row in part.rows:
        for found in re.finditer(row, run, re.M):
            cells = found.groupdict()
            cases.setdefault(_short(cells.get("case") or ""), []).extend(_by_row(part, cells))
    order = [metric.name for metric in part.metrics]
    return {case: sorted(own, key=lambda each: order.index(each.metric)) for case, own in cases.items() if own}


def _results(part: _Part, run: str) -> list[ToolResult]:
    words = _configuration(part, run)
    return [
        ToolResult(configuration=" ".join(filter(None, dict.fromkeys([case, *words]))), readings=tuple(readings))
        for case, readings in _cases(part, run).items()
    ]


def _runs(part: _Part, text: str) -> tuple[list[str], list[str]]:
    """What comes before the first start, cut at each end, and the text from each start to its end or to the next."""
    starts = [found.start() for found in re.finditer(part.start, text, re.M)] if part.start else []
    pieces = [text[begin:end] for begin, end in zip([0, *starts], [*starts, len(text)], strict=True)]
    if part.end is None:
        return pieces[:1], pieces[1:]
    runs = [re.split(part.end, piece, maxsplit=1, flags=re.M)[0] for piece in pieces[1:]]
    # Without a check, nothing shows that text before the first start is a run.
    return re.split(part.end, pieces[0], flags=re.M) if part.check.output else [], runs


def _is_whole(part: _Part, run: str) -> bool:
    return part.check.output is None or re.search(part.check.output, run, re.M) is not None


def _parse(description: _Description, text: str) -> list[ToolResult]:
    refuse_failure(text, description.title, description.failure)
    no_figure = f"a run of {description.title} ends before its figures. {description.remedy}".strip(" .")
    results = []
    for part in (description, *description.parts):
        before, runs = _runs(part, text)
        # A paste may lack the line that starts its run.
        for piece in before:
            if _is_whole(part, piece):
                results += _results(part, piece)
        for run in runs:
            found = _results(part, run)
            # A further part is a table of many, and may be empty.
            if part is description and not (found and _is_whole(part, run)):
                raise OutputError(no_figure)
            results += found
    if not results:
        raise OutputError(no_figure)
    return results


@cache
def _descriptions() -> dict[str, _Description]:
    content = files(__package__).joinpath("formats.toml").read_bytes()
    return msgspec.toml.decode(content, type=dict[str, _Description])


def names() -> list[str]:
    return list(_descriptions())


@cache
def format_of(name: str) -> Format:
    description = _descriptions()[name]
    return Format(
        title=description.title,
        give=description.give,
        headline=description.headline,
        workload_class=description.workload_class,
        signature=re.compile(description.signature, re.M),
        parse=partial(_parse, description),
        tool=description.tool,
        yields_to=description.yields_to,
        begins=description.begins,
    )
