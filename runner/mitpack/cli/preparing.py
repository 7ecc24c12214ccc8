"""From options to a request, and through the run: what the commands that plan benchmarks share."""

import secrets
from collections.abc import Sequence
from pathlib import Path

from mitpack.catalog import planning
from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Job, Sizing
from mitpack.catalog.selection import select
from mitpack.cli import targets
from mitpack.cli.console import say, show
from mitpack.cli.options import Workplace
from mitpack.cli.progress import Progress
from mitpack.errors import InputError
from mitpack.host import mounts, probe
from mitpack.host.advice import disturbances
from mitpack.host.limits import own_limits
from mitpack.publishing import terminal
from mitpack.publishing.layout import bullets, text
from mitpack.records.run import Plan, Profile, Run, Toggle
from mitpack.running import preflight
from mitpack.running.session import Request, measure
from mitpack.running.supplied import find_supplied


def make_plan(
    profile: Profile, rounds: int, options: Workplace, toggle: Toggle | None = None, *, adaptive: bool = False
) -> Plan:
    seed = secrets.randbits(32) if options.seed is None else options.seed
    return Plan(
        profile=profile, rounds=rounds, seed=seed, overrides=options.overrides, toggle=toggle, adaptive=adaptive
    )


def chosen_jobs(patterns: Sequence[str], profile: Profile, options: Workplace) -> list[Job]:
    limits = own_limits()
    sizing = Sizing(
        profile=profile,
        cores=limits.cores,
        cpus=len(limits.cpus),
        time_limit=options.time_limit,
        targets=targets.scratch_targets(options.scratch, options.output),
    )
    return planning.plan(select(load_catalog(options.suites), patterns), sizing, options.overrides)


def request_for(jobs: Sequence[Job], plan: Plan, label: str | None, options: Workplace) -> Request:
    host, limits, supplied = probe.fingerprint(), own_limits(), find_supplied(jobs, options.tools)
    runnable, skipped = preflight.sort_out(jobs, preflight.survey(jobs, limits, host.cpu_flags, supplied))
    return Request(
        jobs=tuple(runnable),
        skipped=tuple(skipped),
        plan=plan,
        label=(label or "").strip() or None,
        output=options.output,
        scratch=targets.scratch_targets(options.scratch, options.output),
        supplied=supplied,
        host=host,
        limits=limits,
    )


def _cautions(request: Request) -> list[str]:
    cautions = [f"{found.problem} {found.remedy}" for found in disturbances(request.host)]
    if any(job.spec.uses_scratch for job in request.jobs):
        cautions += targets.cautions(request.scratch)
    in_container = request.host.settings["container runtime"] != "none"
    if in_container and mounts.file_system(preflight.nearest_folder(request.output)) == "overlay":
        cautions.append(f'{request.output} may vanish with the container. Under Docker, add -v "$PWD:/work".')
    return cautions


def require_jobs(request: Request, besides: str | None = None) -> None:
    if all(job.name == besides for job in request.jobs):
        raise InputError("\n".join(["Nothing that was asked for can run here.", *terminal.skips(request.skipped)]))


def carry_out(request: Request) -> tuple[Run, Path]:
    require_jobs(request)
    for title, items in (("May disturb the figures", _cautions(request)), ("Skipped", terminal.skips(request.skipped))):
        if items:
            show(text(title, "bold"), bullets(items), stderr=True)
    progress = Progress(request.plan.rounds, "Pair" if request.plan.toggle else "Round")
    try:
        return measure(request, progress)
    except KeyboardInterrupt:
        progress.clear()
        if progress.folder:
            say(f"Stopped. The finished trials are kept in {progress.folder}", stderr=True)
        raise
    finally:
        progress.clear()


def exit_status(run: Run) -> int:
    return 1 if any(trial.status == "failed" for trial in run.trials) else 0
