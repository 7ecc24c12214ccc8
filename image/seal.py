"""Write the image's identity: version, manifest and digest. The argument lists the source packages fetched."""

import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import msgspec

from mitpack import __version__, pack
from mitpack.records.run import Pack

debian = subprocess.check_output(["dpkg-query", "--show", "--showformat=debian/${Package} ${Version}\n"], text=True)
python = "".join(f"python/{found.name.lower()} {found.version}\n" for found in distributions())
lines = sorted((debian + python + Path(sys.argv[1]).read_text()).splitlines())
manifest = dict(line.split() for line in lines)
identity = Pack(version=__version__, digest=pack.digest(manifest), image=True, manifest=manifest)
pack.SEAL.write_bytes(msgspec.json.format(msgspec.json.encode(identity)) + b"\n")
