"""The result of a comparison. These are the keys of `compare --json`; nothing here is stored in a run."""

from typing import Literal

from msgspec import Struct

from mitpack.records.host import Observation, State
from mitpack.records.run import Better, Footprint, Sweep

Verdict = Literal["slower", "faster", "no-change", "inconclusive"]
Design = Literal["paired", "welch", "provisional", "live", "cost-only"]


class Method(Struct, frozen=True):
    margin_pct: float = 2.0
    boot_floor_pct: float = 1.0
    node_floor_pct: float = 2.0
    confidence_pct: float = 95.0


class Difference(Struct, frozen=True, kw_only=True):
    name: str
    baseline: str
    candidate: str


class SideFacts(Struct, frozen=True, kw_only=True):
    name: str
    state: State
    observed: Observation | None
    hosts: tuple[str, ...]
    families: tuple[str, ...]
    kernels: tuple[str, ...]
    virtual: bool
    boots: int
    runs: tuple[str, ...]


class Row(Struct, frozen=True, kw_only=True):
    benchmark: str
    metric: str
    scratch: str | None
    nodes: int
    group: str | None
    cost_pct: float
    low_pct: float | None
    high_pct: float | None
    verdict: Verdict
    provisional: bool
    headline: bool
    control: bool
    stand_in: bool
    stands_for: tuple[str, ...]
    unit: str
    better: Better
    baseline_value: float
    candidate_value: float
    design: Design
    trials: tuple[int, int]
    replicates: tuple[int, int]
    p_value: float | None
    settles_at: int | None
    """For an inconclusive row, the replicates a side that should settle it; None if over the limit."""
    sweep: Sweep | None = None


class Threshold(Struct, frozen=True, kw_only=True):
    """What the rows of one sweep say together."""

    suite: str
    name: str
    metric: str
    scratch: str | None
    nodes: int
    group: str | None
    sizes: tuple[int, ...]
    negligible_from_bytes: int | None
    """At this size and at every larger one, the cost is shown to be within the margin."""
    slower_up_to_bytes: int | None
    provisional: bool


class Memory(Struct, frozen=True, kw_only=True):
    """Medians of what each side's warm-ups counted."""

    benchmark: str
    stand_in: bool
    baseline: Footprint
    candidate: Footprint


class Comparison(Struct, frozen=True, kw_only=True):
    baseline: str
    candidate: str
    contrast: str
    sides: tuple[SideFacts, SideFacts]
    mitigations: tuple[Difference, ...]
    confounders: tuple[str, ...]
    warnings: tuple[str, ...]
    method: Method
    rows: tuple[Row, ...]
    sweeps: tuple[Threshold, ...] = ()
    memory: tuple[Memory, ...] = ()
