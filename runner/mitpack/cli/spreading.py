"""How a job is spread over nodes: the options that `batch` hands on to the job that it prints."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Job, Sizing
from mitpack.catalog.scaling import at_node_counts
from mitpack.catalog.selection import EVERYTHING, select
from mitpack.cli.options import Workplace, between
from mitpack.cluster.transport import Fabric
from mitpack.errors import InputError
from mitpack.records.run import Skip


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Spreading:
    nodes: Annotated[str, Parameter(metavar="1,2,4")] = "1"
    """The node counts."""
    ranks_per_node: Annotated[int | None, Parameter(validator=between(1, 10_000))] = None
    """By default one for each core."""
    tcp: Annotated[bool, Parameter(show_default=False)] = False
    """Use TCP between nodes. Otherwise a fabric is used where UCX finds one, and TCP gives a warning."""
    mpi_env: Annotated[tuple[str, ...], Parameter(metavar="NAME=VALUE", show_default=False)] = ()
    """A variable for ranks across nodes, such as OMPI_MCA_btl_tcp_if_include=eth1."""

    @property
    def counts(self) -> list[int]:
        words = re.split(r"[,;\s]+", self.nodes.strip(",; "))
        if len(words) > 100 or not all(re.fullmatch(r"[1-9][0-9]{0,4}", word) for word in words):
            raise InputError(f"--nodes {self.nodes}: give counts, as in 1,2,4. Names of nodes go into --nodelist.")
        return sorted(set(map(int, words)))

    @property
    def fabric(self) -> Fabric:
        if bad := [text for text in self.mpi_env if not re.match(r"[A-Za-z_]\w*=", text, re.A)]:
            raise InputError(f"--mpi-env {bad[0]}: write NAME=VALUE, as in UCX_NET_DEVICES=mlx5_0:1.")
        return Fabric(self.tcp, dict(text.partition("=")[::2] for text in self.mpi_env))

    def jobs(self, names: Sequence[str], sizing: Sizing, options: Workplace) -> tuple[list[Job], list[Skip]]:
        """Without names, every benchmark that is made for several ranks or nodes."""
        entries = [
            entry
            for entry in select(load_catalog(options.suites), names or [EVERYTHING])
            if names or entry.spec.parallel
        ]
        return at_node_counts(
            entries, replace(sizing, ranks_per_node=self.ranks_per_node), self.counts, options.overrides
        )


SPREADING = Spreading()
