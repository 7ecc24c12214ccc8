"""Copy what a suite needs out of a conda prefix, and print the packages that it came from as manifest lines.

    take_from_conda.py PREFIX TARGET PATH...

A PATH is a file or folder within PREFIX. Programs and libraries bring the prefix's libraries that they load. The layout
is kept, since conda-forge's programs find their libraries by relative paths. Licence texts go to TARGET/licences.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path


def libraries(file: Path, prefix: Path) -> list[Path]:
    with file.open("rb") as opened:
        if opened.read(4) != b"\x7fELF":
            return []
    listing = subprocess.run(["ldd", file], capture_output=True, text=True).stdout
    loaded = [Path(found) for found in re.findall(r"=> (/.+) \(0x", listing)]
    named = [path.parent.resolve() / path.name for path in loaded]
    return [path for path in named if path.is_relative_to(prefix)]


def copy(file: Path, prefix: Path, target: Path) -> None:
    """A link stays one, so that a library with several names is stored once."""
    real, place = (target / path.relative_to(prefix) for path in (file.resolve(), file))
    for path in (real, place):
        path.parent.mkdir(parents=True, exist_ok=True)
    if not real.exists():
        shutil.copy(file, real)
    if not place.exists():
        place.symlink_to(os.path.relpath(real, place.parent))


def main(prefix: Path, target: Path, paths: list[Path]) -> None:
    asked = [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if not file.is_dir()]
    files = {*asked, *(library for file in asked for library in libraries(file, prefix))}
    for file in files:
        copy(file, prefix, target)
    taken = {str(file.resolve().relative_to(prefix)) for file in files}
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_bytes())
        if taken.isdisjoint(package["files"]):
            continue
        print(f"conda/{target.name}/{package['name']} {package['version']}-{package['build']}")
        texts, place = Path(package["extracted_package_dir"], "info/licenses"), target / "licences" / package["name"]
        place.mkdir(parents=True, exist_ok=True)
        (place / "SPDX").write_text(f"{package.get('license')}\n")
        if texts.is_dir():
            shutil.copytree(texts, place, dirs_exist_ok=True)


if __name__ == "__main__":
    root = Path(sys.argv[1]).resolve()
    main(root, Path(sys.argv[2]), [root / path for path in sys.argv[3:]])
