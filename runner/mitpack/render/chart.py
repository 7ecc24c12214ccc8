"""The geometry of a small line chart. Series differ in their markers and dashes, and so need no colour."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from msgspec import Struct

# Within a view box of 360 by 200.
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 346, 8, 166
_INSET = 32
_MOST_TICKS = 4
_AXIS_CHARACTERS = 36
"""How many fit along the horizontal axis."""
_LARGEST = 1e300
_MARKERS = (
    "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
    "m-3-3h6v6h-6z",
    "m0-4l4 7h-8z",
    "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z",
)
MOST_KINDS = len(_MARKERS)
"""More series than this can't be told apart."""


class Dot(Struct, frozen=True):
    step: int
    """An index into the chart's steps, which are evenly spaced."""
    y: float
    low: float | None = None
    high: float | None = None
    label: str = ""
    """What a reader who points at it is told."""
    joins: Hashable = None
    """A line joins the dots of a series in which this is equal."""


class Shape(Struct, frozen=True):
    """The markers and intervals of the dots that have one label."""

    label: str
    path: str


class Curve(Struct, frozen=True):
    name: str
    style: str
    marker: str
    line: str
    shapes: list[Shape]


class Chart(Struct, frozen=True):
    title: str
    label: str
    grid: str
    rules: str
    x_ticks: list[tuple[str, list[str]]]
    """Each has its place and its lines of text."""
    y_ticks: list[tuple[str, str]]
    curves: list[Curve]
    href: str | None


def _round_steps(low: float, high: float) -> list[float]:
    """Round numbers from one at or below `low` to one at or above `high`."""
    extent = high - low or 1
    rough = extent / 3
    power = 10.0 ** math.floor(math.log10(max(rough, 1e-300)))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step)
    last = max(first + 1, math.ceil(high / step))
    return [step * multiple for multiple in range(first, last + 1)]


def _curves(
    series: Mapping[str, Sequence[Dot]], x: Callable[[float], str], y: Callable[[float], str]
) -> Iterator[Curve]:
    for index, (name, dots) in enumerate(series.items()):
        kind = index % len(_MARKERS)
        lines: dict[Hashable, list[str]] = {}
        paths: dict[str, str] = {}
        for dot in dots:
            place = f"{x(dot.step)} {y(dot.y)}"
            lines.setdefault(dot.joins, []).append(place)
            path = f"M{place}{_MARKERS[kind]}"
            if dot.low is not None and dot.high is not None:
                path += f"M{x(dot.step)} {y(dot.low)}V{y(dot.high)}"
            paths[dot.label] = paths.get(dot.label, "") + path
        line = "".join("M" + "L".join(places) for places in lines.values() if len(places) > 1)
        shapes = [Shape(label, path) for label, path in paths.items()]
        yield Curve(name, f"curve{kind}", _MARKERS[kind], line, shapes)


def _labelled_steps(steps: Sequence[str]) -> list[int]:
    """The first, the last, and as many between them as have room."""
    longest = max(len(line) for step in steps for line in step.split("\n"))
    last = len(steps) - 1
    stride = max(1, math.ceil(last / (_MOST_TICKS - 1)), math.ceil(last * (longest + 2) / _AXIS_CHARACTERS))
    return [*range(0, last - stride + 1, stride), last]


def _told(name: str, dots: Sequence[Dot], steps: Sequence[str], spell: Callable[[float], str]) -> str:
    """A series in words. The first and the last of dots that no one line joins would be no trend."""
    if len({dot.joins for dot in dots}) > 1:
        return f"{name} lies between {spell(min(dot.y for dot in dots))} and {spell(max(dot.y for dot in dots))}"
    first, last = dots[0], dots[-1]
    return f"{name} goes from {spell(first.y)} at {steps[first.step]} to {spell(last.y)} at {steps[last.step]}"


def chart(
    title: str,
    steps: Sequence[str],
    series: Mapping[str, Sequence[Dot]],
    spell: Callable[[float], str],
    *,
    breaks: Sequence[int] = (),
    href: str | None = None,
) -> Chart:
    """Its axis always reaches zero, so that a small change looks small.

    The name of a step may have two lines. `breaks` are steps to draw a rule before.
    """
    figures = [figure for dots in series.values() for dot in dots for figure in (dot.y, dot.low, dot.high)]
    values = [min(figure, _LARGEST) for figure in figures if figure is not None]
    levels = _round_steps(min(0, *values), max(0, *values))

    def x(step: float) -> str:
        share = step / (len(steps) - 1) if len(steps) > 1 else 0.5
        return f"{_LEFT + _INSET + share * (_RIGHT - _LEFT - 2 * _INSET):.1f}"

    def y(value: float) -> str:
        share = (min(value, _LARGEST) - levels[0]) / (levels[-1] - levels[0])
        return f"{_BOTTOM - share * (_BOTTOM - _TOP):.1f}"

    told = (_told(name, dots, steps, spell) for name, dots in series.items())
    return Chart(
        title=title,
        label="; ".join(told).replace("\n", " "),
        grid="".join(f"M{_LEFT} {y(level)}H{_RIGHT}" for level in levels),
        rules=f"M{_LEFT} {y(0)}H{_RIGHT}" + "".join(f"M{x(step - 0.5)} {_TOP}V{_BOTTOM}" for step in breaks),
        x_ticks=[(x(step), steps[step].split("\n")) for step in _labelled_steps(steps)],
        y_ticks=[(y(level), spell(level)) for level in levels],
        curves=list(_curves(series, x, y)),
        href=href,
    )
