"""Choose a row's replicates, and estimate from them."""

import math
from collections.abc import Sequence
from datetime import datetime
from statistics import stdev

from msgspec import Struct

from mitpack.analysis import statistics
from mitpack.analysis.series import Match, Point
from mitpack.analysis.statistics import Estimate, Summary
from mitpack.records.comparison import Method

Boots = dict[tuple[str, ...], list[Point]]
Nodes = dict[str, Boots]


class Finding(Struct, frozen=True, kw_only=True):
    estimate: Estimate
    trials: tuple[int, int]
    nodes_left_out: tuple[str, ...] = ()
    different_nodes: bool = False
    unordered: bool = False
    """One side came wholly before the other, or the order is unknown."""
    trial_spread: float = 0
    """The largest standard deviation within one boot, on the log scale."""


def _by_node(points: Sequence[Point]) -> Nodes:
    """Nodes that work together are not independent: any such group counts as one machine, rebooted as a whole."""
    nodes: Nodes = {}
    for point in points:
        trial = point.trial
        node = trial.hosts[0] if len(trial.hosts) == 1 else ""
        nodes.setdefault(node, {}).setdefault(tuple(sorted(trial.boots)), []).append(point)
    return nodes


def _points(boots: Boots) -> list[Point]:
    return [point for points in boots.values() for point in points]


def _summary(points: Sequence[Point], borrowed_error: float | None) -> Summary:
    if len(points) > 1:
        return statistics.trimmed([point.y for point in points])
    error = borrowed_error if points[0].relative_error is None else points[0].relative_error
    return Summary(points[0].y, None if error is None else error**2, math.inf)


def _replicates(nodes: Nodes, other: Nodes) -> list[Summary]:
    """The boots of one node, or the means of several. A lone value without a ± borrows the other side's."""
    errors = (point.relative_error for boots in other.values() for point in _points(boots))
    borrowed = max((error for error in errors if error is not None), default=None)
    summaries = [[_summary(points, borrowed) for points in boots.values()] for boots in nodes.values()]
    return (
        summaries[0] if len(nodes) == 1 and nodes.keys() == other.keys() else list(map(statistics.average, summaries))
    )


def _first_side(a: Sequence[Point], b: Sequence[Point]) -> str | None:
    """Which side came wholly before the other: None if they alternated."""
    times: list[list[datetime]] = [[p.trial.started for p in side if p.trial.started] for side in (a, b)]
    if len(times[0]) < len(a) or len(times[1]) < len(b):
        return "unknown"
    return "a" if max(times[0]) <= min(times[1]) else "b" if max(times[1]) <= min(times[0]) else None


def across_boots(match: Match, method: Method, drift: float) -> Finding:
    """`drift` is the control loop's own |d|, below which the assumed noise between boots can't be."""
    a, b = _by_node(match.baseline.points), _by_node(match.candidate.points)
    recurring = sorted(a.keys() & b.keys())
    left_out = sorted(a.keys() ^ b.keys()) if recurring else []
    if recurring:
        a, b = ({node: side[node] for node in recurring} for side in (a, b))
    floor = math.hypot(method.boot_floor_pct, 0 if recurring else method.node_floor_pct) / 100
    estimate = statistics.between_replicates(
        _replicates(a, b), _replicates(b, a), paired=len(recurring) > 1, floor=max(floor, drift)
    )
    in_a, in_b = ([point for boots in side.values() for point in _points(boots)] for side in (a, b))
    orders = {_first_side(_points(a[node]), _points(b[node])) for node in recurring} or {_first_side(in_a, in_b)}
    boots = [points for side in (a, b) for node in side.values() for points in node.values() if len(points) > 1]
    return Finding(
        estimate=estimate,
        trials=(len(in_a), len(in_b)),
        nodes_left_out=tuple(left_out),
        different_nodes=not recurring,
        unordered=len(orders) == 1 and None not in orders,
        trial_spread=max((stdev(point.y for point in points) for points in boots), default=0),
    )


def across_pairs(match: Match) -> Finding | None:
    """A pair counts only if both of its trials passed."""
    before = {point.trial.pair: point.y for point in match.baseline.points}
    pairs = [(before[point.trial.pair], point.y) for point in match.candidate.points if point.trial.pair in before]
    return Finding(estimate=statistics.between_pairs(pairs), trials=(len(pairs), len(pairs))) if pairs else None
