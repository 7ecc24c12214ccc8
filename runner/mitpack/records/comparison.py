"""The result of a comparison, and of its gate. These are the keys of `compare --json`; none is stored in a run."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from mitpack.records.cautions import Caution, CautionKind, Confounder
from mitpack.records.classes import WorkloadClass
from mitpack.records.contrast import Contrast
from mitpack.records.host import Observation, State
from mitpack.records.run import Better, Footprint, Sweep

Verdict = Literal["slower", "faster", "no-change", "inconclusive"]
Trend = Literal["grows", "shrinks", "steady", "inconclusive"]
Design = Literal["paired", "welch", "provisional", "live", "cost-only"]
Over = Literal["suite", "class", "all", "applications"]
ReplicateKind = Literal["boot", "node", "pair"]
BaselineDoubt = Literal["file-order", "not-measured-first"]
Grouping = Literal["node", "family"]
Quantity = Literal["user_seconds", "system_seconds", "service_seconds", "faults", "switches", "peak_memory_bytes"]

MOSTLY_PCT = 50
"""Extra time is mostly of one kind if that is over this part of it."""


class Method(Struct, frozen=True):
    margin_pct: float = 2.0
    boot_floor_pct: float = 1.0
    node_floor_pct: float = 2.0
    confidence_pct: float = 95.0


class Difference(Struct, frozen=True, kw_only=True):
    name: str
    baseline: str
    candidate: str
    processor: str | None = None
    """The kind of CPU that it was seen on, where the sides have several."""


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
    models: tuple[str, ...] = ()
    logical_cpus: tuple[int, ...] = ()
    memory: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    """The days on which its runs began. An import has none."""


class Shift(Struct, frozen=True, kw_only=True):
    """The medians of something that the trials used."""

    quantity: Quantity
    baseline: float
    candidate: float
    moved: bool


class Judged(Struct, frozen=True, kw_only=True):
    """A cost with its interval and verdict: what a benchmark's row and a mean over benchmarks have in common."""

    scratch: str | None
    nodes: int
    group: str | None
    cost_pct: float
    low_pct: float | None
    high_pct: float | None
    verdict: Verdict
    provisional: bool
    design: Design
    replicates: tuple[int, int]
    p_value: float | None
    settles_at: int | None
    """For an inconclusive row, the replicates a side that should settle it; None if over the limit."""
    disturbed: bool = False
    """Other processes kept one side busier than the other, which makes it provisional whatever its design."""
    replicate: ReplicateKind = "boot"
    """What `replicates` counts."""
    stalling: bool = False
    """Trimming would hide a cost of rare, long trials, so the figures are those of the plain mean time."""
    standard_error: float | None = None
    """Of the logarithm of the ratio of the sides' times."""


class Row(Judged, frozen=True, kw_only=True):
    benchmark: str
    metric: str
    headline: bool
    control: bool
    stand_in: bool
    stands_for: tuple[str, ...]
    unit: str
    better: Better
    baseline_value: float
    candidate_value: float
    trials: tuple[int, int]
    sweep: Sweep | None = None
    workload_class: WorkloadClass | None = None
    usage: tuple[Shift, ...] = ()
    system_share_pct: float | None = None
    """The share of its time in the kernel on the candidate side, which calibrates an estimate."""
    own: bool = False
    """The centre's own program."""
    extra_in_kernel_pct: float | None = None
    """Of a headline that is slower: the part of its extra time that is system time, where the times show that."""


class Mean(Judged, frozen=True, kw_only=True):
    """The geometric mean of several benchmarks' headline metrics."""

    over: Over
    name: str
    benchmarks: tuple[str, ...]
    stand_ins: int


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


class Growth(Struct, frozen=True, kw_only=True):
    """One benchmark's cost at several node counts."""

    benchmark: str
    stand_in: bool
    scratch: str | None
    group: str | None
    nodes: tuple[int, ...]
    costs_pct: tuple[float, ...]
    change_pct: float
    """How much more the most nodes are slowed than the fewest."""
    low_pct: float | None
    high_pct: float | None
    verdict: Trend
    provisional: bool


class Memory(Struct, frozen=True, kw_only=True):
    """Medians of what each side's warm-ups counted."""

    benchmark: str
    stand_in: bool
    baseline: Footprint
    candidate: Footprint


class Attempts(Struct, frozen=True, kw_only=True):
    """How a benchmark's trials ended on one side. A warm-up counts only if it failed."""

    passed: int
    failed: int

    @property
    def failed_share(self) -> float:
        return self.failed / (self.failed + self.passed) if self.failed else 0


class Gap(Struct, frozen=True, kw_only=True):
    """A benchmark that had failed trials, or that the baseline ran and that lacks a row."""

    benchmark: str
    scratch: str | None
    nodes: int
    group: str | None
    baseline: Attempts
    candidate: Attempts
    compared: bool
    """Whether it has a row for every metric that the baseline measured."""


class Comparison(Struct, frozen=True, kw_only=True):
    baseline: str
    candidate: str
    contrast: Contrast
    sides: tuple[SideFacts, SideFacts]
    mitigations: tuple[Difference, ...]
    confounders: tuple[str, ...]
    """The sentences of `other_differences`."""
    warnings: tuple[str, ...]
    """The sentences of `cautions`."""
    method: Method
    rows: tuple[Row, ...]
    sweeps: tuple[Threshold, ...] = ()
    memory: tuple[Memory, ...] = ()
    means: tuple[Mean, ...] = ()
    scaling: tuple[Growth, ...] = ()
    adds_protection: bool = False
    """Whether the candidate was seen to be better protected than the baseline."""
    steps: tuple["Comparison", ...] = ()
    """The same candidate against each other condition that is one clean step below it."""
    cautions: tuple[Caution, ...] = ()
    other_differences: tuple[Confounder, ...] = ()
    settings_compared: tuple[str, ...] = ()
    """The settings that every host of both sides recorded. Only these are known not to differ."""
    not_observed: tuple[str, ...] = ()
    """The usual settings that some host did not record."""
    applications: tuple[Mean, ...] = ()
    """The mean of the pack's benchmarks that behave like whole applications, judged on its own."""
    gaps: tuple[Gap, ...] = ()
    control_moved_pct: float | None = None
    """The control loop's change, where that is clearly beyond the margin."""
    removes_protection: bool = False
    """Whether the candidate was seen to be less protected than the baseline."""
    baseline_doubt: BaselineDoubt | None = None
    """Why the baseline may not be the condition from before the change, where nobody named it."""
    imported: bool = False
    """Whether some figures came from logs or tables, which no command of mitpack can measure again."""

    @property
    def live(self) -> bool:
        return self.contrast.kind == "live"

    @property
    def odd_costs(self) -> list[Caution]:
        """One for each node whose costs are unlike its peers'."""
        return [caution for caution in self.cautions if caution.kind == CautionKind.ODD_COST]

    @property
    def odd_nodes(self) -> list[str]:
        return [caution.names[0] for caution in self.odd_costs]

    def has_caution(self, kind: CautionKind) -> bool:
        return any(caution.kind == kind for caution in self.cautions)


def with_steps(comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Each step comes before the whole that it is a part of, and live runs come last."""
    ordered = sorted(comparisons, key=lambda comparison: (comparison.live, len(comparison.steps)))
    return [each for comparison in ordered for each in (*comparison.steps, comparison)]


Outcome = Literal["pass", "fail", "undecided"]
ReasonKind = Literal[
    # These fail the gate.
    "slower",
    "broken",
    "not-back",
    # These leave it undecided.
    "unproven",
    "fails-more-often",
    "not-compared",
    "nothing-compared",
    "file-order",
    "not-measured-first",
    "kexec",
    "steps-left",
    # This is what a gate that passes shows.
    "closest",
]


class Limits(Struct, frozen=True):
    """The largest costs that pass, in percent."""

    default_pct: float
    classes_pct: dict[str, float] = {}


class Reason(Struct, frozen=True, kw_only=True):
    kind: ReasonKind
    baseline: str | None = None
    candidate: str | None = None
    figure: Row | Mean | None = None
    limit_pct: float | None = None
    settles_at: int | None = None
    """For an unproven figure, the replicates a side that should decide it; None if there would be too many."""
    gap: Gap | None = None
    nodes: tuple[str, ...] = ()
    """The nodes that the new system of an update did not bring back."""


class Gate(Struct, frozen=True, kw_only=True):
    """Whether a candidate was shown to be harmless."""

    outcome: Outcome
    limits: Limits
    reasons: tuple[Reason, ...]
    """All that decides the outcome, with the gravest first."""
    provisional: bool = False
    comparisons: int = 0
    """How many pairs of conditions were judged."""
    control_moved_pct: float | None = None
    families: dict[str, Outcome] = {}
    """The outcome of each CPU family, where a study's fleet has several. The reasons are those of the worst."""
    odd_nodes: tuple[str, ...] = ()
    """The nodes whose costs are unlike their peers'. They widen the intervals."""

    @property
    def lacks_baseline(self) -> bool:
        return any(reason.kind in ("file-order", "not-measured-first") for reason in self.reasons)
