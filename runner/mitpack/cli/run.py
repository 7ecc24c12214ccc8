"""`all` and `run`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mitpack.analysis.overview import overview
from mitpack.catalog.planning import TRIALS
from mitpack.catalog.selection import EVERYTHING
from mitpack.cli import next_steps
from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import RUNNING, Running
from mitpack.cli.preparing import carry_out, chosen_jobs, exit_status, make_plan, request_for
from mitpack.errors import InputError
from mitpack.host.state import state
from mitpack.publishing import terminal, wording
from mitpack.publishing.layout import bullets, hanging, heading
from mitpack.records.run import Run
from mitpack.running.schedule import Forecast, schedule
from mitpack.running.session import Request
from mitpack.storage.reading import find_runs, read_run

_RECENT_RUNS = 20


def run(
    names: Annotated[list[str], Parameter(name="NAME", help="Suites, benchmarks, studies or globs.")],
    /,
    *,
    options: Running = RUNNING,
) -> int:
    """Run some benchmarks in this boot's condition.

    The studies are atlas, firmware, oak-ridge and los-alamos.

    Example: mitpack run kernel 'fio/rand-*' --profile quick
    """
    plan = make_plan(options.profile, options.trials or TRIALS[options.profile], options)
    request = request_for(chosen_jobs(names, options.profile, options), plan, options.label, options)
    if options.dry_run:
        _show_plan(request, options.as_json)
        return 0
    result, folder = carry_out(request)
    _show_summary(request, result, folder, options.as_json)
    return exit_status(result)


def run_all(*, options: Running = RUNNING) -> int:
    """Run every benchmark in this boot's condition.

    Example: mitpack all --profile quick --label patched
    """
    return run([EVERYTHING], options=options)


def _show_plan(request: Request, as_json: bool) -> None:
    seconds = Forecast(schedule(request.jobs, request.plan)).seconds_left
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
    counts = f"{wording.count(len(request.jobs), 'benchmark')}, {wording.count(request.plan.rounds, 'trial')} each"
    say(f"\n{counts}: about {wording.duration(seconds)}.")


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


def _show_summary(request: Request, run: Run, folder: Path, as_json: bool) -> None:
    lines, summed_up = overview(run), state(run.conditions[0].observed)
    if as_json:
        show_json(
            {
                "run": str(folder),
                "label": request.label,
                "state": summed_up,
                "benchmarks": lines,
                "skipped": run.skipped,
            }
        )
        return
    show(*terminal.run_summary(lines))
    for warning in dict.fromkeys(warning for trial in run.trials for warning in trial.warnings):
        show(bullets([warning]))
    skipped = f" {wording.count(len(run.skipped), 'benchmark')} skipped." if run.skipped else ""
    say(f"\nState: {summed_up}.{skipped} Saved in {folder}\n")
    if any(line.trials for line in lines):
        others = _has_counterpart(run, folder)
        say("\n".join(next_steps.after_boot_run(run, request.host, request.output, sys.argv[1:], others)))
