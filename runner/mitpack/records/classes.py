"""The workload classes. A new class is one row of this table."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

Role = Literal["application", "server", "storage", "microbenchmark"]
"""What a class's costs say about a centre's jobs.

An application behaves like a whole job, and counts in the mean that the answer gives. A server runs beside the jobs,
and loses far more than they do, so the answer gives it a figure of its own. Storage stands for the part of a job that
reads and writes. A microbenchmark times single calls or messages: it shows the worst case, never stands for a job, and
never calibrates an estimate.
"""


class ClassFacts(Struct, frozen=True):
    title: str
    role: Role
    uses_scratch: bool = False
    """Whether the disk bears on its figures, so that it runs on each scratch target."""
    short_title: str | None = None
    """For a narrow column, where the title is too long."""
    assumed_share: float | None = None
    """The share of time in the kernel that stands for it in the site's estimates. The pages state it."""


# In the order in which they are shown.
CLASSES = {
    "compute": ClassFacts("Compute", "application", assumed_share=0.02),
    "hep": ClassFacts("High-energy physics", "application", assumed_share=0.02),
    "build": ClassFacts("Builds", "application", uses_scratch=True, assumed_share=0.25),
    "python": ClassFacts("Python", "application", uses_scratch=True, assumed_share=0.15),
    "services": ClassFacts("Services", "server", uses_scratch=True, assumed_share=0.55),
    "io": ClassFacts("Storage (I/O)", "storage", uses_scratch=True, assumed_share=0.5),
    "mpi": ClassFacts("MPI microbenchmarks", "microbenchmark", short_title="MPI messages"),
    "kernel": ClassFacts("Kernel microbenchmarks", "microbenchmark", short_title="Kernel calls"),
}

# msgspec refuses any name that the table lacks. A type checker can't read the names from a table.
if TYPE_CHECKING:
    WorkloadClass = str
else:
    WorkloadClass = Literal[*CLASSES]


def role_of(name: WorkloadClass | None) -> Role | None:
    return CLASSES[name].role if name else None


def with_role(role: Role) -> list[WorkloadClass]:
    return [name for name, facts in CLASSES.items() if facts.role == role]


def uses_scratch(name: WorkloadClass | None) -> bool:
    return name is not None and CLASSES[name].uses_scratch
