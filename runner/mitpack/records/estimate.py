"""What the mitigations probably cost some jobs, or a centre. These are the keys of `estimate` and `impact` in JSON.

An estimate is never a verdict, and is never stored, submitted or pooled.
"""

from typing import Literal

from msgspec import Struct

from mitpack.records.cautions import Caution
from mitpack.records.comparison import Verdict
from mitpack.records.contrast import Contrast
from mitpack.records.run import UsageCovers

Basis = Literal["study", "study-of-another-family", "published"]
Subject = Literal["command", "service", "class", "name", "user", "account", "partition"]
JobGrouping = Literal["name", "user", "account", "partition"]
Origin = Literal["host", "root", "family", "any"]
"""Whose mitigations: this host's, those of --root, a family's defaults, or the costliest defaults of any CPU."""

HOURS_A_YEAR = 365 * 24

LEAST_SEEN = 0.1
"""Work whose CPU time is under this part of what was allocated to it was not seen, and its cost is unknown.

It ran on other nodes or in a daemon, or its time was not recorded, or it only waited. Its times can't tell which.
"""


class Times(Struct, frozen=True, kw_only=True):
    """What one execution of a command used."""

    user_seconds: float
    system_seconds: float
    elapsed_seconds: float
    covers: UsageCovers
    may_be_client: bool = False
    """Whether a server that it did not start may have done some of its work."""


class JobGroup(Struct, frozen=True, kw_only=True):
    """Jobs that are estimated together, and what they used."""

    name: str
    jobs: int
    core_hours: float
    system_share: float | None
    """The fraction of their time in the kernel, or None if the work of none of them was seen."""
    unknown_jobs: int = 0
    """Those of `jobs` whose work was not seen."""
    unknown_core_hours: float = 0
    partition: str | None = None
    """Where the jobs were split by partition too."""


class Accounting(Struct, frozen=True, kw_only=True):
    by: JobGrouping
    groups: tuple[JobGroup, ...]
    cautions: tuple[Caution, ...] = ()


class LeaveOneOut(Struct, frozen=True, kw_only=True):
    """How well each benchmark of a study is estimated from the others. Errors are in points of cost."""

    benchmarks: int
    mean_error: float
    largest_error: float
    mean_error_of_a_constant: float
    """If the others' mean cost were guessed instead."""
    held_pct: float
    """How often the range held the measured cost, before it was widened."""
    widened_by: float
    """The factor by which every range is widened, so that it would have held nine costs in ten."""


class Calibration(Struct, frozen=True, kw_only=True):
    families: tuple[str, ...]
    contrast: Contrast
    baseline: str
    candidate: str
    benchmarks: int
    cost_in_kernel_pct: float
    """The cost of a job that spends all its time in the kernel."""
    leave_one_out: LeaveOneOut | None
    whole: bool
    """Whether the study switched all the mitigations on. That of one mitigation, or of an update, tells of no other."""
    provisional: bool


class Published(Struct, frozen=True):
    cost_pct: float
    work: str
    source: str


class OpenCost(Struct, frozen=True):
    """A mitigation whose cost a job's time in the kernel doesn't bound."""

    mitigation: str
    in_user_code: bool
    worst: Published


class Protection(Struct, frozen=True, kw_only=True):
    """The mitigations that an estimate is for."""

    origin: Origin
    tier: str
    """The highest of those that have a bound: none, light, moderate or heavy."""
    costliest: tuple[str, ...]
    """The techniques of that tier."""
    worst_published: Published | None
    """Outside microbenchmarks, in that tier or a lower one."""
    open_costs: tuple[OpenCost, ...]


class Figures(Struct, frozen=True, kw_only=True):
    """A figure is None where there is no point figure, or where no work was seen."""

    jobs: int
    core_hours: float
    unknown_jobs: int
    unknown_core_hours: float
    """The part of `core_hours` whose work was not seen. No other figure covers it."""
    system_share_pct: float | None = None
    cost_pct: float | None = None
    low_pct: float | None = None
    high_pct: float | None = None
    core_hours_lost: float | None = None
    core_hours_lost_low: float | None = None
    core_hours_lost_high: float | None = None
    typical_pct: float | None = None
    """With no study: what similar work lost in published results, where there are enough of them."""
    bounded_high_pct: float | None = None
    """Where `high_pct` is no bound, and only the worst published: the upper end without the open costs."""


class JobEstimate(Figures, frozen=True, kw_only=True):
    name: str


class Estimates(Struct, frozen=True, kw_only=True):
    basis: Basis
    by: Subject
    family: str | None
    """The CPU family that the jobs are taken to run on."""
    calibration: Calibration | None
    estimates: tuple[JobEstimate, ...]
    """From the most core-hours lost to the fewest."""
    total: Figures
    worth_a_study: tuple[str, ...]
    """The few names that hold most of the loss."""
    warnings: tuple[str, ...]
    each: tuple["Estimates", ...] = ()
    """Where the studies have several contrasts: the estimates for every one, starting with this one."""
    protection: Protection | None = None
    families: tuple["Estimates", ...] = ()
    """For a cluster with several CPU families: the estimates that these are the sum of."""
    partitions: tuple[str, ...] = ()
    """Of one of those."""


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
    family: str | None = None


class FamilyImpact(Struct, frozen=True, kw_only=True):
    family: str
    nodes: int
    cost_pct: Range
    capacity_lost_pct: Range
    nodes_lost: Range
    node_hours_lost: Range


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
    families: tuple[FamilyImpact, ...] = ()
    """What the figures are the sum of, where the nodes were given by CPU family."""
    estimates: tuple[Estimates, ...] = ()
    """Where the jobs came from Slurm's accounting: their estimates on each family. There are then no inputs."""


class Outlook(Struct, frozen=True):
    """What a report shows of a centre."""

    impacts: tuple[Impact, ...] = ()
    estimates: Estimates | None = None
    """For the centre's accounting, where its nodes were not given."""
