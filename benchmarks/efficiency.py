"""The pack's programs against their peers, as ratios within each round of one run.

Usage: python benchmarks/efficiency.py IMAGE
"""

import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import in_image, ratio
from mitpack.storage.reading import read_runs

ROUNDS = 5
# A multiplication and an addition read an entry of 8 bytes and its column of 4. The vectors are left out.
_BYTES_PER_FLOP = 6
_PAIRS = {
    "HPL against DGEMM": ("hpc/hpl", "rate", 1, "peers/dgemm"),
    "The solver's traffic against a triad": ("hpc/solver", "rate", _BYTES_PER_FLOP, "peers/triad"),
    "MPI I/O against fio, writing": ("io/file-per-rank", "write_bandwidth", 1, "peers/fio-write"),
    "MPI I/O against fio, reading": ("io/file-per-rank", "read_bandwidth", 1, "peers/fio-read"),
}


def main() -> None:
    mitpack, values = [*in_image(sys.argv[1]), "mitpack"], dict[tuple[str, str], list[float]]()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        shutil.copytree(Path(__file__).with_name("peers"), Path(folder, "peers"))
        for names, rounds in (
            (["hpc", "peers/dgemm", "peers/triad"], ROUNDS),
            (["io/file-per-rank", "peers/fio-*"], 30),
        ):
            arguments = ["run", *names, "--suites=peers", f"--trials={rounds}"]
            subprocess.run([*mitpack, *arguments], cwd=folder, check=True, stdout=sys.stderr)
        for trial in (t for run in read_runs([Path(folder, "results")]) for t in run.trials if not t.warmup):
            for sample in trial.samples:
                values.setdefault((trial.benchmark, sample.metric), []).append(sample.value)
    for title, (name, metric, factor, peer) in _PAIRS.items():
        rounds_of = zip(values[name, metric], values[peer, metric], strict=True)
        print(f"| {title} | {ratio([math.log(factor * own / other) for own, other in rounds_of])} |")


if __name__ == "__main__":
    main()
