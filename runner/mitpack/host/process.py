"""A process's own speculation and seccomp state (fs/proc/array.c)."""

from mitpack.host.cpu import Fields, first
from mitpack.records.host import Process

_SECCOMP = {"0": "none", "1": "strict", "2": "filter"}
# Kernels before 5.11 have the prctl but print no line for it. These are the later words for its bit masks.
_INDIRECT_BRANCH = {
    "0": "not affected",
    "2": "always enabled",
    "3": "conditional enabled",
    "4": "always disabled",
    "5": "conditional disabled",
    "9": "conditional force disabled",
}


def process_state(status: Fields) -> Process:
    """From the fields of /proc/PID/status, to which `mitpack-enter` adds the prctl's own answer."""
    answer = _INDIRECT_BRANCH.get(first(status, "indirectbranchmask") or "")
    return Process(
        store_bypass=first(status, "speculation_store_bypass"),
        indirect_branch=first(status, "speculationindirectbranch") or answer,
        seccomp=_SECCOMP.get(first(status, "seccomp") or ""),
    )
