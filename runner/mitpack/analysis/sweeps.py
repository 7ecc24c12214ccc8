"""From which size a cost is negligible."""

from collections.abc import Sequence
from itertools import takewhile

from mitpack.records.comparison import Method, Row, Threshold


def _negligible(row: Row, method: Method) -> bool:
    """An inconclusive row shows nothing. Nor does a provisional gain, which is how a disk's drift looks."""
    bounded = row.high_pct is not None and row.high_pct < method.margin_pct
    return row.verdict == "no-change" or (bounded and not row.provisional)


def thresholds(rows: Sequence[Row], method: Method) -> tuple[Threshold, ...]:
    sweeps: dict[tuple[str, str, str, str | None, int, str | None], list[tuple[int, Row]]] = {}
    for row in rows:
        if row.sweep:
            key = (row.benchmark.partition("/")[0], row.sweep.name, row.metric, row.scratch, row.nodes, row.group)
            sweeps.setdefault(key, []).append((row.sweep.bytes, row))
    found = []
    for (suite, name, metric, scratch, nodes, group), points in sweeps.items():
        points.sort(key=lambda point: point[0])
        top = takewhile(lambda point: _negligible(point[1], method), reversed(points))
        found.append(
            Threshold(
                suite=suite,
                name=name,
                metric=metric,
                scratch=scratch,
                nodes=nodes,
                group=group,
                sizes=tuple(size for size, _ in points),
                negligible_from_bytes=min((size for size, _ in top), default=None),
                slower_up_to_bytes=max((size for size, row in points if row.verdict == "slower"), default=None),
                provisional=any(row.provisional for _, row in points),
            )
        )
    return tuple(threshold for threshold in found if len(threshold.sizes) > 1)
