"""From a user's names to jobs: select the entries, fix their parameters and places, and fill in their commands."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mitpack.catalog.schema import WALL_TIME, BenchmarkSpec, PerProfile, Suite, SuiteEntry
from mitpack.catalog.templates import calculate, fill
from mitpack.errors import InputError, suggest
from mitpack.records.command import OwnCommand
from mitpack.records.run import Benchmark, Metric, Profile, Scratch, Skip, Sweep, Value, normal_name

EVERYTHING = "*"


def matches(pattern: str, name: str) -> bool:
    pattern = pattern.lower().removesuffix("/")
    return fnmatchcase(name, pattern) or fnmatchcase(name.partition("/")[0], pattern)


def _asks_for(pattern: str, entry: SuiteEntry) -> bool:
    if pattern == EVERYTHING:
        return not entry.suite.left_out
    return matches(pattern, entry.name) or normal_name(pattern).lower() in map(str.lower, entry.spec.studies)


def select(entries: Sequence[SuiteEntry], patterns: Sequence[str]) -> list[SuiteEntry]:
    """The entries that names of suites, benchmarks or studies, or globs, ask for, in the catalog's order."""
    for pattern in patterns:
        if not any(_asks_for(pattern, entry) for entry in entries):
            names = {entry.name for entry in entries}
            groups = {group for entry in entries for group in (entry.suite.name, *entry.spec.studies)}
            in_full = min((name for name in names if name.endswith(f"/{pattern}")), default=pattern)
            hint = suggest(in_full, names | groups)
            raise InputError(
                f"{pattern!r} names no suite, benchmark or publication. {hint} `mitpack list` shows them all."
            )
    return [entry for entry in entries if any(_asks_for(pattern, entry) for pattern in patterns)]


TRIALS: dict[Profile, int] = {"smoke": 1, "quick": 5, "standard": 10}


class Sizing(Struct, frozen=True, kw_only=True):
    """All that a job's size may depend on. The host's speed and free memory are not among it."""

    profile: Profile
    cores: int
    cpus: int
    nodes: int = 1
    ranks_per_node: int | None = None
    time_limit: float | None = None
    targets: tuple[Scratch, ...] = (Scratch(paths=(".",)),)


class Place(Struct, frozen=True, kw_only=True):
    """The scratch folders of one job."""

    target: str | None = None
    """The name that its figures are filed under."""
    disks: tuple[Path, ...]
    elsewhere: Path | None = None

    @property
    def folders(self) -> tuple[Path, ...]:
        return (*self.disks, self.elsewhere) if self.elsewhere else self.disks


class Job(Struct, frozen=True, kw_only=True):
    """A benchmark with nothing left to resolve."""

    name: str
    suite: Suite
    spec: BenchmarkSpec
    command: tuple[str, ...]
    seconds: float
    time_limit: float
    place: Place
    params: dict[str, Value] = {}
    ranks: int | None = None
    nodes: int = 1
    setup: tuple[str, ...] = ()
    prepare: tuple[str, ...] = ()
    check: tuple[str, ...] = ()
    service: tuple[str, ...] = ()
    sweep: Sweep | None = None
    needed_files: tuple[Path, ...] = ()
    facts: dict[str, float] = {}
    inputs: tuple[Path, ...] = ()
    environment: dict[str, str] = {}
    disk_mib: float = 0
    memory_mib: float = 0
    """On each node, like the shared memory."""
    shm_mib: float = 0
    own: OwnCommand | None = None
    """A command typed after `--`: it runs in the user's folder, with the user's environment."""

    @property
    def timed(self) -> bool:
        return any(metric.name == WALL_TIME for metric in self.spec.metrics)

    @property
    def title(self) -> str:
        """Unique within a run, where a benchmark may run on several targets and at several node counts."""
        target = f" on {self.place.target}" if self.place.target else ""
        nodes = f", {self.nodes} nodes" if self.nodes > 1 else ""
        return self.name + target + nodes


class Preview(Struct, frozen=True, kw_only=True):
    """What a run would do."""

    jobs: tuple[Job, ...]
    skipped: tuple[Skip, ...]
    fewest_trials: int
    most_trials: int
    least_seconds: float
    most_seconds: float


def _seconds(value: float | PerProfile[float], profile: Profile) -> float:
    return float(getattr(value, profile) if isinstance(value, PerProfile) else value)


def _default_params(spec: BenchmarkSpec, sizing: Sizing) -> dict[str, Value]:
    ranks = sizing.nodes * (sizing.ranks_per_node or sizing.cores)
    params: dict[str, Value] = {"ranks": ranks} if spec.launcher != "direct" else {}
    for name, value in spec.params.items():
        params[name] = getattr(value, sizing.profile) if isinstance(value, PerProfile) else value
    return params


def _like(default: Value, text: str) -> Value | None:
    """`text` as a value of the default's type, and positive if that is; None if it can't be."""
    if isinstance(default, int) and re.search(r"\.\d{3}$", text):
        return None  # 10.000 is ten thousand in many countries, and would be read as ten.
    try:
        value = msgspec.convert(text, type(default), strict=False)
    except msgspec.ValidationError:
        return None
    if isinstance(value, str | bool) or isinstance(default, str):
        return value
    return value if math.isfinite(value) and (value > 0 or default <= 0) else None


def _apply(override: str, params: Mapping[str, dict[str, Value]]) -> None:
    target, equals, text = override.partition("=")
    pattern, dot, key = normal_name(target).strip().rpartition(".")
    if not (equals and dot):
        raise InputError(f"--set {override}: write BENCHMARK.PARAM=VALUE, as in hpc/hpl.nb=256.")
    matching = [values for name, values in params.items() if matches(pattern, name)]
    if not matching:
        raise InputError(
            f"--set {override}: {pattern!r} is not among the chosen benchmarks. {suggest(pattern, params)}"
        )
    having = [values for values in matching if key in values]
    if not having:
        known = {name for values in matching for name in values}
        raise InputError(f"--set {override}: {pattern} has no parameter {key!r} to set. {suggest(key, known)}")
    for values in having:
        if (value := _like(values[key], text.strip())) is None:
            raise InputError(f"--set {override}: {text!r} does not fit. Give a value like its default, {values[key]}.")
        values[key] = value


def plan(entries: Sequence[SuiteEntry], sizing: Sizing, overrides: Sequence[str] = ()) -> list[Job]:
    params = {entry.name: _default_params(entry.spec, sizing) for entry in entries}
    for override in overrides:
        _apply(override, params)
    jobs = []
    for entry in entries:
        try:
            for place, fixed in _places(entry.spec, sizing.targets):
                jobs.append(_resolve(entry, params[entry.name] | fixed, place, sizing))
        except InputError as error:
            raise InputError(f"{entry.suite.folder / 'suite.toml'}: {entry.name}: {error}") from error
    return jobs


def _places(spec: BenchmarkSpec, targets: Sequence[Scratch]) -> Iterator[tuple[Place, dict[str, Value]]]:
    """Where a benchmark runs, with the parameters that keep unlike layouts from being compared."""
    for index, target in enumerate(targets if spec.uses_scratch else targets[:1]):
        name = target.name if spec.uses_scratch else None
        disks = tuple(map(Path, target.paths))
        if spec.scratch == "every-disk":
            yield Place(target=name, disks=disks), {"disks": len(disks)}
        elif spec.scratch == "two-targets":
            other = targets[0] if index else targets[1 % len(targets)]
            yield Place(target=name, disks=disks[:1], elsewhere=Path(other.paths[0])), {"elsewhere": other.name or ""}
        else:
            yield Place(target=name, disks=disks[:1]), {}


def _sweep(spec: BenchmarkSpec, values: Mapping[str, Value]) -> Sweep | None:
    if spec.sweep is None:
        return None
    if (size := round(calculate(spec.sweep.bytes, values))) < 1:
        raise InputError(f"sweep.bytes is {size}. Make it a whole number from 1 up.")
    return Sweep(name=spec.sweep.name, bytes=size)


def _ranks(value: Value) -> int:
    if not isinstance(value, int) or value < 1:
        raise InputError(f"ranks is {value!r}. Make it a whole number from 1 up.")
    return value


def _resolve(entry: SuiteEntry, params: dict[str, Value], place: Place, sizing: Sizing) -> Job:
    spec, suite = entry.spec, entry.suite
    for name, expression in spec.derived.items():
        params = params | {name: calculate(expression, {"cores": sizing.cores} | params)}
    places = {"name": entry.name.partition("/")[2], "suite": str(suite.folder), "share": str(suite.share)}
    values: dict[str, Value] = {**places, "cpus": sizing.cpus, **params}
    environment = spec.environment | (spec.one_node_environment if sizing.nodes == 1 else {})
    sharers = 1 if spec.launcher == "direct" else sizing.nodes

    def filled(templates: Sequence[str] | None) -> tuple[str, ...]:
        return tuple(fill(template, values) for template in templates or ())

    return Job(
        name=entry.name,
        suite=suite,
        spec=spec,
        params=params,
        ranks=_ranks(params["ranks"]) if spec.launcher != "direct" else None,
        nodes=sizing.nodes,
        place=place,
        service=filled(spec.service.command if spec.service else None),
        sweep=_sweep(spec, values),
        needed_files=tuple(suite.folder / path for path in filled(spec.needs.files)),
        command=filled(spec.command),
        setup=filled(spec.setup),
        prepare=filled(spec.prepare),
        check=filled(spec.check.command),
        facts={name: calculate(amount, values) for name, amount in spec.check.facts.items()},
        inputs=tuple(suite.folder / path for path in filled(spec.inputs)),
        environment={name: fill(template, values) for name, template in environment.items()},
        disk_mib=calculate(spec.needs.disk_mib, values),
        memory_mib=calculate(spec.needs.memory_mib, values) / sharers,
        shm_mib=calculate(spec.needs.shm_mib, values) / sharers,
        seconds=_seconds(spec.seconds, sizing.profile),
        time_limit=sizing.time_limit or _seconds(spec.time_limit, sizing.profile),
    )


def describe(job: Job) -> Benchmark:
    """What a run stores about the job's benchmark."""
    spec = job.spec
    work = (
        spec.command,
        spec.setup,
        spec.prepare,
        spec.environment | spec.one_node_environment,
        spec.launcher,
        spec.pin,
        *filter(None, [spec.service, spec.pin_service]),
        *(job.own.figures if job.own else ()),
    )
    return Benchmark(
        name=job.name,
        metrics=tuple(Metric(name=metric.name, unit=metric.unit, better=metric.better) for metric in spec.metrics),
        revision=spec.revision,
        workload_class=None if job.own else spec.workload_class,
        summary=spec.summary,
        stands_for=spec.stands_for,
        stand_in=spec.stand_in,
        control=spec.control,
        definition=hashlib.sha256(msgspec.json.encode(work, order="sorted")).hexdigest()[:12],
        sweep=job.sweep,
        own=True if job.own else None,
    )


_SCALINGS = {
    "weak": "weak scaling: the work grows with the ranks",
    "strong": "strong scaling: more ranks share one problem",
    "pair": "two ranks, on one node or two",
    None: "its suite doesn't say how it scales",
}


def why_one_node(spec: BenchmarkSpec) -> str | None:
    return spec.one_node or (None if spec.parallel else "it is a program for one node")


def how_it_scales(spec: BenchmarkSpec) -> str:
    if reason := why_one_node(spec):
        return f"one node only: {reason}"
    return "weak scaling: a copy on each node, all at once" if spec.launcher == "direct" else _SCALINGS[spec.scaling]


def _skip(job: Job) -> Skip | None:
    if job.nodes > 1 and why_one_node(job.spec):
        reason = f"{how_it_scales(job.spec)}."
        return Skip(benchmark=job.name, kind="one-node", reason=reason, scratch=job.place.target)
    if job.ranks and job.ranks < job.nodes:
        reason = f"not on over {job.ranks} nodes, as it has only that many ranks."
        return Skip(benchmark=job.name, kind="too-few-ranks", reason=reason, scratch=job.place.target)
    return None


def at_node_counts(
    entries: Sequence[SuiteEntry], sizing: Sizing, counts: Sequence[int], overrides: Sequence[str]
) -> tuple[list[Job], list[Skip]]:
    jobs = [job for count in counts for job in plan(entries, replace(sizing, nodes=count), overrides)]
    skips = filter(None, map(_skip, jobs))
    return [job for job in jobs if not _skip(job)], list(dict.fromkeys(skips))
