"""A run and its trials. Raw values only: every summary is derived when it is needed."""

import math
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType

from mitpack.records.classes import WorkloadClass
from mitpack.records.host import KEXEC, Condition, Host

FORMAT = 1

Kind = Literal["boot", "live", "imported", "published"]
Profile = Literal["smoke", "quick", "standard"]
Toggle = Literal["ssbd", "indirect-branch", "none"]
Better = Literal["lower", "higher"]
UsageCovers = Literal["program", "program-and-launcher", "launcher"]
SkipKind = Literal[
    "left-out",
    "not-supplied",
    "cpu-feature",
    "missing-program",
    "missing-input",
    "host-feature",
    "cpus",
    "disk-space",
    "memory",
    "shared-memory",
    "one-node",
    "too-few-ranks",
    "unshared-scratch",
]
Value = bool | int | float | str
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Moment = Annotated[datetime, Meta(tz=True)]

CONTROL = "kernel/control"
SERVICE_NETWORK = "service network"
"""The setting that a trial has if the runner started a service for it."""
UNNAMED = "an unnamed node"
"""The machine of a table or a log that names none."""
_NETWORKED = frozenset({"nfs", "nfs4", "lustre", "gpfs", "beegfs", "ceph", "cifs", "smb3", "panfs", "wekafs", "afs"})


def normal_name(name: str) -> str:
    """One spelling for names that look alike: macOS writes an accent as a character of its own, and Linux doesn't."""
    return unicodedata.normalize("NFC", name)


class Pack(Struct, frozen=True, kw_only=True):
    version: str
    digest: str
    image: bool
    manifest: dict[str, str] = {}
    """Every package in the image, as "debian/NAME" or "python/NAME", with its exact version."""
    identities: dict[str, str] | None = None
    """For each benchmark of the image, a hash of all that affects its measurement. Equal ones can be pooled."""


class Metric(Struct, frozen=True, kw_only=True):
    name: str
    unit: str
    better: Better

    def from_log(self, logarithm: float) -> float:
        """The value, from its logarithm as the analysis has it: negated where higher is better."""
        return math.exp(min(700, logarithm if self.better == "lower" else -logarithm))


class Sweep(Struct, frozen=True, kw_only=True):
    """A benchmark's place among those of its suite that differ in one size only."""

    name: str
    bytes: Annotated[int, Meta(gt=0, le=2**63 - 1)]


class Benchmark(Struct, frozen=True, kw_only=True):
    """What a reader needs to know of a benchmark without its suite file."""

    name: str
    metrics: Annotated[tuple[Metric, ...], Meta(min_length=1)]
    """The first is the headline."""
    revision: int = 1
    workload_class: WorkloadClass | None = None
    summary: str = ""
    stands_for: tuple[str, ...] = ()
    stand_in: bool = False
    control: bool = False
    definition: str | None = None
    """A hash of its commands, which shows an edit that was made without a new revision."""
    sweep: Sweep | None = None
    own: bool | None = None
    """True for a command that the user gave after `--`. It is the lab's own, and is never pooled."""


class Scratch(Struct, frozen=True, kw_only=True):
    name: str | None = None
    paths: tuple[str, ...]
    file_system: str | None = None

    @property
    def networked(self) -> bool:
        return not _NETWORKED.isdisjoint((self.file_system or "").split(", "))


class Sample(Struct, frozen=True, kw_only=True):
    metric: str
    value: Annotated[float, Meta(gt=0)]
    error: Annotated[float, Meta(ge=0)] | None = None
    """An imported ±, read as a standard error."""


class Usage(Struct, frozen=True, kw_only=True):
    """What the whole process tree of a trial used. The trial says whose time the user and system seconds are."""

    user_seconds: float
    system_seconds: float
    peak_memory_bytes: Count
    """Of the largest single process."""
    minor_faults: Count
    major_faults: Count
    voluntary_switches: Count
    involuntary_switches: Count
    throttled_seconds: float | None = None
    service_seconds: float | UnsetType = UNSET
    """The part of the user and system seconds that the benchmark's service used. The other counts leave it out.

    Without a service it is not written. Earlier submissions then stay just what `submit` writes, and are read quickly.
    """


class Footprint(Struct, frozen=True, kw_only=True):
    """Counted in the warm-up, as counting would disturb a timed trial."""

    allocations: Count
    allocated_bytes: Count
    peak_virtual_bytes: Count
    """Of the largest single process."""


WarningKind = Literal[
    "cached-reads",
    "uncached-reads",
    "tcp",
    "unknown-transport",
    "nodes-apart",
    "generic-blas",
    "unsteady-storage",
    "best-only",
    "summary-only",
    "unended-line",
    "other",
]
_WARNING_KINDS: dict[str, WarningKind] = {kind: kind for kind in get_args(WarningKind)}

# The first release stored no kinds. These are the beginnings of all that it wrote, in runs and in their public copies.
_FIRST_WARNINGS: dict[str, WarningKind] = {
    "Eviction did not work": "cached-reads",
    "the kernel fetched under half": "cached-reads",
    "the kernel did not count TestDFSIO's reads": "cached-reads",
    "Reads may have come from a cache": "cached-reads",
    "The files did not stay in the page cache": "uncached-reads",
    "Cached reads came from the device": "uncached-reads",
    "Open MPI fell back to TCP": "tcp",
    "The ranks went, or may have gone, over TCP": "tcp",
    "Open MPI did not say how it went": "unknown-transport",
    "The nodes did not start together": "nodes-apart",
    "OpenBLAS fell back": "generic-blas",
}


class TrialWarning(Struct, frozen=True):
    """What a trial warns of. The kind is the fact, and the text is what its author wrote about it."""

    kind: WarningKind
    text: str


def of_first_release(text: str) -> TrialWarning:
    """The migration of a warning that was stored without its kind."""
    for beginning, kind in _FIRST_WARNINGS.items():
        if text.startswith(beginning):
            return TrialWarning(kind, text)
    return TrialWarning("other", text)


def of_line(rest: str) -> TrialWarning:
    """From what follows `mitpack warning` in a benchmark's output: `KIND: TEXT`, or only a text."""
    word, _, text = rest.partition(": ")
    if word in _WARNING_KINDS and text:
        return TrialWarning(_WARNING_KINDS[word], text)
    return TrialWarning("other", rest)


class Series(Struct, frozen=True):
    """The trials of a run that did the same work in the same place."""

    benchmark: str
    scratch: str | None
    nodes: int


class Trial(Struct, frozen=True, kw_only=True):
    benchmark: str
    condition: str
    hosts: Annotated[tuple[str, ...], Meta(min_length=1)]
    boots: tuple[str, ...]
    """The boot of each host, in the same order."""
    status: Literal["ok", "failed"]
    params: dict[str, Value] = {}
    samples: tuple[Sample, ...] = ()
    scratch: str | None = None
    started: Moment | None = None
    seconds: float | None = None
    round: int | None = None
    warmup: bool = False
    pair: int | None = None
    usage: Usage | None = None
    placement: tuple[str, ...] = ()
    """The CPUs that each rank was allowed, by rank."""
    settings: dict[str, str] = {}
    warnings: tuple[str, ...] = ()
    reason: str | None = None
    log: str | None = None
    footprint: Footprint | None = None
    boot_number: int | None = None
    """What shows the order of the boots in a table or an import, which have no times."""
    other_load: Annotated[float, Meta(ge=0)] | None = None
    """How many CPUs other processes kept busy during the trial, on average. None where it was not observed."""
    source_digest: str | None = None
    """In an import, a hash of the log that the figures came from. It shows a log that was imported twice."""
    disk_full: bool | None = None
    """True if it failed because a disk had no room. It is then repeated when the run is resumed."""
    warning_kinds: tuple[WarningKind, ...] | None = None
    """The kind of each of `warnings`. The first release stored none."""
    usage_covers: UsageCovers | None = None
    """Whose user and system time `usage` has. In the first release, which has None, it included the launcher's."""

    @property
    def typed_warnings(self) -> list[TrialWarning]:
        if self.warning_kinds is None or len(self.warning_kinds) != len(self.warnings):
            return list(map(of_first_release, self.warnings))
        return list(map(TrialWarning, self.warning_kinds, self.warnings))

    @property
    def series(self) -> Series:
        return Series(self.benchmark, self.scratch, len(self.hosts))


def boot_number(name: str) -> int | None:
    """A boot's place in the order, where it is called 3 or boot-3."""
    found = re.fullmatch(r"(?:boot)?[ _#-]?(\d{1,9})(?:[.,]0+)?", name, re.I)
    return int(found[1]) if found else None


class Skip(Struct, frozen=True, kw_only=True):
    benchmark: str
    reason: str
    """The cause and the remedy, for a person to read."""
    scratch: str | None = None
    kind: SkipKind | None = None
    """The cause, for a program to read. The first release stored none."""

    @property
    def title(self) -> str:
        return f"{self.benchmark} on {self.scratch}" if self.scratch else self.benchmark


class Plan(Struct, frozen=True, kw_only=True):
    """What was asked for: with the suites, enough to derive the same trials in the same order."""

    profile: Profile
    rounds: int
    """Trials of each benchmark or, in a live run, pairs."""
    seed: int
    overrides: tuple[str, ...] = ()
    toggle: Toggle | None = None
    adaptive: bool = False
    """A benchmark stops before the last round, once its mean is precise."""
    study: str | None = None
    """The id of the study that the run is a step of."""
    step: int | None = None
    """The number of the study's step. Runs of the first release have none."""
    through_firmware: bool = False
    """Whether the step's study ruled out a boot by kexec."""

    @property
    def allowed_kexec(self) -> bool:
        """An earlier release's script booted so, and left no record of it. The first release had no script."""
        return self.step is not None and not self.through_firmware


class Outline(Struct, frozen=True, kw_only=True):
    """Enough of an imported log to know it again after it has grown. White space doesn't count."""

    size: int
    beginnings: str
    """Short hashes of ever longer beginnings of the log, joined."""


class Source(Struct, frozen=True, kw_only=True):
    """The publication or the files that figures were taken from."""

    title: str
    authors: str | None = None
    date: str | None = None
    url: str | None = None
    logs: dict[str, Outline] | None = None
    """By the `source_digest` of their trials."""


class Figure(Struct, frozen=True, kw_only=True):
    """What authors reported where they gave no samples: a cost, a range, or only words."""

    benchmark: str
    baseline: str
    candidate: str
    hosts: tuple[str, ...] = ()
    cost_pct: float | None = None
    range_pct: tuple[float, float] | None = None
    words: str | None = None


class Run(Struct, frozen=True, kw_only=True):
    format: int
    id: str
    kind: Kind
    hosts: tuple[Host, ...]
    conditions: tuple[Condition, ...]
    """In a live run: the baseline, then the switched condition."""
    benchmarks: tuple[Benchmark, ...]
    pack: Pack | None = None
    plan: Plan | None = None
    started: Moment | None = None
    finished: Moment | None = None
    """None for a run that was cut short."""
    scratch: tuple[Scratch, ...] = ()
    skipped: tuple[Skip, ...] = ()
    trials: tuple[Trial, ...] = ()
    source: Source | None = None
    figures: tuple[Figure, ...] = ()
    under_srun: bool | None = None
    """True if a job script started its trials with srun, so that only that script can resume it."""

    @property
    def has_figures(self) -> bool:
        return any(trial.status == "ok" and not trial.warmup for trial in self.trials)

    @property
    def standing_failures(self) -> list[Trial]:
        """The failed trials, without those that were repeated and then passed."""
        passed = {(trial.series, trial.condition, trial.round) for trial in self.trials if trial.status == "ok"}
        return [
            trial
            for trial in self.trials
            if trial.status == "failed" and (trial.series, trial.condition, trial.round) not in passed
        ]


def may_follow_kexec(hosts: Iterable[Host], runs: Iterable[Run]) -> bool:
    """Whether a boot was seen to come from kexec, or belongs to a study that may have booted so."""
    seen = any(KEXEC in host.settings for host in hosts)
    return seen or any(run.plan and run.plan.allowed_kexec for run in runs)
