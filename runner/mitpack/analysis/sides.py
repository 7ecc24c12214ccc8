"""Sort runs into the sides of comparisons: one side for each label and condition."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mitpack.errors import InputError, suggest
from mitpack.host.bootflags import switched_off
from mitpack.host.state import state, vulnerable_lines
from mitpack.records.host import Condition, Host, Observation
from mitpack.records.run import Run, Trial

# Which of partial and kernel-only protects less depends on the lines, so they share a rank.
_PROTECTION = {"unprotected": 0, "unknown": 1, "partial": 2, "kernel-only": 2, "full": 3}


class Part(Struct, frozen=True):
    """One run's trials in one condition."""

    run: Run
    condition: Condition
    trials: tuple[Trial, ...]


class Side(Struct, frozen=True):
    name: str
    parts: tuple[Part, ...]

    @property
    def label(self) -> str | None:
        return self.parts[0].condition.label

    @property
    def observed(self) -> Observation | None:
        return self.parts[0].condition.observed

    @property
    def trials(self) -> Iterator[Trial]:
        return (trial for part in self.parts for trial in part.trials)

    @property
    def hosts(self) -> list[Host]:
        """Each boot of each machine that ran a trial, once for each run."""
        found = []
        for part in self.parts:
            used = {boot for trial in part.trials for boot in zip(trial.hosts, trial.boots, strict=True)}
            found += [host for host in part.run.hosts if (host.name, host.boot) in used]
        return found


def _parts(run: Run) -> list[Part]:
    return [Part(run, c, tuple(trial for trial in run.trials if trial.condition == c.id)) for c in run.conditions]


def live_sides(run: Run) -> list[Side]:
    return [Side(part.condition.label or part.condition.id, (part,)) for part in _parts(run)]


def boot_sides(runs: Sequence[Run]) -> list[Side]:
    """In the order first seen. A label never pools what was observed to differ, or guests with bare metal."""
    groups: dict[bytes, list[Part]] = {}
    for part in (part for run in runs for part in _parts(run) if part.trials):
        virtual = any(host.virtual for host in part.run.hosts)
        key = msgspec.json.encode((part.condition.label, part.condition.observed, virtual), order="sorted")
        groups.setdefault(key, []).append(part)
    sides = [Side(p[0].condition.label or state(p[0].condition.observed), tuple(p)) for p in groups.values()]
    if len(sides) == 1 and sides[0].label is None and len(sides[0].parts) == 2:
        # Two unlabelled runs in one condition can only be meant against each other.
        sides = [Side(sides[0].name, (part,)) for part in sides[0].parts]
    total, seen = Counter(side.name for side in sides), Counter[str]()
    named = []
    for side in sides:
        seen[side.name] += 1
        named.append(replace(side, name=f"{side.name} #{seen[side.name]}") if total[side.name] > 1 else side)
    return named


def _protection(side: Side) -> tuple[int, ...]:
    observed = side.observed or Observation(vulnerabilities={})
    process = observed.process
    return (
        _PROTECTION[state(observed)],
        -len(vulnerable_lines(observed)),
        -len(switched_off(observed.boot_flags)),
        observed.ibpb is not False,
        (process.store_bypass or "").endswith("mitigated") + (process.indirect_branch or "").endswith("disabled"),
        observed.smt == "off",
    )


def choose_baseline(sides: Sequence[Side], wanted: str | None) -> Side:
    """The side asked for, or else the least protected, or else the first."""
    if wanted is None:
        return min(sides, key=_protection)
    matching = [side for side in sides if side.name == wanted] or [side for side in sides if side.label == wanted]
    names = [side.name for side in sides]
    if not matching:
        raise InputError(f"--baseline {wanted}: no condition has this name. {suggest(wanted, names)}")
    if len(matching) > 1:
        raise InputError(f"--baseline {wanted}: several conditions have this label. Choose from: {', '.join(names)}.")
    return matching[0]
