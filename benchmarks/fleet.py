"""The time and memory that `compare` takes for a fleet.

Usage: python benchmarks/fleet.py [NODES...]

Each node has one boot in each of two conditions, with 20 benchmarks and ten trials. tests/labs.py invents them.
"""

import subprocess
import sys
import tempfile

from measuring import LABS, measure


def main() -> None:
    print("| Nodes | Time | Memory |\n|--:|--:|--:|")
    for nodes in sys.argv[1:] or ["100", "1000"]:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            subprocess.run([sys.executable, LABS, "fleet", folder, nodes], check=True)
            seconds, mib = measure("compare", folder)
            print(f"| {int(nodes):,} | {seconds:.1f} s | {mib:,.0f} MiB |")


if __name__ == "__main__":
    main()
