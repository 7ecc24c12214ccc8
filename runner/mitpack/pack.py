"""Where this installation keeps its data, and which pack it is."""

import hashlib
import sys
from pathlib import Path

import msgspec

from mitpack import __version__
from mitpack.records.run import Pack

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the suites and the site as package data; a checkout has them at its top.
DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parents[1]
SUITES = DATA / "suites"
LEFT_OUT = DATA / "left-out"
"""Where an image keeps the suites that it was built without, to say so to whoever asks for one."""
SITE = DATA / "site"

# The image installs these beside its virtual environment.
PREFIX = Path(sys.prefix)
SEAL = PREFIX / "pack.json"
PROGRAMS = PREFIX / "libexec" / "mitpack"
SHARE = PREFIX / "share" / "mitpack"


def digest(manifest: dict[str, str]) -> str:
    """One hash over the package manifest, the runner, the suites, and the pack's own binaries and inputs."""
    total = hashlib.sha256(msgspec.json.encode(manifest, order="sorted"))
    for part, folder in {"runner": PACKAGE, "suites": SUITES, "programs": PROGRAMS, "share": SHARE}.items():
        for path in sorted(folder.rglob("*")):
            inside = path.relative_to(folder)
            derived = "__pycache__" in inside.parts or (part == "runner" and inside.parts[0] == "data")
            if path.is_file() and not derived:
                total.update(f"{part}/{inside}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return f"sha256:{total.hexdigest()}"


def identify() -> Pack:
    """The image's sealed identity or, outside the image, that of the installed sources."""
    if SEAL.is_file():
        return msgspec.json.decode(SEAL.read_bytes(), type=Pack)
    return Pack(version=__version__, digest=digest({}), image=False)
