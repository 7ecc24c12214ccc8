"""Invented studies of each kind that a report has to answer."""

from msgspec.structs import replace

import labs
from invented import OFF, ON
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
