"""What a suite file may say. docs/reference.md explains each key."""

from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct, field

from mitpack.parsers.described import MetricSpec
from mitpack.records.classes import WorkloadClass, uses_scratch
from mitpack.records.run import Value

SUITE_FORMAT = 1
WALL_TIME = "wall_time"
"""The metric that hyperfine measures."""

T = TypeVar("T")
Argv = Annotated[tuple[str, ...], Meta(min_length=1)]
Amount = float | str
"""A number, or arithmetic over the parameters."""
Seconds = Annotated[float, Meta(gt=0, le=1e7)]
Tolerance = Annotated[float, Meta(ge=0, lt=1)]
ProgramName = Annotated[str, Meta(pattern=r"^\w[\w.+-]*\Z")]
Feature = Literal["disk", "direct-io", "io_uring"]
Scaling = Literal["weak", "strong", "pair"]
EXACT = 1e-12


class PerProfile(Struct, Generic[T], frozen=True, forbid_unknown_fields=True):
    smoke: T
    quick: T
    standard: T


class Check(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    output: str | None = None
    command: Argv | None = None
    facts: dict[str, Amount] = {}
    tolerance: Tolerance | dict[str, Tolerance] = EXACT


class Needs(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    programs: tuple[str, ...] = ()
    supplied: tuple[ProgramName, ...] = ()
    files: tuple[str, ...] = ()
    cpu_flags: tuple[str, ...] = ()
    features: tuple[Feature, ...] = ()
    disk_mib: Amount = 0
    memory_mib: Amount = 0
    shm_mib: Amount = 0


class Service(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    command: Argv
    ready: str
    seconds: Seconds = 1.0


class SweepSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: str
    bytes: Amount


class BenchmarkSpec(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    workload_class: WorkloadClass = field(name="class")
    command: Argv
    metrics: Annotated[tuple[MetricSpec, ...], Meta(min_length=1)]
    summary: str = ""
    stands_for: tuple[str, ...] = ()
    stand_in: bool = False
    control: bool = False
    studies: tuple[str, ...] = ()
    revision: int = 1
    launcher: Literal["direct", "mpi", "mpich"] = "direct"
    transport: str | None = None
    scaling: Scaling | None = None
    one_node: str | None = None
    one_node_environment: dict[str, str] = {}
    scratch: Literal["first-disk", "every-disk", "two-targets", "unused"] = "first-disk"
    count_memory: bool = False
    pin: bool = False
    pin_service: bool = False
    parser: str | None = None
    fact_patterns: dict[str, str] = {}
    service: Service | None = None
    host_network: bool = False
    sweep: SweepSpec | None = None
    params: dict[str, Value | PerProfile[Value]] = {}
    derived: dict[str, str] = {}
    inputs: tuple[str, ...] = ()
    setup: Argv | None = None
    prepare: Argv | None = None
    environment: dict[str, str] = {}
    check: Check = Check()
    needs: Needs = Needs()
    seconds: Seconds | PerProfile[Seconds] = 1.0
    time_limit: Seconds | PerProfile[Seconds] = 600.0

    @property
    def uses_scratch(self) -> bool:
        """Whether the disk is what it measures, so that it runs on each scratch target."""
        return uses_scratch(self.workload_class) and self.scratch != "unused"

    @property
    def private_network(self) -> bool:
        """Whether its commands run in a network of their own, so that no other user can reach its service."""
        return self.service is not None and not self.host_network

    @property
    def parallel(self) -> bool:
        """Whether it has ranks or, without MPI, runs a copy on each node."""
        return self.launcher != "direct" or self.scaling is not None


class Program(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sources: Argv
    compiler: str = "cc"
    flags: tuple[str, ...] = ("-O2",)


class SuiteFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int
    benchmarks: Annotated[dict[str, Any], Meta(min_length=1)]
    defaults: dict[str, Any] = {}
    programs: dict[str, Program] = {}


class Suite(Struct, frozen=True, kw_only=True):
    name: str
    folder: Path
    share: Path
    """Where the suite's install step leaves the inputs that it fetched."""
    programs: dict[str, Program] = {}
    left_out: bool = False
    """One of the pack's suites that this image was built without."""


class SuiteEntry(Struct, frozen=True):
    """One benchmark of the catalog, named `suite/name`."""

    name: str
    suite: Suite
    spec: BenchmarkSpec
