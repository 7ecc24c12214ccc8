"""Invented labs, for tests and benchmarks of the site and of fleets.

Usage: python tests/labs.py submissions|fleet FOLDER COUNT
"""

import hashlib
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from invented import OFF, ON, save
from mitpack.records.classes import CLASSES
from mitpack.records.host import Condition, Cpu, Host
from mitpack.records.run import FORMAT, Benchmark, Footprint, Metric, Pack, Plan, Run, Sample, Sweep, Trial, Usage
from mitpack.records.submission import Description, Submission
from mitpack.submit.allow_list import AllowList
from mitpack.submit.folders import write_submission
from mitpack.submit.pseudonyms import Pseudonyms
from mitpack.submit.validation import pack_benchmarks

RELEASE = "sha256:" + "ab" * 32
FAMILIES = ("haswell", "broadwell", "cascadelake", "icelake", "sapphirerapids", "zen2", "zen3", "zen4")
COSTS = {"kernel": 60, "io": 12, "build": 6, "mpi": 3, "hep": 1, "compute": 0}
COSTS |= {name: 4 for name in CLASSES if name not in COSTS}
FEW = ("kernel/null-syscall", "hpc/hpl")
TWENTY = (
    *(f"kernel/{name}" for name in ("null-syscall", "read", "page-fault", "pipe-processes", "store-load")),
    *("hpc/hpl", "hpc/solver", "apps/lammps", "apps/nwchem", "hep/reconstruction", "geant4/full-simulation"),
    *(name for name in pack_benchmarks() if name.startswith("build/")),
    *(name for name in pack_benchmarks() if name.startswith("mpi/") and "latency" in name),
    *(name for name in pack_benchmarks() if name.startswith("fio/")),
)[:20]
WHOLE_PACK = tuple(name for name, spec in pack_benchmarks().items() if not spec.needs.supplied)
MANIFEST = {f"debian/package-{number}": "1.0-1" for number in range(422)}
"""As long as the full image's."""
SIZES = {f"sizes/write-{size}k": size * 1024 for size in (4, 64, 1024)}


def _benchmark(name):
    if name in SIZES:
        metrics = (Metric(name="rate", unit="MiB/s", better="higher"),)
        return Benchmark(name=name, metrics=metrics, workload_class="io", sweep=Sweep(name="size", bytes=SIZES[name]))
    spec = pack_benchmarks()[name]
    return Benchmark(
        name=name,
        metrics=tuple(Metric(name=m.name, unit=m.unit, better=m.better) for m in spec.metrics),
        revision=spec.revision,
        workload_class=spec.workload_class,
        stands_for=spec.stands_for,
        stand_in=spec.stand_in,
        control=spec.control,
    )


def _trial(rng, benchmark, hosts, started, slowdown, warmup):
    time = slowdown * rng.lognormvariate(0, 0.005)
    return Trial(
        benchmark=benchmark.name,
        condition="c",
        hosts=tuple(host.name for host in hosts),
        boots=tuple(host.boot for host in hosts),
        status="ok",
        params={"size": 1000},
        samples=tuple(
            Sample(metric=m.name, value=100 * time ** (1 if m.better == "lower" else -1)) for m in benchmark.metrics
        ),
        started=started,
        seconds=time,
        warmup=warmup,
        footprint=Footprint(allocations=5000, allocated_bytes=10**7, peak_virtual_bytes=3 << 28) if warmup else None,
        usage=Usage(
            user_seconds=1.0,
            system_seconds=time - 0.5,
            peak_memory_bytes=1 << 27,
            minor_faults=900,
            major_faults=0,
            voluntary_switches=4,
            involuntary_switches=rng.randrange(9),
        ),
    )


def own_build(seed, names):
    """The image that a lab built for itself: its own digest, and everybody's identities."""
    identities = {name: hashlib.sha256(name.encode()).hexdigest()[:16] for name in names if name in pack_benchmarks()}
    digest = "sha256:" + hashlib.sha256(str(seed).encode()).hexdigest()
    return Pack(version="1.0", digest=digest, image=True, manifest={"debian/fio": "3.39-1"}, identities=identities)


def study_runs(seed, *, family="haswell", names=FEW, costs=COSTS, boots=3, trials=5, nodes=1, virtual=False, first=0):
    """A reboot study as the lab itself stores it. A larger seed is a later one, with a later kernel."""
    rng, benchmarks, runs = random.Random(seed), tuple(map(_benchmark, names)), []
    cpu = Cpu(arch="x86_64", vendor="amd" if "zen" in family else "intel", family=family, model=f"A {family} CPU")
    for boot in range(2 * boots):
        protected = boot % 4 in (1, 2)
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=seed % 3000, hours=boot)
        settings = {"kernel release": f"6.{seed % 3000 // 30}.0"}
        hosts = tuple(
            Host(name=f"cn{first + n}", boot=f"{seed}-{boot}-{n}", cpu=cpu, virtual=virtual, settings=settings)
            for n in range(nodes)
        )
        measured = []
        for benchmark in benchmarks:
            for count in range(1, nodes + 1) if benchmark.name.startswith("hpc/") else [1]:
                cost = costs[benchmark.workload_class] * 4096 / SIZES.get(benchmark.name, 4096) + 3 * (count - 1)
                pays = protected and not benchmark.control
                slowdown = (1 + pays * cost / 100) * rng.lognormvariate(0, 0.003)
                measured += [
                    _trial(rng, benchmark, hosts[:count], started, slowdown, n == 0) for n in range(trials + 1)
                ]
        runs.append(
            Run(
                format=FORMAT,
                id=f"run-{seed}-{boot}",
                kind="boot",
                hosts=hosts,
                conditions=(Condition(id="c", observed=ON if protected else OFF),),
                benchmarks=benchmarks,
                pack=own_build(seed, names),
                plan=Plan(profile="standard", rounds=trials, seed=seed),
                started=started,
                finished=started,
                trials=tuple(measured),
            )
        )
    return runs


def each(runs, **changes):
    return [replace(run, **changes) for run in runs]


def with_kernel(run, release):
    return replace(run, hosts=tuple(replace(host, settings={"kernel release": release}) for host in run.hosts))


def public(name, runs, **about):
    lab = name.partition("/")[0]
    allowed = AllowList(runs, Pseudonyms(b"key", lab), pack_benchmarks(), [])
    description = Description(**{"format": 1, "lab": f"Invented {lab}", "licence": "CC0-1.0"} | about)
    return Submission(name=name, description=description, runs=tuple(map(allowed.run, runs)))


def add(root, name, runs, **about):
    return write_submission(root, public(name, runs, **about))


def generate(root, studies, labs=30, families=FAMILIES):
    """Each study has 20 benchmarks, three boots a side and five trials. Some add sizes, nodes or a hypervisor."""
    for number in range(studies):
        lab, rng = number % labs, random.Random(number)
        runs = study_runs(
            number,
            family=families[lab % len(families)],
            names=(*TWENTY, *SIZES) if number % 10 == 1 else TWENTY,
            costs={name: cost * rng.uniform(0.7, 1.3) for name, cost in COSTS.items()},
            nodes=2 if number % 10 == 1 else 1,
            virtual=lab % 10 == 9,
        )
        add(root, f"lab-{lab}/study-{number}", runs, system="An invented cluster", notes="Invented for a test.")


def _as_measured(run, seed):
    """With the times, usage and manifest that a real run stores, which cost room and time too."""
    rng, trials = random.Random(seed), []
    for number, trial in enumerate(run.trials):
        usage = replace(trial.usage, user_seconds=round(rng.gauss(1, 0.01), 6), minor_faults=rng.randrange(900, 990))
        footprint = trial.footprint if pack_benchmarks()[trial.benchmark].count_memory else None
        started = run.started + timedelta(seconds=number + rng.random())
        trials.append(replace(trial, usage=usage, footprint=footprint, started=started, other_load=0.01, round=number))
    return replace(run, trials=tuple(trials), pack=replace(run.pack, manifest=MANIFEST))


def _add_whole_pack(root, number):
    lab, rng = number % 100, random.Random(number)
    runs = study_runs(
        number,
        family=FAMILIES[lab % len(FAMILIES)],
        names=WHOLE_PACK,
        costs={name: cost * rng.uniform(0.7, 1.3) for name, cost in COSTS.items()},
        boots=5,
        trials=10,
        virtual=lab % 10 == 9,
    )
    # The allow-list would take most of the time, and only the host names need it.
    hosts = public(f"lab-{lab}/x", each(runs, trials=())).runs
    copies = []
    for run, private in zip(hosts, runs, strict=True):
        place = {"hosts": (run.hosts[0].name,), "boots": (run.hosts[0].boot,)}
        copies.append(_as_measured(replace(run, trials=[replace(t, **place) for t in private.trials]), run.id))
    description = Description(format=1, lab=f"Invented lab {lab}", system="An invented cluster", licence="CC0-1.0")
    write_submission(root, Submission(name=f"lab-{lab}/study-{number}", description=description, runs=tuple(copies)))


def whole_pack(root, count):
    """100 labs on eight families. Each submission has the whole pack, with five boots a side and ten trials."""
    with ProcessPoolExecutor() as executor:
        list(executor.map(_add_whole_pack, [root] * count, range(count)))


def fleet(folder, nodes):
    pack = Pack(version="1.0", digest=RELEASE, image=True, manifest=MANIFEST)
    for node in range(nodes):
        save(folder, *each(study_runs(node, names=TWENTY, boots=1, trials=10, first=node), pack=pack))


if __name__ == "__main__":
    {"submissions": whole_pack, "fleet": fleet}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
