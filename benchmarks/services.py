"""The suite `services` beside the same programs started by hand, and its spread in each placement.

Usage: python benchmarks/services.py IMAGE by-hand|placements [ROUNDS]

by-hand     In each round, `mitpack run services --profile quick` and services.sh take turns, in random order. Each
            starts its servers anew, warms them up, and measures once. The ratio is mitpack's rate over the other.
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
from pathlib import Path

from measuring import in_image, ratio
from mitpack.records.run import Run
from mitpack.storage.reading import read_runs

SUITE = Path(__file__).resolve().parents[1] / "suites/services"
BY_HAND = Path(__file__).with_name("services.sh")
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


def add_rates_by_hand(image: str, folder: Path, like: Run, rates: Rates) -> None:
    """On the CPU and with the sizes that mitpack used. PostgreSQL refuses root, who is nobody in a new namespace."""
    trials = {trial.benchmark.partition("/")[2]: trial for trial in like.trials}
    sizes = [trials["nginx"].placement[0], trials["nginx"].params["duration"]]
    sizes += [trials[name].params["requests"] for name in ("valkey", "valkey-pipelined")]
    as_a_user = ["unshare", "--user"] if os.getuid() == 0 else []
    command = [*in_image(image), *as_a_user, "bash", BY_HAND.name, *map(str, sizes)]
    for line in subprocess.check_output(command, cwd=folder, text=True).splitlines():
        name, rate = line.split()
        rates.setdefault(name, []).append(float(rate))


def by_hand(image: str, folder: Path, rounds: int) -> None:
    shutil.copy(BY_HAND, folder)
    arguments = ["services", "--profile=quick", "--trials=1"]
    sample = measured(image, folder, *arguments)
    chance = random.Random(0)
    ours: Rates = {}
    theirs: Rates = {}
    for _ in range(rounds):
        for is_ours in chance.sample([True, False], 2):
            if is_ours:
                add_rates(measured(image, folder, *arguments), ours)
            else:
                add_rates_by_hand(image, folder, sample, theirs)
    print("| Benchmark | Rate | Against by hand | Spread | Spread by hand |")
    for name, rates in ours.items():
        logarithms = [math.log(one / other) for one, other in zip(rates, theirs[name], strict=True)]
        cells = [name, f"{statistics.median(rates):,.0f}", ratio(logarithms), spread(rates), spread(theirs[name])]
        print(f"| {' | '.join(cells)} |")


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
    image, question, *rounds = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        if question == "by-hand":
            by_hand(image, Path(folder), int(rounds[0]) if rounds else 12)
        else:
            placements(image, Path(folder))


if __name__ == "__main__":
    main()
