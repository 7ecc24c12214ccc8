"""The CPU time of processes that are running. Any user may read it in /proc (proc_pid_stat(5))."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from io import FileIO
from pathlib import Path

from msgspec import Struct

PROC = Path("/proc")
TICK = 1 / os.sysconf("SC_CLK_TCK")
_LONGEST_STAT = 4096
_KERNEL_THREAD = 0x00200000  # PF_KTHREAD
_MOST_READINGS = 5


class CpuTime(Struct, frozen=True):
    user: float = 0
    system: float = 0

    def __add__(self, other: "CpuTime") -> "CpuTime":
        return CpuTime(self.user + other.user, self.system + other.system)

    def __sub__(self, other: "CpuTime") -> "CpuTime":
        return CpuTime(self.user - other.user, self.system - other.system)


class Running(Struct, frozen=True, kw_only=True):
    name: str
    parent: int
    in_kernel: bool
    own_time: CpuTime
    """Of all its threads."""
    children_time: CpuTime
    """Of the children that it has waited for."""


Processes = Mapping[int, Running]


def _from_stat(stat: str) -> Running:
    """The name in parentheses may hold any character."""
    before, _, after = stat.rpartition(")")
    fields = after.split()
    user, system, children_user, children_system = (int(ticks) * TICK for ticks in fields[11:15])
    return Running(
        name=before.partition("(")[2],
        parent=int(fields[1]),
        in_kernel=bool(int(fields[6]) & _KERNEL_THREAD),
        own_time=CpuTime(user, system),
        children_time=CpuTime(children_user, children_system),
    )


def _read(pids: Iterable[int], proc: Path) -> Processes:
    """A large node has thousands, and this runs for every trial. So each is read with as few calls as possible."""
    found = {}
    for pid in pids:
        # A process may end meanwhile.
        with suppress(OSError), FileIO(f"{proc}/{pid}/stat") as file:
            if stat := file.read(_LONGEST_STAT):
                found[pid] = _from_stat(stat.decode(errors="replace"))
    return found


def running(proc: Path = PROC) -> Processes:
    return _read([int(entry.name) for entry in os.scandir(proc) if entry.name.isdigit()], proc)


def descendants(processes: Processes, ancestor: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, process in processes.items():
        children.setdefault(process.parent, []).append(pid)
    found = []
    waiting = children.pop(ancestor, [])
    while waiting:
        pid = waiting.pop()
        found.append(pid)
        waiting += children.pop(pid, [])
    return found


def tree(root: int, processes: Processes) -> list[int]:
    return [root, *descendants(processes, root)] if root in processes else []


def total_time(processes: Processes, pids: Iterable[int]) -> CpuTime:
    return sum((processes[pid].own_time + processes[pid].children_time for pid in pids), CpuTime())


def time_so_far(choose: Callable[[Processes], Collection[int]], proc: Path = PROC) -> CpuTime | None:
    """What the chosen processes and their ended children have used, or None if there are no such processes.

    When a child ends, its time moves to its parent. A reading during which that happened would lose it or count it
    twice, and so is repeated.
    """
    for _ in range(_MOST_READINGS):
        processes = running(proc)
        chosen = choose(processes)
        again = _read(chosen, proc)
        if all(pid in again and again[pid].children_time == processes[pid].children_time for pid in chosen):
            break
    return total_time(processes, chosen) if chosen else None
