"""What the kernel's vulnerability lines say, and the state that a condition adds up to."""

from mitpack.host.bootflags import switched_off
from mitpack.records.host import Observation, State, Status

# Wording that names a hole, or that later kernels corrected to "Vulnerable".
_HOLES = ("vulnerable", "but not bhb", "bhi: syscall hardening", "mitigation: l1d private per thread")
# These two still say "Mitigation" under mitigations=off.
_NEVER_OFF = ("l1tf", "itlb_multihit")


def status(name: str, text: str) -> Status:
    line = text.strip().lower().removeprefix("kvm: ")
    if line.startswith("not affected"):
        return "not_affected"
    if line.startswith(("vulnerable", "processor vulnerable")):
        return "vulnerable"
    if not line.startswith("mitigation"):
        return "unknown"
    if any(hole in line for hole in _HOLES) or (name == "spec_rstack_overflow" and "microcode" in line):
        return "partial"
    return "mitigated"


def needs_microcode(text: str) -> bool:
    return "no microcode" in text.lower()


def vulnerable_lines(observed: Observation) -> list[str]:
    return [name for name, text in observed.vulnerabilities.items() if status(name, text) == "vulnerable"]


def explain(observed: Observation | None) -> tuple[State, str]:
    """The state, and the observation that decided it. The first rule that matches wins."""
    if observed is None or not observed.vulnerabilities:
        return "unknown", "the kernel reports no vulnerability lines"
    lines = observed.vulnerabilities
    affected = {status(name, lines[name]) for name in lines if name not in _NEVER_OFF} - {"not_affected", "unknown"}
    if any(flag.split(",")[0] == "mitigations=off" for flag in observed.boot_flags):
        return "unprotected", "booted with mitigations=off"
    if affected == {"vulnerable"}:
        return "unprotected", "every affected line is vulnerable"
    if flags := switched_off(observed.boot_flags):
        return "partial", f"booted with {' '.join(flags)}"
    if lacking := [name for name, text in lines.items() if needs_microcode(text)]:
        return "kernel-only", f"no microcode for {', '.join(lacking)}"
    if observed.ibpb is False:
        return "kernel-only", "the CPU lacks the ibpb flag, which updated microcode provides"
    if vulnerable := vulnerable_lines(observed):
        return "partial", f"vulnerable to {', '.join(vulnerable)}"
    return "full", "no line is vulnerable"


def state(observed: Observation | None) -> State:
    return explain(observed)[0]
