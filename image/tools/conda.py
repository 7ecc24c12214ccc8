"""Install pinned conda-forge packages into a folder, with no conda.

    conda.py PINS PREFIX       install what PINS lists for this platform
    conda.py --pin SPEC...     print the pins of SPEC... and all that they need, less those that match a -GLOB

A line of PINS is `PLATFORM NAME VERSION BUILD SHA256`. Its first line names the packages that were asked for, and a
platform without pins gets those. A SPEC is NAME=VERSION, or NAME[version="==VERSION",build=GLOB].
"""

import asyncio
import os
import platform
import sys
from fnmatch import fnmatch
from pathlib import Path

from rattler import Gateway, Override, RepoDataRecord, Subdir, VirtualPackage, VirtualPackageOverrides, install, solve

PLATFORM = platform.machine()
# Pins must not follow the CPU that they were made on. A suite whose programs use AVX2 says so under `needs`.
LEVEL = VirtualPackageOverrides(archspec=Override.string("x86_64_v3")) if PLATFORM == "x86_64" else None


async def resolve(specs: list[str]) -> list[RepoDataRecord]:
    unwanted = [spec[1:] for spec in specs if spec.startswith("-")]
    wanted = [spec for spec in specs if not spec.startswith("-")]
    records = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect(LEVEL))
    return [record for record in records if not any(fnmatch(record.name.normalized, glob) for glob in unwanted)]


def pin(record: RepoDataRecord) -> str:
    return f"{PLATFORM} {record.name.normalized} {record.version} {record.build} {(record.sha256 or b'').hex()}"


async def look_up(pins: list[str]) -> dict[str, RepoDataRecord]:
    """With no solver, so that what was left out stays out."""
    exact = ["{1} =={2} {3}".format(*line.split()) for line in pins]
    offered = await Gateway().query(["conda-forge"], [Subdir.current(), "noarch"], exact, recursive=False)
    return {pin(record): record for records in offered for record in records}


async def print_pins(specs: list[str]) -> None:
    print("#", *specs)
    print(*sorted(map(pin, await resolve(specs))), sep="\n")


async def install_pins(pins: Path, prefix: Path) -> None:
    asked, *lines = pins.read_text().splitlines()
    pinned = [line for line in lines if line.startswith(f"{PLATFORM} ")]
    offered = await look_up(pinned) if pinned else {}
    if missing := [line for line in pinned if line not in offered]:
        sys.exit(f"{pins}: conda-forge does not offer these pinned packages: {', '.join(missing)}")
    records = [offered[line] for line in pinned] or await resolve(asked.split()[1:])
    await install(records, prefix, cache_dir=prefix.parent / "packages", show_progress=False)


if __name__ == "__main__":
    if sys.argv[1] == "--pin":
        asyncio.run(print_pins(sys.argv[2:]))
    else:
        asyncio.run(install_pins(Path(sys.argv[1]), Path(sys.argv[2]).absolute()))
    # rattler's threads outlive its futures, and crash an interpreter that shuts down around them.
    sys.stdout.flush()
    os._exit(0)
