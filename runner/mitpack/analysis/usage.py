"""What the trials used on each side, to show where a cost went. This describes: it is no test."""

from collections.abc import Callable, Iterator, Sequence
from statistics import median, quantiles

from mitpack.analysis.series import Match
from mitpack.records.comparison import Quantity, Shift
from mitpack.records.run import Usage

LEAST_RATIO = 1.02

# How to read each, and the change below which it can't explain anything.
_QUANTITIES: dict[Quantity, tuple[Callable[[Usage], float], float]] = {
    "user_seconds": (lambda used: used.user_seconds, 0.005),
    "system_seconds": (lambda used: used.system_seconds, 0.005),
    "faults": (lambda used: used.minor_faults + used.major_faults, 100),
    "switches": (lambda used: used.voluntary_switches + used.involuntary_switches, 100),
    "peak_memory_bytes": (lambda used: used.peak_memory_bytes, 2**20),
}


def _apart(a: Sequence[float], b: Sequence[float]) -> bool:
    """Whether the middle halves don't overlap."""
    if min(len(a), len(b)) < 2:
        return False
    low, high = sorted(quantiles(side, n=4, method="inclusive") for side in (a, b))
    return low[-1] < high[0]


def shifts(match: Match) -> Iterator[Shift]:
    used = [[p.trial.usage for p in side.points if p.trial.usage] for side in (match.baseline, match.candidate)]
    if not all(used):
        return
    for quantity, (read, least) in _QUANTITIES.items():
        a, b = (list(map(read, side)) for side in used)
        low, high = sorted((median(a), median(b)))
        moved = high - low >= least and high > LEAST_RATIO * low and _apart(a, b)
        yield Shift(quantity=quantity, baseline=median(a), candidate=median(b), moved=moved)
