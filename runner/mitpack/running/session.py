"""One run on one node: check the host, then execute and journal every slot of the schedule."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from mitpack import pack
from mitpack.catalog.planning import Job, describe
from mitpack.errors import InputError
from mitpack.host import probe
from mitpack.host.fingerprint import Fingerprint
from mitpack.host.limits import Limits
from mitpack.host.state import state
from mitpack.parsers import lines
from mitpack.records.host import Host
from mitpack.records.run import FORMAT, Plan, Run, Scratch, Skip, Trial
from mitpack.running import programs
from mitpack.running.arms import Arm, boot_arm, live_arms
from mitpack.running.launch import launch_settings
from mitpack.running.preflight import free_mib, nearest_folder
from mitpack.running.schedule import Forecast, Slot, is_precise, schedule
from mitpack.running.supplied import Supplied
from mitpack.running.workbench import Outcome, Workbench
from mitpack.storage.writing import OUTPUT_REMEDY, RunWriter, new_run_id

# One failure may be chance. After two in a row, more would only cost time limits.
GIVE_UP_AFTER = 2


class Request(Struct, frozen=True, kw_only=True):
    jobs: tuple[Job, ...]
    skipped: tuple[Skip, ...]
    plan: Plan
    label: str | None
    output: Path
    scratch: tuple[Scratch, ...]
    supplied: dict[str, Supplied]
    host: Fingerprint
    limits: Limits


class Listener(Protocol):
    """Told between trials, never during one."""

    def opened(self, folder: Path) -> None: ...

    def starting(self, slot: Slot, forecast: Forecast) -> None: ...

    def failed(self, trial: Trial, log: Path) -> None: ...


def measure(request: Request, listener: Listener) -> tuple[Run, Path]:
    """The run and its directory. Whatever ends it early, the trials that finished are on disk."""
    slots = schedule(request.jobs, request.plan)
    _check_room(request.output, len(slots))
    tools, observed, toggle = programs.launchers(), request.host.observed, request.plan.toggle
    arms = live_arms(tools, observed, toggle) if toggle else [boot_arm(tools, observed, request.label)]
    with ExitStack() as owner:
        workbench = Workbench(owner, request.jobs, tools, request.limits, request.supplied)
        writer = RunWriter(request.output, _header(request, arms))
        listener.opened(writer.folder)
        complete = False
        try:
            complete = _run_slots(request, slots, arms, workbench, writer, listener)
        finally:
            writer.close(complete=complete)
    return writer.run, writer.folder


def _check_room(output: Path, trials: int) -> None:
    needed = 1 + trials * 2 / 1024
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{output}: cannot make this folder: {error.strerror}. {OUTPUT_REMEDY}") from error
    free = free_mib(nearest_folder(output))
    if free is not None and free < needed:
        raise InputError(
            f"{output}: the disk is full: {free:.1f} MiB are free, of {needed:.1f} needed. {OUTPUT_REMEDY}"
        )


def _header(request: Request, arms: Sequence[Arm]) -> Run:
    host, toggle, started = request.host, request.plan.toggle, datetime.now(UTC)
    return Run(
        format=FORMAT,
        id=new_run_id(started, f"live-{toggle}" if toggle else request.label or state(host.observed)),
        kind="live" if toggle else "boot",
        hosts=(Host(name=host.name, boot=host.boot, cpu=host.cpu, virtual=host.virtual, settings=host.settings),),
        conditions=tuple(arm.condition for arm in arms),
        benchmarks=tuple({job.name: describe(job) for job in request.jobs}.values()),
        pack=pack.identify(),
        plan=request.plan,
        started=started,
        scratch=request.scratch,
        skipped=request.skipped,
    )


def _run_slots(
    request: Request,
    slots: Sequence[Slot],
    arms: Sequence[Arm],
    workbench: Workbench,
    writer: RunWriter,
    listener: Listener,
) -> bool:
    """False if the host's condition changed on the way, which ends the run."""
    forecast = Forecast(slots)
    switches = probe.runtime_switches()
    failures: Counter[str] = Counter()
    logged: set[str] = set()
    headlines: dict[str, list[float]] = {}
    ended: set[str] = set()
    for slot in slots:
        name = slot.job.title
        if name in ended:
            continue
        listener.starting(slot, forecast)
        started, clock = datetime.now(UTC), time.monotonic()
        outcome = workbench.execute(slot.job, arms[slot.arm], warmup=slot.round == 0)
        changed = [key for key, value in probe.runtime_switches().items() if value != switches.get(key)]
        if changed:
            outcome = Outcome(output=outcome.output, failure=f"the host changed during the run: {', '.join(changed)}")
        trial = _trial(request, slot, arms[slot.arm], outcome, started)
        # Every failure keeps its log, and so does each benchmark's first trial, as a specimen.
        if outcome.failure or name not in logged:
            trial = replace(trial, log=writer.keep_log(name, outcome.output))
            logged.add(name)
        writer.add(trial)

        forecast.took(name, time.monotonic() - clock)
        failures[name] = failures[name] + 1 if outcome.failure else 0
        if outcome.failure:
            listener.failed(trial, writer.folder / (trial.log or ""))
        elif not trial.warmup:
            headlines.setdefault(name, []).append(trial.samples[0].value)
        if failures[name] >= GIVE_UP_AFTER or (request.plan.adaptive and is_precise(headlines.get(name, ()))):
            ended.add(name)
            forecast.drop(name)
        if changed:
            return False
    return True


def _trial(request: Request, slot: Slot, arm: Arm, outcome: Outcome, started: datetime) -> Trial:
    job = slot.job
    hashes = {f"SHA-256 of {name}": request.supplied[name].sha256 for name in job.spec.needs.supplied}
    return Trial(
        benchmark=job.name,
        condition=arm.id,
        hosts=(request.host.name,),
        boots=(request.host.boot,),
        status="failed" if outcome.failure else "ok",
        params=job.params,
        samples=outcome.samples,
        scratch=job.place.target,
        started=started,
        seconds=outcome.seconds,
        round=slot.round,
        warmup=slot.round == 0,
        pair=slot.round if request.plan.toggle else None,
        usage=outcome.usage,
        placement=outcome.placement,
        settings=launch_settings(job) | lines.settings(outcome.output) | hashes,
        footprint=outcome.footprint,
        warnings=lines.warnings(outcome.output),
        reason=outcome.failure,
    )
