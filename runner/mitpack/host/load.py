"""How many CPUs other processes kept busy during a trial. The counters are read before and after it, never during it.

/proc/stat counts the whole machine, whatever control group or container this process is in (proc_stat(5)). The time of
those that work for the trial is taken off: the trial's own processes, the runner, a benchmark's daemons, the
kernel's threads, and the helper that serves the image. Interrupts have fields of their own, which are not read.
"""

import os
import time
from pathlib import Path

from mitpack.files import read_fact
from mitpack.host.processes import PROC, TICK, CpuTime, Processes, descendants, running, total_time
from mitpack.records.run import Usage

SHORTEST_SECONDS = 0.05
"""The counters move in ticks of 10 ms, which say nothing about a shorter trial."""
_ROUNDING = 2 * TICK
_IMAGE_SERVERS = frozenset({"squashfuse", "squashfuse_ll", "fuse-overlayfs", "fuse2fs"})


def machine_time(proc: Path = PROC) -> CpuTime | None:
    """The time that all CPUs have spent in processes since the boot."""
    words = (read_fact(proc / "stat") or "").split(maxsplit=4)
    if len(words) < 4 or words[0] != "cpu":
        return None
    user, nice, system = map(int, words[1:4])
    return CpuTime((user + nice) * TICK, system * TICK)


def _time_of_daemons(processes: Processes) -> CpuTime:
    """Between trials, the runner's only descendants are a benchmark's daemons."""
    return total_time(processes, descendants(processes, os.getpid()))


def _time_of_helpers(before: Processes, after: Processes) -> CpuTime:
    total = _time_of_daemons(after) - _time_of_daemons(before)
    for pid, process in after.items():
        if process.in_kernel or process.name in _IMAGE_SERVERS:
            earlier = before[pid].own_time if pid in before else CpuTime()
            total += process.own_time - earlier
    return total


def busy_cpus(cpu_seconds: float, seconds: float) -> float | None:
    """CPU time that is not the trial's, as a number of CPUs. What the counters' rounding can explain doesn't count."""
    if seconds < SHORTEST_SECONDS:
        return None
    return round(max(0, cpu_seconds - _ROUNDING) / seconds, 3)


class Meter:
    """Made just before a trial starts, and asked just after it has ended."""

    def __init__(self, proc: Path = PROC) -> None:
        self._proc = proc
        self._processes = running(proc)
        self._runner_seconds = time.process_time()
        self._machine = machine_time(proc)
        self._started = time.monotonic()

    def other_load(self, trial: Usage) -> float | None:
        machine = machine_time(self._proc)
        seconds = time.monotonic() - self._started
        runner_seconds = time.process_time() - self._runner_seconds
        if machine is None or self._machine is None or seconds < SHORTEST_SECONDS:
            return None
        processes = running(self._proc)
        ours = CpuTime(trial.user_seconds, trial.system_seconds) + _time_of_helpers(self._processes, processes)
        others = machine - self._machine - ours
        if any(process.in_kernel for process in processes.values()):
            return busy_cpus(others.user + others.system - runner_seconds, seconds)
        # A container hides the kernel's threads. They have no user time, so that alone is surely a neighbour's.
        return busy_cpus(others.user + min(0, others.system) - runner_seconds, seconds)
