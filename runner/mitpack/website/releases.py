"""The list of released images."""

import re
from pathlib import Path

from mitpack.errors import InputError
from mitpack.files import read_limited


def read_releases(path: Path) -> frozenset[str]:
    """Each line begins with a pack digest."""
    digests = set()
    for number, line in enumerate(read_limited(path, 1).decode("utf-8-sig", "replace").splitlines(), 1):
        if (words := line.lower().split()) and not words[0].startswith("#"):
            if not re.fullmatch(r"sha256:[0-9a-f]{64}", words[0]):
                raise InputError(f"{path}:{number}: this is no pack digest. Copy the one that `--version` prints.")
            digests.add(words[0])
    return frozenset(digests)
