"""`list`."""

from mitpack.catalog.planning import TRIALS, Job
from mitpack.catalog.scaling import why_one_node
from mitpack.catalog.selection import EVERYTHING
from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import WORKPLACE, AsJson, Names, ProfileOption, Workplace
from mitpack.cli.preparing import chosen_jobs, make_plan, request_for
from mitpack.publishing import terminal, wording
from mitpack.publishing.layout import bullets, hanging, heading
from mitpack.records.run import Skip
from mitpack.running.schedule import Forecast, schedule


def list_benchmarks(
    *names: Names, profile: ProfileOption = "standard", options: Workplace = WORKPLACE, as_json: AsJson = False
) -> None:
    """List the benchmarks, and why one can't run here.

    Example: mitpack list hpc --profile quick
    """
    plan = make_plan(profile, TRIALS[profile], options)
    asked = chosen_jobs(names or [EVERYTHING], profile, options)
    request = request_for(asked, plan, None, options)
    # One row for each benchmark, with its time on all the targets where it can run.
    jobs = list({job.name: job for job in asked}.values())
    runnable = {job.name: [own for own in request.jobs if own.name == job.name] for job in jobs}
    reasons = {skip.benchmark: skip.reason for skip in request.skipped if not runnable[skip.benchmark]}
    seconds = {job.name: Forecast(schedule(runnable[job.name] or [job], plan)).seconds_left for job in jobs}
    if as_json:
        show_json({"benchmarks": [_entry(job, seconds[job.name], reasons.get(job.name)) for job in jobs]})
        return
    width = max(len(job.name) for job in jobs)
    rows = [(f"{'Benchmark':{width}} {'Time':>11} ", "Stands for")]
    for job in jobs:
        time = "unavailable" if job.name in reasons else wording.duration(seconds[job.name])
        purpose = f"{'a stand-in for ' * job.spec.stand_in}{', '.join(job.spec.stands_for) or job.spec.summary}"
        rows.append((f"{job.name:{width}} {time:>11} ", purpose))
    show(hanging(rows))
    if request.skipped:
        show(heading("Unavailable here"), bullets(terminal.skips(request.skipped)))
    confined = [Skip(benchmark=job.name, reason=f"{job.spec.one_node}.") for job in jobs if job.spec.one_node]
    if confined:
        show(heading("MPI benchmarks that can't run across nodes"), bullets(terminal.skips(confined)))
    total = wording.duration(Forecast(schedule(request.jobs, plan)).seconds_left)
    say(f"\n{len(jobs) - len(reasons)} of {len(jobs)} can run here, in about {total} with the {profile} profile.")


def _entry(job: Job, seconds: float, reason: str | None) -> dict[str, object]:
    return {
        "name": job.name,
        "class": job.spec.workload_class,
        "summary": job.spec.summary,
        "stands_for": job.spec.stands_for,
        "stand_in": job.spec.stand_in,
        "studies": job.spec.studies,
        "scaling": job.spec.scaling,
        "one_node": why_one_node(job.spec),
        "params": job.params,
        "seconds": seconds,
        "available": reason is None,
        "reason": reason,
    }
