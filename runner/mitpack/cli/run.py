"""`all` and `run`."""

import dataclasses
import sys
from pathlib import Path

from mitpack.analysis.overview import overview
from mitpack.catalog.selection import EVERYTHING
from mitpack.cli import next_steps
from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import RUNNING, Names, Running
from mitpack.cli.preparing import carry_out, chosen_jobs, exit_status, plan_for, request_for
from mitpack.cli.targets import as_options
from mitpack.errors import InputError
from mitpack.host.state import state
from mitpack.publishing import terminal, wording
from mitpack.publishing.layout import bullets, hanging, heading
from mitpack.records.run import Run
from mitpack.running import resuming
from mitpack.running.request import Request
from mitpack.running.schedule import FEWEST_TRIALS, seconds_range
from mitpack.storage.reading import find_runs, read_run

_RECENT_RUNS = 20


def run(*names: Names, options: Running = RUNNING) -> int:
    """Run some benchmarks in this boot's condition.

    The studies are atlas, firmware, oak-ridge and los-alamos.

    Example: mitpack run kernel 'fio/rand-*' --profile quick
    """
    if options.resume:
        request = _resumed(options.resume, options)
    elif names:
        request = request_for(chosen_jobs(names, options.profile, options), plan_for(options), options.label, options)
    else:
        raise InputError("Give the NAME of what to run, which `mitpack list` shows, or use `mitpack all`.")
    if options.dry_run:
        _show_plan(request, options.as_json)
        return 0
    result, folder = carry_out(request)
    if options.as_json:
        show_json(summary(result, folder))
    else:
        show_results(result, folder)
        if any(trial.status == "ok" and not trial.warmup for trial in result.trials):
            others = _has_counterpart(result, folder)
            again = ["run", "..."] if options.resume else sys.argv[1:]
            say("\n".join(next_steps.after_boot_run(result, request.host, request.output, again, others)))
    return exit_status(result)


def run_all(*, options: Running = RUNNING) -> int:
    """Run every benchmark in this boot's condition.

    Example: mitpack all --profile quick --label patched
    """
    return run(EVERYTHING, options=options)


def _resumed(path: Path, options: Running) -> Request:
    *others, folder = find_runs(path)
    if others:
        raise InputError(f"--resume {path}: it holds several runs. Give one of them, such as {folder}.")
    run = read_run(folder)
    if run.finished or run.kind != "boot" or run.plan is None:
        raise InputError(f"{folder}: only a run of `all` or `run` that was cut short can be resumed. Start a new one.")
    if run.plan.study or any(":" in cpus for trial in run.trials for cpus in trial.placement):
        raise InputError(
            f"{folder}: a study or a batch job began this. Repeat `study run`, or submit its script again."
        )
    options = dataclasses.replace(
        options, output=folder.parent, scratch=as_options(run.scratch), overrides=run.plan.overrides
    )
    names = [*(benchmark.name for benchmark in run.benchmarks), *(skip.benchmark for skip in run.skipped)]
    request = request_for(chosen_jobs(names, run.plan.profile, options), run.plan, run.conditions[0].label, options)
    return resuming.continued(request, run, folder)


def _show_plan(request: Request, as_json: bool) -> None:
    least, seconds = seconds_range(request.jobs, request.plan)
    if as_json:
        jobs = [
            {"name": job.name, "scratch": job.place.target, "params": job.params, "command": job.command}
            for job in request.jobs
        ]
        show_json({"benchmarks": jobs, "skipped": request.skipped, "trials": request.plan.rounds, "seconds": seconds})
        return
    rows = [
        (
            wording.benchmark_name(job.name, job.spec.stand_in) + wording.on_target(job.place.target),
            " ".join(f"{key}={value}" for key, value in job.params.items()),
        )
        for job in request.jobs
    ]
    show(hanging(rows))
    if request.skipped:
        show(heading("Skipped"), bullets(terminal.skips(request.skipped)))
    trials = f"{FEWEST_TRIALS} to " * request.plan.adaptive + wording.count(request.plan.rounds, "trial")
    time = " to ".join(dict.fromkeys(map(wording.duration, (least, seconds))))
    say(f"\n{wording.count(len(request.jobs), 'benchmark')}, {trials} each: about {time}.")


def _has_counterpart(run: Run, folder: Path) -> bool:
    """Whether a recent run beside this one would be another side of a comparison."""
    for other_folder in find_runs(folder.parent)[-_RECENT_RUNS:]:
        try:
            other = read_run(other_folder)
        except InputError:
            continue  # `compare` says what is wrong with it.
        if other.kind == "boot" and other.conditions != run.conditions:
            return True
    return False


def summary(run: Run, folder: Path) -> dict[str, object]:
    condition = run.conditions[0]
    return {
        "run": str(folder),
        "label": condition.label,
        "state": state(condition.observed),
        "benchmarks": overview(run),
        "skipped": run.skipped,
    }


def show_results(run: Run, folder: Path) -> None:
    show(*terminal.run_summary(overview(run)))
    for warning in dict.fromkeys(warning for trial in run.trials for warning in trial.warnings):
        show(bullets([warning]))
    skipped = f" {wording.count(len(run.skipped), 'benchmark')} skipped." if run.skipped else ""
    say(f"\nState: {state(run.conditions[0].observed)}.{skipped} Saved in {folder}\n")
