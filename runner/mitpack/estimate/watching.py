"""Watch a service that is already running, and estimate its cost from the CPU time that it uses meanwhile."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from mitpack.errors import InputError, suggest
from mitpack.estimate.model import Estimator, estimate
from mitpack.files import read_fact
from mitpack.host import processes
from mitpack.host.cpu import split_fields
from mitpack.host.probe import process_state
from mitpack.host.processes import PROC, CpuTime, Processes
from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.estimate import Estimates, JobGroup
from mitpack.records.host import Process

_SECONDS_BETWEEN_READINGS = 1
_LEAST_CPU_SECONDS = 0.5
"""The kernel tells user from system time by sampling, as seldom as 100 times a second."""
_UNSEEN = (
    "If it is running, mitpack can't see it: /proc may hide other users' processes (hidepid), and Docker and Podman "
    "need --pid host."
)


class Service(Struct, frozen=True, kw_only=True):
    name: str
    choose: Callable[[Processes], Sequence[int]]
    """Its processes, among all that are running."""
    state: Process
    """That of its first process. A sandbox may have forced an opt-in mitigation on it."""


class Watched(Struct, frozen=True):
    seconds: float
    used: CpuTime


def _state(pid: int, proc: Path) -> Process:
    return process_state(split_fields(read_fact(proc / f"{pid}/status") or ""))


def of_pid(pid: int, proc: Path = PROC) -> Service:
    process = processes.running(proc).get(pid)
    if process is None:
        raise InputError(f"--pid {pid}: there is no such process. {_UNSEEN}")
    if process.in_kernel:
        raise InputError(f"--pid {pid}: this is a thread of the kernel. Give the main process of a service.")
    return Service(name=f"{process.name} ({pid})", choose=partial(processes.tree, pid), state=_state(pid, proc))


def _units(pid: int, proc: Path) -> set[str]:
    """systemd names a unit's control group after it, under both versions of control groups (cgroups(7))."""
    lines = (read_fact(proc / f"{pid}/cgroup") or "").splitlines()
    groups = {group for line in lines for group in line.split("/")[1:]}
    return {group for group in groups if group.endswith((".service", ".scope", ".slice"))}


def _is_called(unit: str, name: str) -> bool:
    """As for systemctl, .service may be left out. A template's name stands for all its instances."""
    wanted = name.removesuffix(".service")
    if unit.endswith(".service"):
        return wanted in (unit.removesuffix(".service"), unit.partition("@")[0])
    return unit == name


def _members(name: str, proc: Path, running: Processes) -> list[int]:
    return [pid for pid in running if any(_is_called(unit, name) for unit in _units(pid, proc))]


def of_unit(name: str, proc: Path = PROC) -> Service:
    running = processes.running(proc)
    members = _members(name, proc, running)
    if not members:
        known = {unit.removesuffix(".service") for pid in running for unit in _units(pid, proc)}
        hint = f"{suggest(name, known)} " if known else ""
        raise InputError(f"--unit {name}: no process belongs to such a unit of systemd. {hint}{_UNSEEN}")
    return Service(name=name, choose=partial(_members, name, proc), state=_state(min(members), proc))


def watch(service: Service, seconds: float, proc: Path = PROC) -> Watched:
    """It stops early if the service does.

    A child that its parent doesn't wait for takes its time with it when it ends. Reading every second, and leaving out
    a second in which the total fell, keeps that from spoiling the whole.
    """
    started = time.monotonic()
    used = CpuTime()
    before = processes.time_so_far(service.choose, proc)
    while before is not None and (left := started + seconds - time.monotonic()) > 0:
        time.sleep(min(left, _SECONDS_BETWEEN_READINGS))
        after = processes.time_so_far(service.choose, proc)
        if after is not None and after.user >= before.user and after.system >= before.system:
            used += after - before
        before = after
    return Watched(time.monotonic() - started, used)


def of_service(name: str, watched: Watched, estimator: Estimator, host_cautions: Sequence[Caution]) -> Estimates:
    """A service waits for requests most of the time. The cost is that of its work, so waiting doesn't count."""
    cpu_seconds = watched.used.user + watched.used.system
    if cpu_seconds < _LEAST_CPU_SECONDS:
        raise InputError(
            f"{name} used {cpu_seconds:.2f} s of CPU time in {watched.seconds:.0f} s, which is too little for an "
            "estimate. Watch it under its usual load, or for longer, as with --for 10m."
        )
    group = JobGroup(name=name, jobs=1, core_hours=cpu_seconds / 3600, system_share=watched.used.system / cpu_seconds)
    facts: dict[str, str | float] = {"seconds": watched.seconds, "busy_cpus": cpu_seconds / watched.seconds}
    return estimate([group], "service", estimator, [Caution(CautionKind.WATCHED, facts=facts), *host_cautions])
