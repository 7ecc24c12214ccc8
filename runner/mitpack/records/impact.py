"""A centre's workload mix, and what a comparison means for it. These are the keys of `impact --json`."""

from msgspec import Struct

from mitpack.records.comparison import Verdict


class Workload(Struct, frozen=True, kw_only=True):
    """One row of a mix. Shares are fractions."""

    place: str
    """Its file and row, for messages."""
    benchmark: str
    share: float
    io_benchmark: str | None = None
    io_share: float = 0


class Range(Struct, frozen=True):
    value: float
    low: float | None
    high: float | None


class Input(Struct, frozen=True, kw_only=True):
    benchmark: str
    io: bool
    weight_pct: float
    """Its part of all node-hours."""
    cost_pct: Range
    verdict: Verdict
    provisional: bool
    stand_in: bool


class Impact(Struct, frozen=True, kw_only=True):
    baseline: str
    candidate: str
    nodes: int
    cost_pct: Range
    """More time for the same work."""
    capacity_lost_pct: Range
    """Less work in the same time."""
    nodes_lost: Range
    node_hours_lost: Range
    """In a year."""
    inputs: tuple[Input, ...]
    inconclusive: tuple[str, ...]
    provisional: bool
    confounders: tuple[str, ...]
    warnings: tuple[str, ...]
