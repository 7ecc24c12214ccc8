"""`host`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import asdict

from mitpack.cli.console import show, show_json
from mitpack.cli.options import AsJson
from mitpack.host import probe
from mitpack.host.advice import disturbances
from mitpack.host.fingerprint import Fingerprint
from mitpack.host.state import explain, needs_microcode, status
from mitpack.publishing.layout import bullets, hanging, heading, text


def host(
    *,
    root: Annotated[Path, Parameter(help="A copy of another host's /proc and /sys.")] = probe.ROOT,
    as_json: AsJson = False,
) -> None:
    """Show this host's mitigations, and what disturbs measuring.

    Example: mitpack host --json
    """
    found = probe.fingerprint(root)
    if as_json:
        show_json(_as_json(found))
    else:
        _show(found)


def _as_json(found: Fingerprint) -> dict[str, object]:
    observed = found.observed
    state, reason = explain(observed)
    return {
        **asdict(found.cpu),
        "microcode": observed.microcode,
        "virtual": found.virtual,
        "kernel": found.settings.get("kernel release"),
        "state": state,
        "state_reason": reason,
        "vulnerabilities": {
            name: {"status": status(name, line), "text": line, "needs_microcode": needs_microcode(line)}
            for name, line in observed.vulnerabilities.items()
        },
        "boot_flags": observed.boot_flags,
        "smt": observed.smt,
        "process": observed.process,
        "settings": found.settings,
        "disturbances": disturbances(found),
    }


def _show(found: Fingerprint) -> None:
    cpu, observed, settings = found.cpu, found.observed, dict(found.settings)
    state, reason = explain(observed)
    process = [f"{name.replace('_', ' ')}: {value}" for name, value in asdict(observed.process).items() if value]
    facts = {
        "CPU family": f"{cpu.family} ({cpu.vendor}, {cpu.arch}{', virtual' * found.virtual})",
        "CPU": cpu.model,
        "Microcode": observed.microcode,
        "Kernel": settings.pop("kernel release", None),
        "Boot flags": " ".join(observed.boot_flags) or "none that bear on mitigations",
        "SMT": observed.smt,
        "This process": "; ".join(process),
        "Settings": "; ".join(f"{name}: {value}" for name, value in settings.items()),
    }
    show(
        text(f"State: {state} ({reason})\n", "bold"), hanging((key, value or "unknown") for key, value in facts.items())
    )
    if observed.vulnerabilities:
        lines = observed.vulnerabilities.items()
        # A partial mitigation is the one status that the kernel's own words hide.
        marked = ((name, f"{line}{' [partial]' * (status(name, line) == 'partial')}") for name, line in lines)
        show(heading("Vulnerabilities"), hanging(marked))
    if problems := disturbances(found):
        show(heading("What would disturb a measurement"), bullets(f"{p.problem} {p.remedy}" for p in problems))
    else:
        show(heading("Nothing was found that would disturb a measurement."))
