"""How often the verdicts and the gate are right, on simulated studies that go through the public comparison.

Usage: python benchmarks/simulation.py [STUDIES]

STUDIES is the number of studies of one metric behind each figure. A study of many benchmarks takes far longer, so
there are a tenth as many of those.
"""

import math
import random
import sys
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

from msgspec import Struct

from mitpack.catalog.loading import load_catalog
from mitpack.compare.compare import compare
from mitpack.compare.gate import judge
from mitpack.records.comparison import Comparison, Judged, Limits
from mitpack.records.host import Condition, Host
from mitpack.records.run import FORMAT, Benchmark, Metric, Plan, Run, Sample, Trial
from mitpack.run.schedule import MOST_TRIALS, is_precise
from mitpack.study.fitting import USUAL_BENCHMARKS

TRIALS, PAIRS = 10, 20
TRIAL_NOISE = (0.005, 0.05)
AUTOCORRELATION = 0.3
OUTLIERS, OUTLIER_SLOWDOWN = 0.05, (1.1, 1.5)
BOOT_NOISE, NODE_NOISE = 0.01, 0.02
EFFECT_PCT = 5
STALLS, STALL_SLOWDOWN = 0.1, 10
LIMIT_PCT = 5
MEASURED_SPREADS = {
    "mpi/latency-shm": 0.34,
    "io/file-per-rank": 0.1,
    "services/postgres-read": 0.16,
    "kernel/control": 0.03,
}
"""Of the usual benchmarks, those whose trials' spread docs/development.md records, on a noisy virtual machine."""
GATES = {
    "3%": Limits(3),
    "5%": Limits(5),
    "10%": Limits(10),
    "10%, kernel=50": Limits(10, {"kernel": 50}),
    "15%, kernel=25": Limits(15, {"kernel": 25}),
}


class Design(Struct, frozen=True):
    replicates: int
    paired_nodes: bool = False
    adaptive: bool = False
    live: bool = False
    measured_spreads: bool = False
    benchmarks: int = 1
    """With several, all have the effect and only the first stalls. Their mean is what is looked at."""


class Change(Struct, frozen=True):
    """What the candidate does to a benchmark."""

    cost_pct: float = 0
    stalls: float = 0


class Rates(Struct, frozen=True):
    """In percent, but for the mean number of trials in a boot."""

    false_alarms: float
    coverage: float
    power: float
    stalls_that_pass: float
    trials: float


DESIGNS = {
    "1 boot": Design(1),
    "3 boots": Design(3),
    "5 boots": Design(5),
    "5 boots, adaptive": Design(5, adaptive=True),
    "5 paired nodes": Design(5, paired_nodes=True),
    "5 boots, a mean of two": Design(5, benchmarks=2),
    "Live, 20 pairs": Design(1, live=True),
}


def _noise(chance: random.Random, spread: float) -> Iterator[float]:
    """Of one trial after another."""
    noise = chance.gauss(0, spread)
    while True:
        yield noise
        noise = AUTOCORRELATION * noise + chance.gauss(0, spread * math.sqrt(1 - AUTOCORRELATION**2))


def _paired_noise(chance: random.Random, spread: float) -> dict[str, Iterator[float]]:
    """The sides of a live run take turns in one series of trials, in a random order within each pair."""
    series = _noise(chance, spread)
    pairs = [chance.sample([next(series), next(series)], 2) for _ in range(PAIRS)]
    return {"a": (pair[0] for pair in pairs), "b": (pair[1] for pair in pairs)}


def _times(chance: random.Random, level: float, noises: Iterator[float], stalls: float) -> Iterator[float]:
    for noise in noises:
        time = math.exp(level + noise)
        if chance.random() < OUTLIERS:
            time *= chance.uniform(*OUTLIER_SLOWDOWN)
        if stalls and chance.random() < stalls:
            time *= STALL_SLOWDOWN
        yield time


def _headlines(headlines: Iterator[float], design: Design) -> list[float]:
    """The headline metric's values in one boot, which decide when an adaptive benchmark stops."""
    if not design.adaptive:
        return [next(headlines) for _ in range(PAIRS if design.live else TRIALS)]
    values: list[float] = []
    while len(values) < MOST_TRIALS and not is_precise(values):
        values.append(next(headlines))
    return values


def _boot(
    chance: random.Random,
    design: Design,
    benchmark: Benchmark,
    speed: float,
    noises: Sequence[Iterator[float]],
    change: Change,
) -> list[tuple[Sample, ...]]:
    """The samples of each trial. Every metric has its own of the `noises`."""
    series = []
    for noise in noises:
        boot_noise = 0 if design.live else chance.gauss(0, BOOT_NOISE)
        level = speed + boot_noise + math.log1p(change.cost_pct / 100)
        series.append(_times(chance, level, noise, change.stalls))
    trials = []
    for headline in _headlines(series[0], design):
        values = [headline, *map(next, series[1:])]
        pairs = zip(benchmark.metrics, values, strict=True)
        trials.append(tuple(Sample(metric=metric.name, value=value) for metric, value in pairs))
    return trials


def _study(chance: random.Random, design: Design, changes: dict[Benchmark, Change]) -> Comparison:
    spreads = {benchmark: math.exp(chance.uniform(*map(math.log, TRIAL_NOISE))) for benchmark in changes}
    if design.measured_spreads:
        spreads = {benchmark: MEASURED_SPREADS.get(benchmark.name, spread) for benchmark, spread in spreads.items()}
    paired = {benchmark: _paired_noise(chance, spreads[benchmark]) for benchmark in changes if design.live}
    trials = []
    for number in range(design.replicates):
        node, speed = (str(number), chance.gauss(0, NODE_NOISE)) if design.paired_nodes else ("node", 0)
        for condition in ("a", "b"):
            boot = "live" if design.live else f"{condition}{number}"
            for benchmark, change in changes.items():
                own_change = change if condition == "b" else Change()
                if design.live:
                    noises = [paired[benchmark][condition]]
                else:
                    noises = [_noise(chance, spreads[benchmark]) for _ in benchmark.metrics]
                measured = _boot(chance, design, benchmark, speed, noises, own_change)
                trials += [
                    Trial(
                        benchmark=benchmark.name,
                        condition=condition,
                        hosts=(node,),
                        boots=(boot,),
                        status="ok",
                        samples=samples,
                        pair=pair if design.live else None,
                    )
                    for pair, samples in enumerate(measured)
                ]
    boots = dict.fromkeys((trial.hosts[0], trial.boots[0]) for trial in trials)
    run = Run(
        format=FORMAT,
        id="simulated",
        kind="live" if design.live else "imported",
        hosts=tuple(Host(name=node, boot=boot) for node, boot in boots),
        conditions=(Condition(id="a", label="a"), Condition(id="b", label="b")),
        benchmarks=tuple(changes),
        plan=Plan(profile="quick", rounds=PAIRS, seed=0, toggle="ssbd") if design.live else None,
        trials=tuple(trials),
    )
    return compare([run], baseline="a")[0]


def _simple_study(chance: random.Random, design: Design, change: Change) -> Comparison:
    metrics = (Metric(name="time", unit="s", better="lower"),)
    first, *others = (Benchmark(name=f"work{number}", metrics=metrics) for number in range(design.benchmarks))
    return _study(chance, design, {first: change} | dict.fromkeys(others, Change(change.cost_pct)))


def _figure(comparison: Comparison) -> Judged:
    return comparison.means[0] if comparison.means else comparison.rows[0]


def _covers(comparison: Comparison, true_pct: float) -> bool:
    figure = _figure(comparison)
    return figure.low_pct is not None and figure.high_pct is not None and figure.low_pct <= true_pct <= figure.high_pct


def _passes(comparison: Comparison) -> bool:
    """A mean is judged without its rows, which would otherwise do the work for it."""
    if comparison.means:
        high_pct = _figure(comparison).high_pct
        return high_pct is not None and high_pct <= LIMIT_PCT
    return judge([comparison], Limits(LIMIT_PCT)).outcome == "pass"


def rates(design: Design, studies: int) -> Rates:
    """Of `studies` with no effect, as many with one, and as many with stalls."""
    chance = random.Random(0)
    unchanged = [_simple_study(chance, design, Change()) for _ in range(studies)]
    slowed = [_simple_study(chance, design, Change(EFFECT_PCT)) for _ in range(studies)]
    stalling = [_simple_study(chance, design, Change(stalls=STALLS)) for _ in range(studies)]
    covered = [*(_covers(study, 0) for study in unchanged), *(_covers(study, EFFECT_PCT) for study in slowed)]
    return Rates(
        false_alarms=100 * fmean(_figure(study).verdict in ("slower", "faster") for study in unchanged),
        coverage=100 * fmean(covered),
        power=100 * fmean(_figure(study).verdict == "slower" for study in slowed),
        stalls_that_pass=100 * fmean(map(_passes, stalling)),
        trials=fmean(study.rows[0].trials[0] / design.replicates for study in unchanged),
    )


def meets_targets(found: Rates) -> bool:
    return 92 <= found.coverage <= 98 and found.false_alarms <= 5 and found.power >= 90 and found.stalls_that_pass < 1


def _benchmarks(names: Collection[str]) -> list[Benchmark]:
    """The named benchmarks and suites, with all their metrics. Every simulated value is a time."""
    return [
        Benchmark(
            name=entry.name,
            metrics=tuple(Metric(name=metric.name, unit="s", better="lower") for metric in entry.spec.metrics),
            workload_class=entry.spec.workload_class,
            control=entry.spec.control,
        )
        for entry in load_catalog()
        if entry.name in names or entry.name.partition("/")[0] in names
    ]


def harmless_updates(design: Design, names: Collection[str], studies: int) -> list[Comparison]:
    chance = random.Random(0)
    changes = dict.fromkeys(_benchmarks(names), Change())
    return [_study(chance, design, changes) for _ in range(studies)]


def _outcomes(updates: Sequence[Comparison], limits: Limits) -> str:
    outcomes = [judge([update], limits).outcome for update in updates]
    shares = [100 * outcomes.count(outcome) / len(outcomes) for outcome in ("pass", "undecided", "fail")]
    return " / ".join(f"{share:.0f}%" for share in shares)


def _print_harmless_updates(studies: int) -> None:
    kinds = {
        "Usual benchmarks, 5 boots": (Design(5, adaptive=True), USUAL_BENCHMARKS),
        "The same, with measured spreads": (Design(5, adaptive=True, measured_spreads=True), USUAL_BENCHMARKS),
        "Usual benchmarks, 10 boots": (Design(10, adaptive=True), USUAL_BENCHMARKS),
        "Usual benchmarks, 5 canary nodes": (Design(5, paired_nodes=True), USUAL_BENCHMARKS),
        "Nightly: kernel and hpc, 1 boot": (Design(1), ("kernel", "hpc")),
    }
    print(f"| Pass / undecided / fail | Rows | {' | '.join(GATES)} |")
    print("|---|--:|" + "--:|" * len(GATES))
    for name, (design, names) in kinds.items():
        updates = harmless_updates(design, names, studies)
        cells = " | ".join(_outcomes(updates, limits) for limits in GATES.values())
        print(f"| {name} | {len(updates[0].rows)} | {cells} |")


def main() -> int:
    studies = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(f"| Design | False alarms | Coverage | Power at {EFFECT_PCT}% | Stalls that pass | Trials a boot |")
    print("|---|--:|--:|--:|--:|--:|")
    results = {name: rates(design, studies) for name, design in DESIGNS.items()}
    for name, each in results.items():
        shares = " | ".join(
            f"{share:.1f}%" for share in (each.false_alarms, each.coverage, each.power, each.stalls_that_pass)
        )
        print(f"| {name} | {shares} | {each.trials:.1f} |")
    print()
    _print_harmless_updates(max(1, studies // 10))
    return 0 if meets_targets(results["5 boots"]) and meets_targets(results["5 boots, adaptive"]) else 1


if __name__ == "__main__":
    sys.exit(main())
