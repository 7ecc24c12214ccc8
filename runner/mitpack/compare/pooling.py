"""Decide which results may be pooled, and pool them with one weight for each lab however much it measured."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare import statistics
from mitpack.host.contrasts import poolable
from mitpack.records.comparison import Method
from mitpack.records.contrast import Contrast
from mitpack.records.host import BIOS, KERNEL_RELEASE, Observation
from mitpack.records.results import Entry, Mark, Pooled, Result
from mitpack.records.run import Run, may_follow_kexec

FEWEST_LABS = 3

NOT_STATED = "not stated"
"""The boot of a published run's machine, where the source doesn't say how its figures were spread over boots."""

# An update is meant to change the kernel, and new microcode often comes with a new BIOS.
_EXPECTED_DIFFERENCES = {"update": {KERNEL_RELEASE, BIOS}, "microcode": {BIOS}}
_CONTRAST_MARKS: dict[str, Mark] = {"site-default": "site default", "custom": "custom condition", "update": "update"}

ByLab = dict[str, list[Result]]


class Known(Struct, frozen=True, kw_only=True):
    """What the site knows of the pack."""

    benchmarks: frozenset[str]
    supplied: frozenset[str] = frozenset()
    """The benchmarks that run a program which the lab brings."""


class Origin(Struct, frozen=True, kw_only=True):
    """How one comparison was measured on one CPU family."""

    runs: Sequence[Run]
    contrast: Contrast
    virtual: bool
    same_machines: bool
    """Whether a machine ran on both sides."""
    protected: Observation | None = None
    """The condition of the better protected side."""
    commands: frozenset[str] = frozenset()
    """The names of the commands that the user typed."""
    differing_settings: frozenset[str] = frozenset()
    control_moved: bool = False
    disturbed: frozenset[str] = frozenset()
    """The benchmarks during which other processes kept one side busier."""
    failing: frozenset[str] = frozenset()
    """The benchmarks that failed more often on one side."""


class Standing(Struct, frozen=True):
    marks: tuple[Mark, ...]
    """The reasons why a result is not pooled. With none, it is pooled with those of the same identity."""
    identity: str | None


def is_own(benchmark: str, runs: Iterable[Run], known: Known) -> bool:
    """Whether a lab brought the benchmark. An older image may have had benchmarks that today's pack lacks."""
    packs = [run.pack for run in runs if run.pack]
    if not packs:
        return False
    sealed = [pack.identities for pack in packs if pack.identities is not None]
    if sealed:
        return not any(benchmark in identities for identities in sealed)
    return benchmark not in known.benchmarks


def _is_confounded(origin: Origin) -> bool:
    """Whether the sides differ in anything that the contrast doesn't expect."""
    return not origin.differing_settings <= _EXPECTED_DIFFERENCES.get(origin.contrast.kind, set())


def standing(origin: Origin, benchmarks: Sequence[str], known: Known) -> Standing:
    """Who pools: every rule is here. `benchmarks` are those behind the result, or none to judge the comparison."""
    kinds = {run.kind for run in origin.runs}
    is_live = "live" in kinds
    hosts = [host for run in origin.runs for host in run.hosts]
    packs = [run.pack for run in origin.runs if run.pack]
    images = [pack for pack in packs if pack.image]
    resized = {name for run in origin.runs if run.plan for name in run.plan.overrides}
    identities = {(pack.identities or {}).get(name) for pack in images for name in benchmarks}
    reasons: dict[Mark, bool] = {
        "published": "published" in kinds,
        "boots and nodes not stated": any(host.boot == NOT_STATED for host in hosts),
        "imported": "imported" in kinds,
        "live": is_live,
        "virtual": origin.virtual,
        "outside the image": len(images) < len(packs),
        "unlisted image": any(pack.identities is None for pack in images),
        "different images": len({pack.digest for pack in packs}) > 1,
        "different machines": not origin.same_machines,
        "different settings": _is_confounded(origin),
        "speed changed": origin.control_moved,
        "kexec": not is_live and may_follow_kexec(hosts, origin.runs),
        "busy machine": not origin.disturbed.isdisjoint(benchmarks),
        "failed trials": not origin.failing.isdisjoint(benchmarks),
        _CONTRAST_MARKS.get(origin.contrast.kind, "no clean contrast"): not is_live
        and not poolable(origin.contrast, origin.protected),
        "own benchmark": any(is_own(name, origin.runs, known) for name in benchmarks if name not in origin.commands),
        "own command": not origin.commands.isdisjoint(benchmarks),
        "own program": bool(packs) and not known.supplied.isdisjoint(benchmarks),
        "changed sizes": not resized.isdisjoint(benchmarks),
    }
    identity = None
    if len(benchmarks) == 1 and len(identities) == 1:
        (identity,) = identities
    elif len(benchmarks) == 1 and identities:
        reasons["different images"] = True
    return Standing(tuple(mark for mark, applies in reasons.items() if applies), identity)


def _subject(result: Result) -> Entry:
    """What results must share to be pooled."""
    return Entry(
        family=result.family,
        contrast=result.contrast,
        workload_class=result.workload_class,
        benchmark=result.benchmark,
        revision=result.revision,
        identity=result.identity,
        profile=result.profile,
        nodes=result.nodes,
    )


def _of_class(benchmarks: Sequence[ByLab]) -> ByLab:
    """Every lab in a class's figure ran the same benchmarks. Of the choices, the one with the most results is taken."""

    def shared_by(labs: tuple[str, ...]) -> list[ByLab]:
        return [benchmark for benchmark in benchmarks if benchmark.keys() >= set(labs)]

    choices = sorted({tuple(sorted(benchmark)) for benchmark in benchmarks})
    chosen = max(choices, key=lambda labs: (len(labs) * len(shared_by(labs)), len(labs)))
    shared = shared_by(chosen)
    return {lab: [result for benchmark in shared for result in benchmark[lab]] for lab in chosen}


def _of_lab(results: Sequence[Result]) -> float:
    """A benchmark counts once, on however many studies and scratch targets."""
    benchmarks: dict[str | None, list[float]] = {}
    for result in results:
        benchmarks.setdefault(result.benchmark, []).append(statistics.log_ratio(result.cost_pct or 0))
    return fmean(map(fmean, benchmarks.values()))


def pool(results: Sequence[Result], method: Method) -> list[Pooled]:
    """A family's benchmarks under one contrast are tested as one group, and its classes as another."""
    measured: dict[Entry, ByLab] = {}
    for result in results:
        if result.benchmark is not None and result.cost_pct is not None and not result.marks:
            measured.setdefault(_subject(result), {}).setdefault(result.lab, []).append(result)
    benchmarks = {subject: labs for subject, labs in measured.items() if len(labs) >= FEWEST_LABS}

    members: dict[Entry, list[ByLab]] = {}
    for subject, labs in benchmarks.items():
        whole_class = replace(subject, benchmark=None, revision=None, identity=None)
        members.setdefault(whole_class, []).append(labs)
    classes = {subject: _of_class(of_class) for subject, of_class in members.items()}

    pooled: list[Pooled] = []
    for subjects in (benchmarks, classes):
        groups: dict[tuple[str, str], dict[Entry, ByLab]] = {}
        for subject, labs in subjects.items():
            groups.setdefault((subject.family, subject.contrast), {})[subject] = labs
        for group in groups.values():
            pooled += _judged(group, method)
    return pooled


def _judged(group: Mapping[Entry, ByLab], method: Method) -> Iterator[Pooled]:
    estimates = [statistics.between_labs(list(map(_of_lab, labs.values()))) for labs in group.values()]
    verdicts = statistics.verdicts(estimates, method)
    for (subject, labs), estimate, verdict in zip(group.items(), estimates, verdicts, strict=True):
        bounds = statistics.interval(estimate, method)
        results = [result for of_lab in labs.values() for result in of_lab]
        yield Pooled(
            family=subject.family,
            contrast=subject.contrast,
            workload_class=subject.workload_class,
            benchmark=subject.benchmark,
            revision=subject.revision,
            identity=subject.identity,
            profile=subject.profile,
            nodes=subject.nodes,
            stand_in=any(result.stand_in for result in results),
            cost_pct=statistics.percent(estimate.d),
            low_pct=statistics.percent(bounds[0]) if bounds else None,
            high_pct=statistics.percent(bounds[1]) if bounds else None,
            verdict=verdict,
            stalling=any(result.stalling for result in results),
            labs=tuple(sorted(labs)),
            lab_costs_pct=tuple(statistics.percent(_of_lab(labs[lab])) for lab in sorted(labs)),
            provisional_labs=len({result.lab for result in results if result.provisional}),
            submissions=tuple(sorted({result.submission for result in results})),
            benchmarks=tuple(sorted({result.benchmark for result in results if result.benchmark})),
        )
