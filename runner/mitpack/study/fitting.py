"""Fit a study into a length of time. Boots are what a verdict rests on, so they are given up last."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.catalog.planning import Job
from mitpack.errors import InputError
from mitpack.records.comparison import Method
from mitpack.records.run import CONTROL, Plan
from mitpack.run.schedule import FEWEST_TRIALS, seconds_range

REBOOT_SECONDS = 300
"""What a plan allows for each reboot."""
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_PART = r"(\d{1,6}(?:[.,]\d{1,2})?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?) ?"
FEWEST_BOOTS = 3
"""With fewer boots of each condition, the noise between boots can't be measured."""
TRIAL_NOISE_PCT = 2.0
"""What a plan assumes of the spread between a benchmark's trials, since none has run yet."""
USUAL_BENCHMARKS = (
    CONTROL,
    "kernel/null-syscall",
    "apps/lammps",
    "hep/reconstruction",
    "io/metadata-private",
    "mpi/latency-tcp",
    "build/compile",
    "services/postgres-read",
    "python/import",
    "fio/rand-read-direct",
    "io/file-per-rank",
    "kernel/pipe-processes",
    "kernel/page-fault",
    "kernel/gather-avx2",
    "mpi/latency-shm",
    "hpc/hpl",
    "iozone/throughput",
    "io/checkpoint",
    "fio/seq-write-buffered",
    "kernel/fork",
)
"""What a study runs when no names are given: every class, and all four publications. The last are dropped first."""
_FEW_TRIALS, _LEAST_TRIALS = 5, 3
_POWER_80 = 0.84  # The standard normal's 80th percentile.


class Size(Struct, frozen=True):
    """How much a study measures."""

    jobs: tuple[Job, ...]
    plan: Plan
    boots: int

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(job.name for job in self.jobs))

    def seconds(self, conditions: int) -> float:
        """With the most trials, and with the last reboot, which restores the host."""
        longest_run = seconds_range(self.jobs, self.plan)[1]
        return conditions * self.boots * (longest_run + REBOOT_SECONDS) + REBOOT_SECONDS


class Fit(Struct, frozen=True):
    window: float
    wanted: Size
    fitted: Size

    @property
    def dropped(self) -> list[str]:
        kept = self.fitted.names
        return [name for name in self.wanted.names if name not in kept]


def fit(wanted: Size, conditions: int, window: float, needed: Collection[str] = ()) -> Fit:
    """The `needed` benchmarks are never dropped. Nor are the control and one benchmark of each class."""
    ranked = _ranked(wanted.jobs)
    core = _core(wanted.jobs, ranked, needed)
    smallest = wanted
    for size in _smaller_sizes(wanted, core):
        smallest = size
        if size.seconds(conditions) <= window:
            return Fit(window, wanted, _filled(size, wanted.jobs, ranked, conditions, window))
    raise InputError(
        f"{spelt_duration(window)} is too short for a verdict: {conditions * smallest.boots} boots are needed. "
        f"The shortest that can give one is --within {spelt_duration(smallest.seconds(conditions))}."
    )


def _ranked(jobs: Sequence[Job]) -> list[str]:
    """The usual benchmarks first, and then the quickest."""
    usual = {name: rank for rank, name in enumerate(USUAL_BENCHMARKS)}
    in_order = sorted(jobs, key=lambda job: (usual.get(job.name, len(usual)), job.seconds))
    return list(dict.fromkeys(job.name for job in in_order))


def _core(jobs: Sequence[Job], ranked: Sequence[str], needed: Collection[str]) -> tuple[Job, ...]:
    classes = {job.name: job.spec.workload_class for job in jobs}
    first_of_class: dict[str, str] = {}
    for name in ranked:
        if name != CONTROL:
            first_of_class.setdefault(classes[name], name)
    names = {CONTROL, *needed, *first_of_class.values()}
    return tuple(job for job in jobs if job.name in names)


def _smaller_sizes(wanted: Size, core: tuple[Job, ...]) -> Iterator[Size]:
    """For each number of boots: fewer trials down to five, then fewer benchmarks, then three trials."""

    def with_trials(trials: int) -> Plan:
        return replace(wanted.plan, rounds=min(trials, wanted.plan.rounds), adaptive=False)

    for boots in range(wanted.boots, min(wanted.boots, FEWEST_BOOTS) - 1, -1):
        yield Size(wanted.jobs, wanted.plan, boots)
        for trials in (10, 7, _FEW_TRIALS):
            yield Size(wanted.jobs, with_trials(trials), boots)
        for trials in (_FEW_TRIALS, _LEAST_TRIALS):
            yield Size(core, with_trials(trials), boots)


def _filled(size: Size, jobs: Sequence[Job], ranked: Sequence[str], conditions: int, window: float) -> Size:
    """Take back every benchmark that there is still time for."""
    for name in ranked:
        names = {*size.names, name}
        larger = replace(size, jobs=tuple(job for job in jobs if job.name in names))
        if len(larger.jobs) > len(size.jobs) and larger.seconds(conditions) <= window:
            size = larger
    return size


def resolvable_pct(size: Size) -> float | None:
    """The cost of a single benchmark that gets a verdict four times in five, if the noise is as assumed."""
    from mitpack.compare import statistics

    if size.boots < FEWEST_BOOTS:
        return None
    usual = Method()
    trials = FEWEST_TRIALS if size.plan.adaptive else size.plan.rounds
    boot_spread = math.hypot(usual.boot_floor_pct, TRIAL_NOISE_PCT / math.sqrt(trials)) / 100
    error = boot_spread * math.sqrt(2 / size.boots)
    estimate = statistics.Estimate("welch", 0, 0, (size.boots, size.boots), error, 2 * size.boots - 2)
    # One cost among many benchmarks must pass the strictest step of the correction for testing them all.
    strict = replace(usual, confidence_pct=100 - (100 - usual.confidence_pct) / len(size.jobs))
    _, half_width = statistics.interval(estimate, strict) or (0, 0)
    return statistics.percent(half_width + _POWER_80 * error)


def parse_duration(text: str) -> float:
    """The seconds in such a text as 8h, 90m or 1h30m. A bare number or 8:00 could mean several things."""
    plain = " ".join(text.lower().split())
    seconds = 0.0
    if re.fullmatch(f"(?:{_PART}){{1,4}}", plain):
        seconds = sum(float(number.replace(",", ".")) * _UNITS[unit[0]] for number, unit in re.findall(_PART, plain))
    if not seconds:
        raise InputError(f"{text!r} is not a length of time. Give it with its unit, such as 8h, 90m or 1h30m.")
    return seconds


def spelt_duration(seconds: float) -> str:
    """Rounded up to a minute, in a form that `parse_duration` reads."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    if hours and minutes:
        return f"{hours}h{minutes}m"
    return f"{hours}h" if hours else f"{minutes}m"
