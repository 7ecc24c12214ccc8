"""The site's figures. These are the keys of its figures.json."""

from typing import Literal

from msgspec import Struct, field

from mitpack.records.classes import WorkloadClass
from mitpack.records.comparison import ReplicateKind, Verdict
from mitpack.records.contrast import Contrast
from mitpack.records.run import Profile, Sweep

Mark = Literal[
    "published",
    "boots and nodes not stated",
    "imported",
    "live",
    "virtual",
    "outside the image",
    "unlisted image",
    "different images",
    "different machines",
    "different settings",
    "speed changed",
    "kexec",
    "busy machine",
    "failed trials",
    "no clean contrast",
    "site default",
    "custom condition",
    "update",
    "own benchmark",
    "own command",
    "own program",
    "changed sizes",
]


class Entry(Struct, frozen=True, kw_only=True):
    family: str
    contrast: Contrast
    workload_class: WorkloadClass | None
    benchmark: str | None
    """None for the mean of the class."""
    revision: int | None = None
    identity: str | None = None
    """Of the benchmark's software."""
    profile: Profile | None = None
    nodes: int = 1
    stand_in: bool = False
    cost_pct: float | None = None
    low_pct: float | None = None
    high_pct: float | None = None
    verdict: Verdict | None = None
    stalling: bool = False
    """A few trials took far longer than the rest, so the cost is that of the plain mean time. If pooled, in any lab."""


class Result(Entry, frozen=True, kw_only=True):
    """What one submission found."""

    submission: str = field(name="study")
    """LAB/NAME"""
    marks: tuple[Mark, ...]
    """Why it is not pooled."""
    scratch: str | None = None
    provisional: bool = False
    sweep: Sweep | None = None
    range_pct: tuple[float, float] | None = None
    words: str | None = None
    replicates: tuple[int, int] | None = None
    """On each side."""
    replicate: ReplicateKind | None = None
    """What they count: boots, nodes or pairs."""

    @property
    def lab(self) -> str:
        return self.submission.partition("/")[0]


class Pooled(Entry, frozen=True, kw_only=True):
    labs: tuple[str, ...]
    provisional_labs: int
    benchmarks: tuple[str, ...] = ()
    """Each of the labs ran all of these."""
    submissions: tuple[str, ...] = ()
    lab_costs_pct: tuple[float, ...] = ()
    """What each of `labs` brought into the pool: the mean over its studies."""
