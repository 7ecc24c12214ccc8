"""Where the marks of an interval plot go, in percent of its width.

Costs run from a fraction of a percent to several hundred, so the axis is linear near zero and logarithmic beyond.
"""

import math
from collections.abc import Iterable

from msgspec import Struct

_LINEAR_UP_TO = 0.05
_EDGE = 9
_LABEL_WIDTH = 18
_ROUNDING = 0.01
_LARGEST = 1e300
# An axis ends at one of these.
_LOSSES = (3, 5, 10, 20, 30, 50, 100, 200, 300, 500, *(10.0**power for power in range(3, 301)))
_GAINS = (-3, -5, -10, -20, -30, -50, -75, -90, -99, -100)
_INNER_TICKS = (10, -10, 100, -50, 1000, -90, 30, -25, 300, 5, -5, 50, 20, 2, -2)  # The most wanted first.


class Tick(Struct, frozen=True):
    x: float
    label: str


class Scale(Struct, frozen=True):
    ticks: list[Tick]
    zero: float
    band: tuple[float, float]
    """The margin's left end and width."""


class Marks(Struct, frozen=True, omit_defaults=True):
    """One row of a plot."""

    label: str
    x: float | None = None
    bar: tuple[float, float] | None = None
    dots: str | None = None
    """A path in a box of 100 by 100."""
    limit: float | None = None
    """Where the gate's limit is."""


class Axis(Struct, frozen=True):
    low_pct: float
    high_pct: float

    def x(self, cost_pct: float) -> float:
        return round(self.positions([cost_pct])[0], 2)

    def positions(self, costs_pct: Iterable[float]) -> list[float]:
        low, high = _stretch(self.low_pct), _stretch(self.high_pct)
        factor = (100 - 2 * _EDGE) / (high - low)
        return [_EDGE + (_stretch(cost) - low) * factor for cost in costs_pct]


def _stretch(cost_pct: float) -> float:
    ratio = max(1 + min(cost_pct, _LARGEST) / 100, 1e-9)
    return math.asinh(math.log(ratio) / _LINEAR_UP_TO)


def axis_for(costs: Iterable[float | None], margin_pct: float) -> Axis:
    """It ends at round costs beyond all that it shows, and has room for their labels on both sides of zero."""
    least = min(1.5 * margin_pct, 99)
    known = [least, -least, *(cost for cost in costs if cost is not None)]
    lowest, highest = max(min(known), _GAINS[-1]), min(max(known), _LOSSES[-1])
    lows = (low for low in _GAINS if low <= lowest)
    highs = (high for high in _LOSSES if high >= highest)
    axis = Axis(next(lows), next(highs))
    while axis.x(0) - _EDGE < _LABEL_WIDTH:
        axis = Axis(next(lows), axis.high_pct)
    while 100 - _EDGE - axis.x(0) < _LABEL_WIDTH:
        axis = Axis(axis.low_pct, next(highs))
    return axis


def scale(axis: Axis, margin_pct: float) -> Scale:
    start = axis.x(100 / (1 + margin_pct / 100) - 100)
    return Scale(_ticks(axis), axis.x(0), (start, round(axis.x(margin_pct) - start, 2)))


def marks(axis: Axis, label: str, cost_pct: float | None, low_pct: float | None, high_pct: float | None) -> Marks:
    bar = None if low_pct is None or high_pct is None else (axis.x(low_pct), axis.x(high_pct))
    return Marks(label, None if cost_pct is None else axis.x(cost_pct), bar)


def _ticks(axis: Axis) -> list[Tick]:
    chosen: list[Tick] = []
    for cost in (0, axis.high_pct, axis.low_pct, *_INNER_TICKS):
        x = axis.x(cost)
        if _EDGE <= x <= 100 - _EDGE and all(abs(x - tick.x) >= _LABEL_WIDTH - _ROUNDING for tick in chosen):
            chosen.append(Tick(x, f"{cost:+g}%" if cost else "0"))
    return sorted(chosen, key=lambda tick: tick.x)
