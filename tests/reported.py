"""Invented studies of each kind that a report has to answer."""

from msgspec.structs import replace

import labs
from invented import OFF, ON, around, boot_run, live_run
from mitpack.records.estimate import Workload
from mitpack.records.host import Condition
from mitpack.records.run import Pack

MODEL = "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz"
LINES = {
    "gather_data_sampling": "Mitigation: Microcode",
    "meltdown": "Mitigation: PTI",
    "mds": "Mitigation: Clear CPU buffers; SMT vulnerable",
}
PROTECTED = replace(ON, vulnerabilities=LINES)
UNPROTECTED = replace(OFF, vulnerabilities=dict.fromkeys(LINES, "Vulnerable"))
EACH = {
    "pti=off": (["meltdown"], 0.6),
    "mds=off": (["mds"], 0.3),
    "gather_data_sampling=off": (["gather_data_sampling"], 0),
}
VECTORS = {
    "mitigations=auto,no_user_kernel": (["meltdown"], 0.6),
    "mitigations=auto,no_user_kernel,no_user_user": (["meltdown", "gather_data_sampling"], 0.9),
}
OWN_JOB = "weather-model"
PACK = Pack(version="1.0", digest=labs.RELEASE, image=True, identities=dict.fromkeys(labs.WHOLE_PACK, "same"))
FREE = dict.fromkeys(labs.COSTS, 0)
NASTY = '<script>alert(1)</script><img src="x"> {{< shortcode >}} {{ .Site }} **b**'
MIX = [Workload(place="mix", benchmark="build/link", share=1)]


def _restyled(run, observed, kernel, label=None):
    settings = {"kernel release": kernel, "memory": "190 GiB", "BIOS": "2.1"}
    hosts = [
        replace(host, settings=settings, cpu=replace(host.cpu, family="cascadelake", model=MODEL, logical_cpus=80))
        for host in run.hosts
    ]
    conditions = (Condition(id="c", label=label, observed=observed),)
    return replace(run, hosts=tuple(hosts), conditions=conditions, pack=PACK)


def _pays(run):
    return run.conditions[0].observed == ON


def study(seed=1, names=labs.TWENTY, **options):
    """Everything off against everything on."""
    runs = labs.study_runs(seed, names=names, **options)
    return [_restyled(run, PROTECTED if _pays(run) else UNPROTECTED, "6.12.48") for run in runs]


def update(costs, **options):
    runs = labs.study_runs(2, names=labs.TWENTY, costs=FREE | costs, **options)
    return [_restyled(run, PROTECTED, "6.17.2" if _pays(run) else "6.12.48") for run in runs]


def switched_one_at_a_time(switches):
    """`switches` maps a boot flag to the lines that it opens, and to the share of the usual costs that it saves."""
    runs = []
    for seed, (flag, (flaws, share)) in enumerate({"": ((), 0), **switches}.items()):
        costs = {name: cost * (1 - share) for name, cost in labs.COSTS.items()}
        lines = LINES | dict.fromkeys(flaws, "Vulnerable")
        observed = replace(PROTECTED, vulnerabilities=lines, boot_flags=tuple(flag.split()))
        for run in filter(_pays, labs.study_runs(10 + seed, names=labs.TWENTY, costs=costs)):
            run = replace(run, plan=replace(run.plan, study="study"))
            runs.append(_restyled(run, observed, "6.17.2", flag.rpartition(",")[2] or "protected"))
    return runs


def with_own_job(runs, name=OWN_JOB, copy_of="build/link"):
    """The centre's own job costs what one of the pack's does."""
    changed = []
    for run in runs:
        (model,) = (benchmark for benchmark in run.benchmarks if benchmark.name == copy_of)
        job = replace(model, name=name, stands_for=())
        trials = [replace(trial, benchmark=name) for trial in run.trials if trial.benchmark == copy_of]
        changed.append(replace(run, benchmarks=(*run.benchmarks, job), trials=(*run.trials, *trials)))
    return changed


def by_hand(flags):
    """Boots outside a study, with labels such as an administrator gives."""
    labels = {"mitigations=off": "off", "pti=off": "no pti", "mds=off": "no mds", "gather_data_sampling=off": "no gds"}
    switches = EACH | {"mitigations=off": (LINES, 1)}
    runs = []
    for run in switched_one_at_a_time({flag: switches[flag] for flag in flags}):
        (condition,) = run.conditions
        condition = replace(condition, label=labels.get(condition.label, "on"))
        runs.append(replace(run, conditions=(condition,), plan=replace(run.plan, study=None)))
    return runs


def with_an_odd_node():
    """Storage costs cn3 89%, and its five peers 10%."""
    runs = []
    for node in range(6):
        runs += study(node, boots=1, first=node, costs=labs.COSTS | {"io": 89 if node == 3 else 10})
    return runs


def mixed():
    """One boot a side with one large cost, hostile names, and a live run."""
    before = {"slow": around(1), "same-10": around(10), "quick": around(9), NASTY: [1]}
    after = {"slow": around(4), "same-10": around(10), "quick": around(8.1), NASTY: [1.01]}
    return [
        boot_run("off", before, observed=OFF),
        boot_run(NASTY, after, observed=ON, settings={"BIOS": NASTY}),
        live_run([(1, 2), (1, 2.1), (1, 2.05)]),
    ]


def _with_distinct_metrics(runs):
    """No two metrics of the pack have values that could be taken for each other's."""
    factors = {}

    def scaled(trial, sample):
        factor = factors.setdefault((trial.benchmark, sample.metric), 1.05 ** len(factors))
        return replace(sample, value=factor * sample.value)

    def changed(trial):
        return replace(trial, samples=tuple(scaled(trial, sample) for sample in trial.samples))

    return [replace(run, trials=tuple(map(changed, run.trials))) for run in runs]


def one_name_many_times():
    """One benchmark on two nodes, at a second size, and in two live runs."""
    runs = [boot_run("off", [500], observed=OFF, nodes=["a"], params={"size": 9})]
    for node, seconds in (("a", 1), ("b", 3)):
        runs.append(boot_run("off", around(seconds), observed=OFF, nodes=[node]))
        runs.append(boot_run("on", around(2 * seconds), observed=ON, nodes=[node]))
    return [*runs, live_run([(10, 20), (10, 21), (10, 20.5)]), live_run([(50, 70), (50, 71), (50, 70.5)])]


STUDIES = {
    "all": lambda: with_own_job(study()),
    "provisional": lambda: study(boots=1),
    "update": lambda: update({"io": 5}),
    "each": lambda: switched_one_at_a_time(EACH),
    "mixed": mixed,
    "by hand": lambda: by_hand([*reversed(EACH), "mitigations=off"]),
    "odd node": with_an_odd_node,
    "by node": one_name_many_times,
    "whole pack": lambda: _with_distinct_metrics(study(names=labs.WHOLE_PACK)),
}
