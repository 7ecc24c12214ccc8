"""The CPU family of a model name, for tables and logs, which have no ids."""

import re

from mitpack.records.host import Cpu

_SCALABLE = r"(?:bronze|silver|gold|platinum) \d"
# The first match wins.
_NAMES = {
    "intel": {
        "ivybridge": r"e[357]-\d{4}[a-z]? ?v2",
        "haswell": r"e[357]-\d{4}[a-z]? ?v3",
        "broadwell": r"e[357]-\d{4}[a-z]? ?v4",
        "sandybridge": r"e5-\d{4}",
        "westmere": r"xeon (?:cpu )?[elwx]56\d\d",
        "nehalem": r"xeon (?:cpu )?[elwx][57]5\d\d",
        "skylake": rf"{_SCALABLE}1\d\d",
        "cascadelake": rf"{_SCALABLE}2\d\d",
        "cooperlake": rf"{_SCALABLE}3\d\dh",
        "icelake": rf"{_SCALABLE}3\d\d",
        "sapphirerapids": rf"{_SCALABLE}4\d\d",
        "emeraldrapids": rf"{_SCALABLE}5\d\d",
        "graniterapids": r"xeon 6\d{3}p",
        "sierraforest": r"xeon 67\d\de",
        "knightslanding": r"phi (?:cpu )?72\d0",
    },
    "amd": {
        "k10": r"opteron [46]1\d\d",
        "bulldozer": r"opteron [46]2\d\d",
        "piledriver": r"opteron [46]3\d\d",
        "zen1": r"epyc 7\w\w1",
        "zen2": r"epyc 7\w\w2",
        "zen3": r"epyc 7\w\w3",
        "zen4": r"epyc [89]\w\w4",
        "zen5": r"epyc 9\w\w5",
    },
}


def from_name(model: str) -> Cpu:
    """A name that isn't listed, such as a family's own, is a family by itself."""
    plain = " ".join(re.sub(r"\((?:r|tm)\)|[®™]|processor", " ", model.lower()).split())
    for vendor, families in _NAMES.items():
        for family, pattern in families.items():
            if re.search(rf"\b{pattern}", plain):
                return Cpu(arch="x86_64", vendor=vendor, family=family, model=model)
    return Cpu(arch="unknown", vendor="unknown", family=" ".join(model.lower().split()), model=model)
