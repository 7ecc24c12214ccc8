"""Sort runs into the sides of comparisons: one side for each label and condition."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mitpack.errors import InputError, suggest
from mitpack.host.bootflags import effective, switched_off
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

    @property
    def processor(self) -> str:
        """The kind of CPU that was observed. Each kind has vulnerability lines and microcode of its own."""
        cpu = self.run.hosts[0].cpu if self.condition.observed else None
        return f"{cpu.family} {cpu.ids or ''}".strip() if cpu else ""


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
    def observations(self) -> dict[str, Observation | None]:
        """By kind of CPU. A mixed fleet has several."""
        return {part.processor: part.condition.observed for part in self.parts}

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
    trials: dict[str, list[Trial]] = {condition.id: [] for condition in run.conditions}
    for trial in run.trials:
        trials[trial.condition].append(trial)
    return [Part(run, condition, tuple(trials[condition.id])) for condition in run.conditions]


def live_sides(run: Run) -> list[Side]:
    return [Side(part.condition.label or part.condition.id, (part,)) for part in _parts(run)]


def _setting(part: Part) -> bytes:
    """What an administrator chose, and so what must be equal within a side whatever the CPU."""
    observed = part.condition.observed
    chosen = observed and (effective(observed.boot_flags), observed.process.seccomp, state(observed) == "unprotected")
    virtual = any(host.virtual for host in part.run.hosts)
    return msgspec.json.encode((part.condition.label, part.condition.label or state(observed), chosen, virtual))


def _outcome(part: Part) -> bytes:
    observed = part.condition.observed
    return msgspec.json.encode(observed and replace(observed, boot_flags=()), order="sorted")


def boot_sides(runs: Sequence[Run]) -> list[Side]:
    """In the order first seen. A label never pools what differs on one kind of CPU, or guests with bare metal."""
    parts = [(part, _setting(part), _outcome(part)) for run in runs for part in _parts(run) if part.trials]
    outcomes: dict[tuple[bytes, str], Counter[bytes]] = {}
    for part, setting, outcome in parts:
        outcomes.setdefault((setting, part.processor), Counter())[outcome] += 1
    groups: dict[tuple[bytes, bytes | None], list[Part]] = {}
    for part, setting, outcome in parts:
        usual = outcomes[setting, part.processor].most_common(1)[0][0]
        groups.setdefault((setting, None if outcome == usual else outcome), []).append(part)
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


def protection(side: Side) -> tuple[int, ...]:
    observed = side.observed or Observation(vulnerabilities={})
    process = observed.process
    return (
        _PROTECTION[state(observed)],
        -len(vulnerable_lines(observed)),
        -len(switched_off(observed.boot_flags)),
        observed.ibpb is not False,
        (process.store_bypass or "").endswith("mitigated") + (process.indirect_branch or "").endswith("disabled"),
        observed.smt == "off",
        # Later microcode adds mitigations that no line need show.
        int(revision[0], 16) if (revision := re.match(r"0x[0-9a-f]{1,16}", observed.microcode or "")) else 0,
    )


def hub_of_study(sides: Sequence[Side]) -> Side | None:
    """The protected side of a study that switches mitigations off one at a time. The others compare with it alone."""
    if len(sides) < 3 or not all(part.run.plan and part.run.plan.study for side in sides for part in side.parts):
        return None
    off = [set(switched_off(side.observed.boot_flags if side.observed else ())) for side in sides]
    hubs = [side for side, own in zip(sides, off, strict=True) if sum(own < other for other in off) == len(off) - 1]
    return hubs[0] if hubs else None


def choose_baseline(sides: Sequence[Side], wanted: str | None) -> Side:
    """The side asked for, or else the least protected, or else the first."""
    if wanted is None:
        return min(sides, key=protection)
    matching = [side for side in sides if side.name == wanted] or [side for side in sides if side.label == wanted]
    names = [side.name for side in sides]
    if not matching:
        raise InputError(f"--baseline {wanted}: no condition has this name. {suggest(wanted, names)}")
    if len(matching) > 1:
        raise InputError(f"--baseline {wanted}: several conditions have this label. Choose from: {', '.join(names)}.")
    return matching[0]
