"""What two sides differ in: mitigations, the contrast that those amount to, and confounders."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from mitpack.analysis.sides import Side
from mitpack.host import bootflags
from mitpack.host.state import state, status
from mitpack.records.comparison import Difference
from mitpack.records.host import Observation

_MISSING = "not reported"
# The parts of other flaws' lines that follow SMT.
_SMT_CLAUSE = re.compile(r"[;,] (SMT|STIBP)[^;,]*")


def _aspects(observed: Observation) -> dict[str, str | None]:
    return {
        **observed.vulnerabilities,
        "microcode": observed.microcode,
        "boot flags": " ".join(bootflags.effective(observed.boot_flags)) or "none",
        "SMT": observed.smt,
        "ibpb flag": None if observed.ibpb is None else "present" if observed.ibpb else "absent",
        "process: store bypass": observed.process.store_bypass,
        "process: indirect branch": observed.process.indirect_branch,
        "process: seccomp": observed.process.seccomp,
    }


def mitigations(a: Observation | None, b: Observation | None) -> tuple[Difference, ...]:
    if a is None or b is None:
        return ()
    before, after = _aspects(a), _aspects(b)
    return tuple(
        Difference(name=name, baseline=before.get(name) or _MISSING, candidate=after.get(name) or _MISSING)
        for name in before | after
        if before.get(name) != after.get(name)
    )


def _by_processor(a: Side, b: Side) -> dict[str, tuple[Observation | None, Observation | None]]:
    before, after = a.observations, b.observations
    return {kind: (before[kind], after[kind]) for kind in before if kind in after} or {"": (a.observed, b.observed)}


def mitigations_between(a: Side, b: Side) -> tuple[Difference, ...]:
    pairs = _by_processor(a, b)
    return tuple(
        replace(difference, name=f"{difference.name} ({kind})") if len(pairs) > 1 else difference
        for kind, pair in pairs.items()
        for difference in mitigations(*pair)
    )


def contrast_between(a: Side, b: Side) -> str:
    found = {contrast(*pair) for pair in _by_processor(a, b).values()}
    return found.pop() if len(found) == 1 else "other"


def contrast(a: Observation | None, b: Observation | None) -> str:
    """The same for either order of the sides. Whatever isn't one clean step is `other`."""
    if a is None or b is None or a.process.seccomp != b.process.seccomp:
        return "other"
    if (state(a) == "unprotected") != (state(b) == "unprotected"):
        return _against_unprotected(b if state(a) == "unprotected" else a)
    lines = [
        name
        for name in a.vulnerabilities | b.vulnerabilities
        if _SMT_CLAUSE.sub("", a.vulnerabilities.get(name, "")) != _SMT_CLAUSE.sub("", b.vulnerabilities.get(name, ""))
    ]
    flags = {
        flag.partition("=")[0] for flag in {*bootflags.effective(a.boot_flags)} ^ {*bootflags.effective(b.boot_flags)}
    }
    if a.smt != b.smt:
        return "smt" if a.microcode == b.microcode and not lines and flags <= {"nosmt", "mitigations"} else "other"
    if a.microcode != b.microcode:
        return "microcode" if flags <= bootflags.MICROCODE else "other"
    if len(lines) == 1 and all(status(lines[0], o.vulnerabilities.get(lines[0], "")) != "unknown" for o in (a, b)):
        return f"only:{lines[0]}"
    return "other"


def _against_unprotected(protected: Observation) -> str:
    if state(protected) == "unknown" or bootflags.switched_off(protected.boot_flags):
        return "other"
    return "kernel" if state(protected) == "kernel-only" else "all"


def _settings(side: Side, benchmarks: set[str]) -> Iterator[tuple[str, str | None]]:
    for host in side.hosts:
        yield "CPU", (host.cpu.model or host.cpu.family) if host.cpu else None
        yield "virtual machine", None if host.virtual is None else "yes" if host.virtual else "no"
        yield from host.settings.items()
    for part in side.parts:
        if pack := part.run.pack:
            yield "pack digest", f"{pack.digest[:19]}{'' if pack.image else ' (outside the image)'}"
        if len(part.run.scratch) > 1:
            yield "first scratch target", part.run.scratch[0].name
        for scratch in part.run.scratch:
            yield f"scratch file system{f' of {scratch.name}' if scratch.name else ''}", scratch.file_system
        for benchmark in part.run.benchmarks:
            if benchmark.name in benchmarks:
                yield f"definition of {benchmark.name}", benchmark.definition
    for trial in side.trials:
        if trial.status == "ok" and trial.benchmark in benchmarks:
            yield from trial.settings.items()


def confounders(a: Side, b: Side, benchmarks: set[str]) -> tuple[str, ...]:
    """Everything else that differed, and that bears on the benchmarks compared."""
    values: dict[str, tuple[set[str], set[str]]] = {}
    for index, side in enumerate((a, b)):
        for name, value in _settings(side, benchmarks):
            if value is not None:
                values.setdefault(name, (set(), set()))[index].add(value)
    return tuple(
        f"{name}: {_listed(before)} -> {_listed(after)}" for name, (before, after) in values.items() if before != after
    )


def _listed(values: set[str]) -> str:
    return " or ".join(sorted(values)) or "none recorded"
