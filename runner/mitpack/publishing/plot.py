"""Where the marks of an interval plot go, in percent of its width.

Costs run from a fraction of a percent to several hundred, so the axis is linear near zero and logarithmic beyond.
"""

import math
from collections.abc import Sequence

from msgspec import Struct

from mitpack.records.comparison import Judged

_LINEAR_UP_TO = 0.05
_EDGE = 4
_ROUND_COSTS = (0, 10, -10, 100, -50, 1000, -90, 30, -25, 300, 5, -5, 50, 20, 2, -2)  # The most wanted first.
_LABEL_WIDTH = 13


class Tick(Struct, frozen=True):
    x: float
    label: str


class Axis(Struct, frozen=True):
    low: float
    high: float

    def x(self, cost_pct: float) -> float:
        return round(_EDGE + (100 - 2 * _EDGE) * (_stretch(cost_pct) - self.low) / (self.high - self.low), 2)


def _stretch(cost_pct: float) -> float:
    return math.asinh(math.log(max(1 + cost_pct / 100, 1e-9)) / _LINEAR_UP_TO)


def axis_for(rows: Sequence[Judged], margin_pct: float) -> Axis:
    costs = [cost for row in rows for cost in (row.cost_pct, row.low_pct, row.high_pct) if cost is not None]
    least = min(1.5 * margin_pct, 99)
    return Axis(_stretch(min([*costs, -least])), _stretch(max([*costs, least])))


def ticks(axis: Axis) -> list[Tick]:
    chosen: list[Tick] = []
    for cost in _ROUND_COSTS:
        x = axis.x(cost)
        if _EDGE <= x <= 100 - _EDGE and all(abs(x - tick.x) >= _LABEL_WIDTH for tick in chosen):
            chosen.append(Tick(x, f"{cost:+}%" if cost else "0"))
    return sorted(chosen, key=lambda tick: tick.x)
