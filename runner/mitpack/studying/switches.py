"""The boot flags that switch one mitigation off (Documentation/admin-guide/kernel-parameters.txt)."""

from collections.abc import Iterator

from msgspec import Struct

from mitpack.host.state import status
from mitpack.records.host import Observation

# One VERW instruction serves all four, and stays until all are off.
_BUFFERS = {
    "mds": "mds=off",
    "tsx_async_abort": "tsx_async_abort=off",
    "mmio_stale_data": "mmio_stale_data=off",
    "reg_file_data_sampling": "reg_file_data_sampling=off",
}
_FLAGS = {
    "x86_64": {
        "meltdown": "pti=off",
        "spectre_v1": "nospectre_v1",
        "spectre_v2": "nospectre_v2",
        "spec_store_bypass": "spec_store_bypass_disable=off",
        "retbleed": "retbleed=off",
        "spec_rstack_overflow": "spec_rstack_overflow=off",
        "srbds": "srbds=off",
        "gather_data_sampling": "gather_data_sampling=off",
        "indirect_target_selection": "indirect_target_selection=off",
        "tsa": "tsa=off",
    },
    "aarch64": {"meltdown": "kpti=0", "spectre_v2": "nospectre_v2", "spec_store_bypass": "ssbd=force-off"},
    "ppc64le": {
        "meltdown": "no_rfi_flush",
        "spectre_v1": "nospectre_v1",
        "spectre_v2": "nospectre_v2",
        "spec_store_bypass": "spec_store_bypass_disable=off",
    },
    "s390x": {"spectre_v2": "nospectre_v2"},
}
_FOR_GUESTS = ("l1tf", "itlb_multihit", "vmscape")
# By words of the line, in lower case.
_OBSTACLES = {
    "locked": "the firmware has locked it on",
    "tsx disabled": "it only keeps TSX off",
    "via prctl": "only processes that ask get it; `live` measures that",
}


class Switch(Struct, frozen=True):
    name: str
    flags: tuple[str, ...]
    obstacle: str | None = None
    """Why a boot can't measure it."""


def switches(arch: str, observed: Observation) -> Iterator[Switch]:
    """One for each flaw that affects this CPU."""
    lines = {name: text.lower() for name, text in observed.vulnerabilities.items()}
    affected = {name: text for name, text in lines.items() if status(name, text) != "not_affected"}
    if any("clear" in affected.get(name, "") for name in _BUFFERS):
        together = [name for name in _BUFFERS if affected.pop(name, None) is not None]
        yield Switch("+".join(together), tuple(_BUFFERS[name] for name in together))
    for name, text in affected.items():
        flag = _FLAGS.get(arch, {}).get(name)
        yield Switch(name, (flag,) if flag else (), _obstacle(name, text, flag))
    if any(words in lines.get("spectre_v2", "") for words in ("bhi: bhi_dis_s", "bhi: sw loop")):
        yield Switch("spectre_bhi", ("spectre_bhi=off",))


def _obstacle(name: str, text: str, flag: str | None) -> str | None:
    if status(name, text) not in ("mitigated", "partial"):
        return "no mitigation is known to be on"
    if name in _FOR_GUESTS:
        return "what can be switched costs only virtual machines' hosts"
    known = next((reason for words, reason in _OBSTACLES.items() if words in text), None)
    return known or (None if flag else "mitpack knows no boot flag for it alone")
