"""The order of a study's boots, and how far it has come."""

from collections.abc import Sequence

from msgspec import Struct

from mitpack.host import bootloader
from mitpack.host.bootflags import name_of
from mitpack.records.run import Run
from mitpack.records.study import Setting, Study


class Step(Struct, frozen=True):
    number: int
    setting: Setting
    run: Run | None


def is_measured(run: Run) -> bool:
    return run.finished is not None and any(trial.status == "ok" and not trial.warmup for trial in run.trials)


def steps(study: Study, runs: Sequence[Run]) -> list[Step]:
    """Rounds go forwards and backwards in turn, as ABBAAB or ABCCBA, so that steady drift cancels."""
    waiting: dict[str | None, list[Run]] = {}
    for run in filter(is_measured, reversed(runs)):
        waiting.setdefault(run.conditions[0].label, []).append(run)
    order = [setting for turn in range(study.boots) for setting in study.conditions[:: -1 if turn % 2 else 1]]
    return [
        Step(number, setting, waiting[setting.name].pop() if waiting.get(setting.name) else None)
        for number, setting in enumerate(order, 1)
    ]


def next_step(study: Study, runs: Sequence[Run]) -> Step | None:
    return next((step for step in steps(study, runs) if step.run is None), None)


def commands(study: Study, flags: Sequence[str]) -> bootloader.Commands:
    """They touch only the flags that the study varies."""
    every = [set(study.found_flags), set(study.default_flags), *(set(setting.flags) for setting in study.conditions)]
    varied = set.union(*every) - set.intersection(*every)
    return bootloader.commands(flags, set(map(name_of, varied)), study.found_flags)


def restore_commands(study: Study) -> bootloader.Commands:
    """Where the host's own settings give its default flags, no file of mitpack's need stay behind."""
    own = commands(study, study.default_flags)
    if study.default_flags != study.found_flags:
        return own
    return bootloader.Commands(own.grubby, bootloader.commands((), (), ()).debian)
