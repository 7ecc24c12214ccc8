"""The kernel parameters that bear on mitigations (Documentation/admin-guide/kernel-parameters.txt)."""

import re
from collections.abc import Iterable, Sequence

_OFF_BY_PRESENCE = frozenset(
    {
        "nopti",
        "nospectre_v1",
        "nospectre_v2",
        "nospectre_bhb",
        "nospec_store_bypass_disable",
        "no_entry_flush",
        "no_uaccess_flush",
        "no_rfi_flush",
        "no_stf_barrier",
        "noibrs",
        "noibpb",
        "nospec",
    }
)
_OFF_BY_VALUE = frozenset(
    {
        "pti",
        "kpti",
        "nobp",
        "expoline",
        "ssbd",
        "spectre_v2",
        "spectre_v2_user",
        "spectre_bhi",
        "spec_store_bypass_disable",
        "l1tf",
        "mds",
        "tsx_async_abort",
        "mmio_stale_data",
        "reg_file_data_sampling",
        "tsa",
        "kvm.nx_huge_pages",
        "srbds",
        "retbleed",
        "spec_rstack_overflow",
        "gather_data_sampling",
        "indirect_target_selection",
        "vmscape",
    }
)
_OFF_VALUES = frozenset({"off", "0", "n", "no", "force-off"})
MICROCODE = frozenset({"dis_ucode_ldr", "microcode"})
_OTHER = frozenset({"mitigations", "nosmt", "tsx", "l1d_flush", "nopcid", "noinvpcid", "kvm_intel.vmentry_l1d_flush"})
_KNOWN = _OFF_BY_PRESENCE | _OFF_BY_VALUE | MICROCODE | _OTHER


def mitigation_flags(cmdline: str) -> tuple[str, ...]:
    """The flags that matter, sorted. The others may hold secrets and are never stored.

    As in the kernel, `--` ends its parameters, `-` and `_` are alike in a name, and a later value wins.
    """
    flags: dict[str, str] = {}
    for word in re.findall(r'(?:[^\s"]|"[^"]*")+', cmdline):
        if word == "--":
            break
        name, equals, value = word.replace('"', "").partition("=")
        name = name.replace("-", "_")
        if name in _KNOWN:
            flags[name] = name + equals + value
    return tuple(sorted(flags.values()))


def name_of(flag: str) -> str:
    return flag.partition("=")[0]


def changed(flags: Iterable[str], add: Sequence[str] = (), remove: Sequence[str] = ()) -> tuple[str, ...]:
    """A flag that is added takes the place of any with its name. `remove` has names."""
    gone = {*remove, *map(name_of, add)}
    return effective([*(flag for flag in flags if name_of(flag) not in gone), *add])


def effective(flags: Iterable[str]) -> tuple[str, ...]:
    """Without the flag that only spells out the default."""
    return tuple(sorted(set(flags) - {"mitigations=auto"}))


def switched_off(flags: Iterable[str]) -> list[str]:
    """The flags that switch some mitigation off. Keeping microcode out is not one: that shows in the lines."""
    return [flag for flag in flags if _switches_off(*flag.partition("=")[::2])]


def _switches_off(name: str, value: str) -> bool:
    if name == "mitigations":
        return any(word == "off" or word.startswith("no_") for word in value.split(","))
    return name in _OFF_BY_PRESENCE or (name in _OFF_BY_VALUE and value.lower() in _OFF_VALUES)
