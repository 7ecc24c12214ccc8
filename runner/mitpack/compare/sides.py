"""Sort runs into the sides of comparisons, one for each label and condition, and split those by node or family."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.host.bootflags import effective
from mitpack.host.state import state
from mitpack.records.comparison import Grouping
from mitpack.records.host import KERNEL_RELEASE, Condition, Host, Observation, Process
from mitpack.records.run import Run, Trial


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
            teams = {(trial.hosts, trial.boots) for trial in part.trials}
            used = {boot for hosts, boots in teams for boot in zip(hosts, boots, strict=True)}
            found += [host for host in part.run.hosts if (host.name, host.boot) in used]
        return found


def _parts(run: Run) -> list[Part]:
    trials: dict[str, list[Trial]] = {condition.id: [] for condition in run.conditions}
    for trial in run.trials:
        trials[trial.condition].append(trial)
    return [Part(run, condition, tuple(trials[condition.id])) for condition in run.conditions]


def live_sides(run: Run) -> list[Side]:
    return [Side(part.condition.label or part.condition.id, (part,)) for part in _parts(run)]


class _Choice(Struct, frozen=True):
    """What an administrator chose, and so what must be equal within a side whatever the CPU."""

    label: str | None
    name: str
    virtual: bool
    boot_flags: tuple[str, ...] | None = None
    seccomp: str | None = None
    unprotected: bool = False


class _Outcome(Struct, frozen=True):
    """What the kernel made of that choice, which depends on the CPU."""

    vulnerabilities: frozenset[tuple[str, str]]
    microcode: str | None
    smt: str | None
    ibpb: bool | None
    process: Process


class _SideKey(Struct, frozen=True):
    choice: _Choice
    unusual_outcome: _Outcome | None
    """None for the outcome that most parts with this choice and this kind of CPU had."""


def _choice(part: Part) -> _Choice:
    label, observed = part.condition.label, part.condition.observed
    virtual = any(host.virtual for host in part.run.hosts)
    choice = _Choice(label, label or state(observed), virtual)
    if observed is None:
        return choice
    return replace(
        choice,
        boot_flags=effective(observed.boot_flags),
        seccomp=observed.process.seccomp,
        unprotected=state(observed) == "unprotected",
    )


def _outcome(part: Part) -> _Outcome | None:
    observed = part.condition.observed
    if observed is None:
        return None
    lines = frozenset(observed.vulnerabilities.items())
    return _Outcome(lines, observed.microcode, observed.smt, observed.ibpb, observed.process)


def boot_sides(runs: Sequence[Run]) -> list[Side]:
    """In the order first seen. A label never pools what differs on one kind of CPU, or guests with bare metal."""
    parts = [part for run in runs for part in _parts(run) if part.trials]
    choices = [_choice(part) for part in parts]
    outcomes: dict[tuple[_Choice, str], Counter[_Outcome | None]] = {}
    for part, choice in zip(parts, choices, strict=True):
        outcomes.setdefault((choice, part.processor), Counter())[_outcome(part)] += 1

    groups: dict[_SideKey, list[Part]] = {}
    for part, choice in zip(parts, choices, strict=True):
        ((usual, _),) = outcomes[choice, part.processor].most_common(1)
        outcome = _outcome(part)
        groups.setdefault(_SideKey(choice, None if outcome == usual else outcome), []).append(part)
    sides = [Side(key.choice.name, tuple(own)) for key, own in groups.items()]
    if len(sides) == 1 and sides[0].label is None:
        sides = _divided(sides[0])
    return _numbered(sides)


def _divided(side: Side) -> list[Side]:
    """Unlabelled runs in one condition can only be meant against each other if they are two, or changed kernels."""
    if len(side.parts) == 2:
        return [Side(side.name, (part,)) for part in side.parts]
    by_kernel: dict[frozenset[str | None], list[Part]] = {}
    for part in side.parts:
        kernels = frozenset(host.settings.get(KERNEL_RELEASE) for host in part.run.hosts)
        by_kernel.setdefault(kernels, []).append(part)
    return [Side(side.name, tuple(parts)) for parts in by_kernel.values()]


def _numbered(sides: Sequence[Side]) -> list[Side]:
    total = Counter(side.name for side in sides)
    seen = Counter[str]()
    named = []
    for side in sides:
        seen[side.name] += 1
        if total[side.name] > 1:
            named.append(replace(side, name=f"{side.name} #{seen[side.name]}"))
        else:
            named.append(side)
    return named


def _split_part(part: Part, by: Grouping) -> dict[str, Part]:
    families = {host.name: host.cpu.family if host.cpu else "unknown" for host in part.run.hosts}
    trials: dict[str, list[Trial]] = {}
    for trial in part.trials:
        names = set(trial.hosts) if by == "node" else {families[name] for name in trial.hosts}
        trials.setdefault("+".join(sorted(names)), []).append(trial)
    return {group: Part(part.run, part.condition, tuple(own)) for group, own in trials.items()}


def split_side(side: Side, by: Grouping) -> dict[str, Side]:
    parts: dict[str, list[Part]] = {}
    for whole in side.parts:
        for group, part in _split_part(whole, by).items():
            parts.setdefault(group, []).append(part)
    return {group: Side(side.name, tuple(own)) for group, own in parts.items()}


def split_sides(
    baseline: Side, candidate: Side, by: Grouping | None
) -> tuple[dict[str | None, tuple[Side, Side]], list[str]]:
    """The groups that both sides have, in the order first seen, and those that only one has."""
    if by is None:
        return {None: (baseline, candidate)}, []
    before = split_side(baseline, by)
    after = split_side(candidate, by)
    both: dict[str | None, tuple[Side, Side]] = {name: (before[name], after[name]) for name in before if name in after}
    return both, sorted(before.keys() ^ after.keys())
