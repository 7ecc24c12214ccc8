"""The time and memory that the site takes to build.

Usage: python benchmarks/site_build.py [STUDIES...]

The studies are invented by tests/labs.py, and removed afterwards.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import LABS, measure


def _megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main() -> None:
    print("| Studies | Submissions | Time | Memory | Site |\n|--:|--:|--:|--:|--:|")
    for studies in sys.argv[1:] or ["100", "1000"]:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
            submissions, site = Path(name, "submissions"), Path(name, "public")
            subprocess.run([sys.executable, LABS, "studies", submissions, studies], check=True)
            seconds, mib = measure("site", "--submissions", submissions, "--output", site)
            sizes = _megabytes(submissions), _megabytes(site)
            print(f"| {int(studies):,} | {sizes[0]:,.0f} MB | {seconds:.1f} s | {mib:,.0f} MiB | {sizes[1]:,.0f} MB |")


if __name__ == "__main__":
    main()
