"""A benchmark's daemon, and its network. A server on the host's loopback is open to every user of the node."""

import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mitpack.catalog.planning import Job
from mitpack.files import read_fact
from mitpack.host import processes
from mitpack.host.processes import CpuTime
from mitpack.parsers.result import OutputError
from mitpack.records.run import SERVICE_NETWORK, Usage
from mitpack.run import programs
from mitpack.run.launch import TrialFolder

HOST_CLOSED = "MITPACK_HOST_CLOSED"
"""The script of an unattended study sets this to 1, once it has closed the host to other users."""


class Network(Struct, frozen=True):
    name: str | None = None
    """What a trial records of it. None for a benchmark without a service."""
    entrance: tuple[str, ...] = ()
    """The words before a command that start it in this network."""

    @property
    def settings(self) -> dict[str, str]:
        return {SERVICE_NETWORK: self.name} if self.name else {}


_OF_THE_HOST = Network("the host's")


@contextmanager
def network_for(job: Job) -> Iterator[Network]:
    """A new network, which lasts until leaving or until mitpack ends. OutputError says why there is none."""
    if not job.spec.private_network:
        yield _OF_THE_HOST if job.service else Network()
        return
    tool = programs.locate(programs.LAUNCHERS, programs.NETWORK)
    with subprocess.Popen(
        [tool, "hold"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
    ) as holder:
        assert holder.stdout is not None
        answer = holder.stdout.readline().decode(errors="replace").strip()
        if answer == "ready":
            yield Network("private", (str(tool), "join", str(holder.pid)))
        else:
            yield _present_network(tool, refusal=answer or "mitpack-network was killed")


def _present_network(tool: Path, refusal: str) -> Network:
    """The one that mitpack runs in will do, if nobody else is in it."""
    if subprocess.run([tool, "is-private"]).returncode == 0:
        return Network("the container's")
    if os.environ.get(HOST_CLOSED) == "1":
        return _OF_THE_HOST
    raise OutputError(
        f"its service would be open to the node's other users, as no private network can be had ({refusal}). "
        "Under Docker or Podman, add --network none. Otherwise allow user and network namespaces, or run it in an "
        "unattended study, which closes the host"
    )


_SECONDS_BETWEEN_LOOKS = 0.1


class Daemon(Struct, frozen=True):
    folder: TrialFolder
    supervisor: subprocess.Popen[bytes]
    network: Network

    @property
    def alive(self) -> bool:
        return self.supervisor.poll() is None

    def time_so_far(self) -> CpuTime:
        """Whatever the daemon starts stays below its supervisor, which adopts orphans."""
        return processes.time_so_far(partial(processes.tree, self.supervisor.pid)) or CpuTime()

    def wait_until(self, ready: str, limit: float) -> None:
        deadline = time.monotonic() + limit
        while not re.search(ready, read_fact(self.folder.log) or "", re.M):
            if not self.alive:
                raise OutputError("its service ended before it was ready")
            if time.monotonic() > deadline:
                raise OutputError(f"its service was not ready within {limit:g} s, which --time-limit raises")
            time.sleep(_SECONDS_BETWEEN_LOOKS)


def with_service(client: Usage, used: CpuTime) -> Usage:
    user, system = max(used.user, 0), max(used.system, 0)  # A daemon that died has no time any more.
    return replace(
        client,
        user_seconds=round(client.user_seconds + user, 6),
        system_seconds=round(client.system_seconds + system, 6),
        service_seconds=round(user + system, 6),
    )
