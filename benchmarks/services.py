"""The suite `services` beside the same programs started by hand, and its spread in each placement.

Usage: python benchmarks/services.py IMAGE by-hand|placements

by-hand     Pairs of trials of about a second, in random order: one by the runner, and one by services.sh, which has
            started servers of its own. Short, adjacent trials share the machine's drift. The ratio is of the runner's
            rate to the other.
placements  Ten trials at the standard size, with the server and its client on one core, on two, and unpinned.

A spread is the standard deviation of the rates, in percent of their mean.
"""

import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

from measuring import in_image, ratio
from mitpack.catalog.planning import Job
from mitpack.records.run import Run
from mitpack.run.conditions import boot_condition
from mitpack.run.options import Workplace
from mitpack.run.preparing import chosen_jobs, make_plan, request_for
from mitpack.run.programs import launchers
from mitpack.run.session import local_bench
from mitpack.storage.reading import read_runs

SUITE = Path(__file__).resolve().parent.parent / "suites/services"
PAIRS = 30
SECONDS, REQUESTS, PIPELINED_REQUESTS = 1, 50_000, 400_000
OVERRIDES = (
    f"services.duration={SECONDS}",
    f"services/valkey.requests={REQUESTS}",
    f"services/valkey-pipelined.requests={PIPELINED_REQUESTS}",
)
PLACEMENTS = {
    "one core": {},
    # The server is free, and so moves to a core that its client doesn't use.
    "two cores": {"pin_service = true": "pin_service = false"},
    "unpinned": {"pin_service = true": "pin_service = false", "pin = true": "pin = false"},
}
Rates = dict[str, list[float]]


def spread(values: list[float]) -> str:
    return f"{statistics.stdev(values) / statistics.fmean(values):.1%}"


def measured(image: str, folder: Path, *arguments: str) -> Run:
    output = tempfile.mkdtemp(dir=folder)
    command = [*in_image(image), "mitpack", "run", *arguments, f"--output={output}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (run,) = read_runs([Path(output)])
    return run


def add_rates(run: Run, rates: Rates) -> None:
    for trial in run.trials:
        if not trial.warmup:
            rates.setdefault(trial.benchmark.partition("/")[2], []).append(trial.samples[0].value)


def pairs_in_the_image() -> None:
    options = Workplace(overrides=OVERRIDES)
    jobs = chosen_jobs(["services"], "quick", options)
    request = request_for(jobs, make_plan("quick", PAIRS, options), None, options)
    condition = boot_condition(launchers(), request.host.observed, None)
    cpu = request.limits.cpus[request.limits.cores - 1]
    # PostgreSQL refuses root, who is nobody in a new user namespace.
    as_a_user = ["unshare", "--user"] if os.getuid() == 0 else []
    script = [*as_a_user, "bash", "services.sh", *map(str, [cpu, SECONDS, REQUESTS, PIPELINED_REQUESTS])]
    chance = random.Random(0)
    with ExitStack() as owner:
        shell = owner.enter_context(subprocess.Popen(script, stdin=PIPE, stdout=PIPE, text=True, bufsize=1))
        bench = local_bench(owner, request)

        def rate(job: Job, by_the_runner: bool) -> float:
            if by_the_runner:
                return bench.execute(job, condition, warmup=False).samples[0].value
            assert shell.stdout is not None
            print(job.name.partition("/")[2], file=shell.stdin)
            return float(shell.stdout.readline())

        print("| Benchmark | Rate | Against by hand | Spread | Spread by hand |")
        for job in request.jobs:
            rates: dict[bool, list[float]] = {True: [], False: []}
            for _ in range(1 + PAIRS):
                for by_the_runner in chance.sample([True, False], 2):
                    rates[by_the_runner].append(rate(job, by_the_runner))
            ours, theirs = rates[True][1:], rates[False][1:]  # The first pair is the warm-up.
            logarithms = [math.log(one / other) for one, other in zip(ours, theirs, strict=True)]
            cells = [job.name, f"{statistics.median(ours):,.0f}", ratio(logarithms), spread(ours), spread(theirs)]
            print(f"| {' | '.join(cells)} |", flush=True)


def by_hand(image: str, folder: Path) -> None:
    for name in ("services.py", "services.sh", "measuring.py"):
        shutil.copy(Path(__file__).with_name(name), folder)
    inside = ["/opt/mitpack/bin/python", "-c", "import services; services.pairs_in_the_image()"]
    subprocess.run([*in_image(image), *inside], cwd=folder, check=True)


def placements(image: str, folder: Path) -> None:
    for title, changes in PLACEMENTS.items():
        shutil.copytree(SUITE, folder / "lab", dirs_exist_ok=True)
        text = (SUITE / "suite.toml").read_text().replace("{share}", "/opt/mitpack/share/mitpack/services")
        for old, new in changes.items():
            text = text.replace(old, new)
        (folder / "lab/suite.toml").write_text(text)
        rates: Rates = {}
        add_rates(measured(image, folder, "lab", "--suites=lab"), rates)
        for name, values in rates.items():
            print(f"| {title} | {name} | {statistics.median(values):,.0f} | {spread(values)} |", flush=True)


def main() -> None:
    image, question = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if question == "by-hand":
            by_hand(image, Path(folder))
        else:
            placements(image, Path(folder))


if __name__ == "__main__":
    main()
