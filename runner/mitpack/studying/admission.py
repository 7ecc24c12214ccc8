"""Whether a boot is the one that a study needs next. What was observed counts, not what was asked for."""

from collections.abc import Iterator, Sequence

from mitpack.analysis.differences import mitigations
from mitpack.host.bootflags import effective
from mitpack.host.fingerprint import Fingerprint
from mitpack.host.state import explain
from mitpack.records.host import Observation
from mitpack.records.run import Run
from mitpack.records.study import Setting, Study
from mitpack.studying.kinds import KERNEL_ONLY, NO_MICROCODE, PROTECTED, SMT_STATES
from mitpack.studying.steps import is_measured

_BIOS = (
    "The BIOS, or a hypervisor, has loaded the microcode anyway. Without an older BIOS, plan the kind `all` instead."
)
_ANEW = "Undo that, or plan a new study."


def _spelt(flags: Sequence[str]) -> str:
    return " ".join(flags) or "no mitigation flags"


def needs_reboot(study: Study, runs: Sequence[Run], wanted: Setting, host: Fingerprint) -> str | None:
    """A reason that booting into the wanted condition removes."""
    for run in filter(is_measured, runs):
        if (run.hosts[0].name, run.hosts[0].boot) == (host.name, host.boot):
            return f"This boot is already measured, in {run.id}. Each step needs a boot of its own."
    flags = effective(host.observed.boot_flags)
    if flags == effective(wanted.flags):
        return None
    actual = next((f"{s.name!r} " for s in study.conditions if effective(s.flags) == flags), "")
    return (
        f"This boot is {actual}with {_spelt(flags)}, and the next step is {wanted.name!r} with {_spelt(wanted.flags)}."
    )


def wrong_machine(study: Study, runs: Sequence[Run], host: Fingerprint) -> str | None:
    # Only the flags of `each` depend on the CPU, so a fleet may mix families in the other kinds.
    if host.cpu.family != study.cpu.family and (study.kind == "each" or not study.nodes):
        return (
            f"The study was planned for a {study.cpu.family} CPU, and this is {host.cpu.family}. Plan it on this host."
        )
    first = next((run.hosts[0].name for run in runs if is_measured(run)), host.name)
    if first != host.name:
        return f"The study's boots are those of {first}, and this is {host.name}. Give each node a study of its own."
    return None


def wrong_state(study: Study, runs: Sequence[Run], wanted: Setting, host: Fingerprint, digest: str) -> Iterator[str]:
    """Why a boot with the right flags is still not in the planned condition."""
    summed_up, reason = explain(host.observed)
    if wanted.name == PROTECTED and summed_up == "unprotected":
        yield f"This boot should be protected, but {reason}. Switch its mitigations on."
    if wanted.name == KERNEL_ONLY and summed_up == "full":
        yield f"This boot should be kernel-only, but it is fully protected. {_BIOS}"
    if (smt := SMT_STATES.get(wanted.name)) and smt != host.observed.smt:
        yield f"SMT should be {smt} in this boot, but it is {host.observed.smt or 'unknown'}. Check the BIOS."
    settings = {setting.name: setting for setting in study.conditions}
    for run in filter(is_measured, runs):
        condition, kernel = run.conditions[0], run.hosts[0].settings.get("kernel release")
        if kernel != host.settings.get("kernel release"):
            yield f"The kernel was {kernel} in {run.id}, and is {host.settings.get('kernel release')} now. {_ANEW}"
        if run.pack and run.pack.digest != digest:
            yield f"{run.id} was measured with another image or version of mitpack. {_ANEW}"
        if condition.observed and condition.label in settings:
            yield from _against(settings[condition.label], condition.observed, wanted, host.observed)


def _against(other: Setting, before: Observation, wanted: Setting, now: Observation) -> Iterator[str]:
    varied = set(other.flags) ^ set(wanted.flags)
    for found in mitigations(before, now):
        fixed = found.name == "process: seccomp" or (found.name == "microcode" and NO_MICROCODE not in varied)
        if fixed or not varied:
            then = f"{found.name} was {found.baseline!r} in an earlier {other.name!r} boot"
            yield f"{then}, and is {found.candidate!r} now. {_ANEW}"
    if NO_MICROCODE in varied and before.microcode == now.microcode:
        yield f"The microcode is {now.microcode or 'unknown'} with and without {NO_MICROCODE}. {_BIOS}"
    by_kernel = sorted(varied - {NO_MICROCODE})
    if (
        by_kernel
        and wanted.name not in SMT_STATES
        and now.vulnerabilities
        and before.vulnerabilities == now.vulnerabilities
    ):
        yield (
            f"The kernel reports the same mitigations in {wanted.name!r} as in {other.name!r}, so it ignores "
            f"{_spelt(by_kernel)}. Plan a new study that does without it: the kind `each` has --without."
        )
