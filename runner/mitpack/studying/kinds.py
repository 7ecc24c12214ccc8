"""The conditions that each kind of study has on a given host."""

import re
from collections.abc import Sequence

from msgspec import Struct

from mitpack.errors import InputError, suggest
from mitpack.host.bootflags import changed, effective
from mitpack.host.fingerprint import Fingerprint
from mitpack.host.state import explain, state
from mitpack.records.study import PLAIN_FLAG, Setting, StudyKind
from mitpack.studying.switches import switches

ALL_OFF, NO_MICROCODE, NO_SMT = "mitigations=off", "dis_ucode_ldr", "nosmt"
PROTECTED, KERNEL_ONLY = "protected", "kernel-only"
SMT_STATES = {"smt-on": "on", "smt-off": "off"}


class Design(Struct, frozen=True):
    default_flags: tuple[str, ...]
    conditions: list[Setting]
    notes: list[str]


def design(kind: StudyKind, host: Fingerprint, without: Sequence[str] = ()) -> Design:
    """The host's present condition comes first, which saves a reboot."""
    found = effective(host.observed.boot_flags)
    if odd := [flag for flag in found if not re.match(PLAIN_FLAG, flag)]:
        raise InputError(f"The boot flag {odd[0]!r} has characters that no kernel flag has. Boot without it.")
    if without and kind != "each":
        raise InputError(f"--without {without[0]}: only a study of the kind `each` has mitigations to leave out.")
    default = tuple(flag for flag in found if flag != ALL_OFF)
    notes: list[str] = []
    if kind == "all":
        conditions = [Setting(name=PROTECTED, flags=default), _exposed("unprotected", default, ALL_OFF)]
    elif kind == "smt":
        conditions, notes = _smt(host, default)
    elif kind == "each":
        conditions, notes = _each(host, default, without)
    else:
        default = changed(default, remove=[NO_MICROCODE])
        conditions, notes = _microcode(kind, host, default)
    summed_up, reason = explain(host.observed)
    if found == default and summed_up != "full":
        if summed_up == "unprotected":
            raise InputError(f"This host is unprotected without {ALL_OFF}: {reason}. Switch its mitigations on first.")
        notes.append(f"With its default protections, this host's state is {summed_up}: {reason}.")
    return Design(default, sorted(conditions, key=lambda setting: setting.flags != found), notes)


def _exposed(name: str, default: Sequence[str], *added: str) -> Setting:
    return Setting(name=name, flags=changed(default, added), exposed=True)


def _microcode(kind: StudyKind, host: Fingerprint, default: tuple[str, ...]) -> tuple[list[Setting], list[str]]:
    if host.cpu.arch != "x86_64":
        raise InputError(
            f"Only x86 kernels load microcode, and this host is {host.cpu.arch}. Plan a study of the kind `all`."
        )
    conditions = [
        Setting(name=PROTECTED, flags=default),
        _exposed("bios-microcode" if kind == "microcode" else KERNEL_ONLY, default, NO_MICROCODE),
    ]
    if kind == "three-state":
        conditions.append(_exposed("unprotected", default, ALL_OFF, NO_MICROCODE))
    notes = [
        f"{NO_MICROCODE} keeps out only the microcode that Linux loads. If the BIOS loads it too, the boot is refused."
    ]
    if host.virtual:
        notes.append("This is a virtual machine, whose microcode only the hypervisor can change: expect that refusal.")
    return conditions, notes


def _smt(host: Fingerprint, default: tuple[str, ...]) -> tuple[list[Setting], list[str]]:
    on = effective(flag.replace(f",{NO_SMT}", "") for flag in changed(default, remove=[NO_SMT]))
    off = default if on != default else changed(default, [NO_SMT])
    notes = []
    if host.observed.smt != "on" and on == default:
        notes.append("SMT is off here, and no boot flag does that. Switch it on in the BIOS, or smt-on is refused.")
    return [Setting(name="smt-on", flags=on, exposed=on != default), Setting(name="smt-off", flags=off)], notes


def _each(host: Fingerprint, default: tuple[str, ...], without: Sequence[str]) -> tuple[list[Setting], list[str]]:
    if state(host.observed) in ("unprotected", "unknown"):
        raise InputError(
            f"This boot's state is {state(host.observed)}, so it doesn't show which mitigations the kernel would use. "
            "Plan in a boot with the host's default protections."
        )
    found = {switch.name: switch for switch in switches(host.cpu.arch, host.observed)}
    unwanted = {name.lower().removeprefix("no-") for name in without}
    for name in sorted(unwanted - found.keys()):
        raise InputError(f"--without {name}: no such mitigation affects this CPU. {suggest(name, found)}")
    notes = [f"Left out: {switch.name}, as {switch.obstacle}." for switch in found.values() if switch.obstacle]
    usable = [switch for switch in found.values() if not switch.obstacle and switch.name not in unwanted]
    if not usable:
        raise InputError(" ".join(["No mitigation is left that a boot flag switches off on this host.", *notes]))
    conditions = [_exposed(f"no-{switch.name}", default, *switch.flags) for switch in usable]
    notes.append("Mitigations share code, so their costs don't add up to the cost of all.")
    return [Setting(name=PROTECTED, flags=default), *conditions], notes
