"""What a study tells the administrator to do."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mitpack.cli import next_steps
from mitpack.publishing.wording import count, duration
from mitpack.records.run import Run
from mitpack.records.study import Setting, Study
from mitpack.studying import steps

_REBOOT_MINUTES = 5


def seconds_left(study: Study, boots: int) -> list[float]:
    return [boots * (seconds + 60 * _REBOOT_MINUTES) for seconds in study.seconds]


def time_left(study: Study, boots: int) -> str:
    each, total = (
        " to ".join(dict.fromkeys(map(duration, pair))) for pair in (study.seconds, seconds_left(study, boots))
    )
    return f"{count(boots, 'boot')} of about {each}: {total} in all, with {_REBOOT_MINUTES} min for each reboot."


def entering(study: Study, setting: Setting) -> Iterator[str]:
    yield f"To enter {setting.name!r}, run these and reboot."
    if setting.exposed:
        yield f"The host is then {next_steps.OUT_OF_SERVICE}"
    yield from next_steps.as_root(steps.commands(study, setting.flags))


def restoring(study: Study) -> Iterator[str]:
    yield "To restore the host's own protections, before it goes back into service,"
    yield "run these and reboot. `mitpack host` then shows its state."
    yield from next_steps.as_root(steps.restore_commands(study))


def next_step(study: Study, runs: Sequence[Run], folder: Path, *, ready: bool, flags: Sequence[str]) -> Iterator[str]:
    """`ready` says that this boot is the wanted one, and `flags` are its own."""
    step = steps.next_step(study, runs)
    if step is None:
        yield "Every planned boot is measured. For the verdicts, and a page with a plot:"
        yield next_steps.command("study", "status", folder)
        yield next_steps.command("report", folder, "--output", "report")
        return
    yield f"Next is step {step.number} of {study.boots * len(study.conditions)}: {step.setting.name}."
    if not ready and set(flags) == set(step.setting.flags):
        yield "Reboot, with the boot flags as they are."
    elif not ready:
        yield from entering(study, step.setting)
    yield "This boot has its flags, so run now:" if ready else "After that boot:"
    yield next_steps.command("study", "run", folder)
