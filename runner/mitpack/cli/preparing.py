"""From options to a request, and through the run: what `all`, `run`, `live` and `list` share."""

import re
import secrets
from collections.abc import Sequence
from pathlib import Path

from mitpack.catalog import planning
from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Job, Sizing
from mitpack.cli.console import say, show
from mitpack.cli.options import Workplace
from mitpack.cli.progress import Progress
from mitpack.errors import InputError
from mitpack.host import mounts, probe
from mitpack.host.advice import disturbances
from mitpack.host.limits import own_limits
from mitpack.publishing import terminal
from mitpack.publishing.layout import bullets, text
from mitpack.records.run import Plan, Profile, Run, Scratch, Toggle
from mitpack.running import preflight
from mitpack.running.session import Request, measure


def make_plan(profile: Profile, rounds: int, options: Workplace, toggle: Toggle | None = None) -> Plan:
    seed = secrets.randbits(32) if options.seed is None else options.seed
    return Plan(profile=profile, rounds=rounds, seed=seed, overrides=options.overrides, toggle=toggle)


def chosen_jobs(patterns: Sequence[str], profile: Profile, options: Workplace) -> list[Job]:
    limits = own_limits()
    sizing = Sizing(profile=profile, cores=limits.cores, cpus=len(limits.cpus), time_limit=options.time_limit)
    return planning.plan(planning.select(load_catalog(options.suites), patterns), sizing, options.overrides)


def _scratch_target(given: Sequence[str], default: Path) -> Scratch:
    if len(given) > 1:
        raise InputError("--scratch is given more than once. A run has one scratch folder: make one run for each.")
    named = re.fullmatch(r"([A-Za-z][\w-]*)=(.+)", given[0]) if given else None
    # After NAME=, the shell leaves a ~ as it is.
    path = Path(named[2]).expanduser() if named else Path(given[0]) if given else default
    return Scratch(
        name=named[1] if named else None,
        paths=(str(path.absolute()),),
        file_system=mounts.file_system(preflight.nearest_folder(path)),
    )


def request_for(jobs: Sequence[Job], plan: Plan, label: str | None, options: Workplace) -> Request:
    host, limits, target = probe.fingerprint(), own_limits(), _scratch_target(options.scratch, options.output)
    runnable, skipped = preflight.sort_out(jobs, preflight.survey(jobs, Path(target.paths[0]), limits, host.cpu_flags))
    return Request(
        jobs=tuple(runnable),
        skipped=tuple(skipped),
        plan=plan,
        label=(label or "").strip() or None,
        output=options.output,
        scratch=target,
        host=host,
        limits=limits,
    )


def _cautions(request: Request) -> list[str]:
    cautions = [f"{found.problem} {found.remedy}" for found in disturbances(request.host)]
    if request.scratch.file_system in mounts.NETWORKED and any(job.uses_scratch for job in request.jobs):
        cautions.append(
            f"The scratch folder is on {request.scratch.file_system}, so I/O and builds measure the network and its "
            "other users too. For a local disk, give --scratch."
        )
    in_container = request.host.settings["container runtime"] != "none"
    if in_container and mounts.file_system(preflight.nearest_folder(request.output)) == "overlay":
        cautions.append(f'{request.output} may vanish with the container. Under Docker, add -v "$PWD:/work".')
    return cautions


def carry_out(request: Request) -> tuple[Run, Path]:
    if not request.jobs:
        raise InputError("\n".join(["Nothing that was asked for can run here.", *terminal.skips(request.skipped)]))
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
