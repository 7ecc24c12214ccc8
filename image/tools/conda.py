"""Install pinned conda-forge packages into a folder, with no conda.

    conda.py PINS PREFIX       install what PINS lists for this platform
    conda.py --pin SPEC...     print the pins of SPEC... and all that they need

A line of PINS is `PLATFORM NAME VERSION BUILD SHA256`. Its first line names the packages that were asked for, and a
platform without pins gets those.
"""

import asyncio
import platform
import sys
from pathlib import Path

from rattler import RepoDataRecord, VirtualPackage, install, solve

PLATFORM = platform.machine()


async def resolve(specs: list[str]) -> list[RepoDataRecord]:
    return await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())


def pin(record: RepoDataRecord) -> str:
    return f"{PLATFORM} {record.name.normalized} {record.version} {record.build} {(record.sha256 or b'').hex()}"


async def print_pins(specs: list[str]) -> None:
    print("#", *specs)
    print(*sorted(map(pin, await resolve(specs))), sep="\n")


async def install_pins(pins: Path, prefix: Path) -> None:
    asked, *lines = pins.read_text().splitlines()
    pinned = [line for line in lines if line.startswith(f"{PLATFORM} ")]
    exact = ["{1} =={2} {3}".format(*line.split()) for line in pinned]
    records = await resolve(exact or asked.split()[1:])
    if pinned and (strangers := set(map(pin, records)) - set(pinned)):
        sys.exit(f"{pins}: conda-forge offers packages that are not the pinned ones: {', '.join(sorted(strangers))}")
    await install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    if sys.argv[1] == "--pin":
        asyncio.run(print_pins(sys.argv[2:]))
    else:
        asyncio.run(install_pins(Path(sys.argv[1]), Path(sys.argv[2]).absolute()))
