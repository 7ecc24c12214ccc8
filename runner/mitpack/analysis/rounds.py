"""Nodes that work together, or load one file system at once, are not independent.

They count as one machine, and each round of their reboots as one boot of it.
"""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from mitpack.analysis.series import Point

Boot = tuple[str, str]
"""A node and its boot id."""


def boots_of(point: Point) -> tuple[Boot, ...]:
    return tuple(sorted(zip(point.trial.hosts, point.trial.boots, strict=True)))


def rounds(points: Sequence[Point]) -> dict[tuple[Boot, ...], list[Point]]:
    """The points of each set of boots that depend on each other. An ordinary boot is a set of its own."""
    teams: dict[tuple[Boot, ...], list[Point]] = {}
    for point in points:
        teams.setdefault(boots_of(point), []).append(point)
    spans = sorted({(p.on_shared_storage, boots_of(p)[0]) for p in points if p.on_shared_storage})
    if not spans and all(len(team) == 1 for team in teams):
        return teams

    linked = DisjointSet(boot for team in teams for boot in team)
    for team in teams:
        for boot in team:
            linked.merge(team[0], boot)
    latest = None
    for (start, end), boot in spans:
        if latest and start < latest[0]:
            linked.merge(latest[1], boot)
        latest = max(latest, (end, boot)) if latest else (end, boot)

    merged: dict[Boot, list[Point]] = {}
    for team, own in teams.items():
        merged.setdefault(linked[team[0]], []).extend(own)
    return {tuple(sorted(linked.subset(root))): own for root, own in merged.items()}
