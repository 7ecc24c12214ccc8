"""The commands that a script of `batch` calls."""

import sys
from collections.abc import Collection, Sequence
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path

from cyclopts import App
from msgspec.structs import replace

from mitpack.catalog.planning import Job, Place
from mitpack.catalog.selection import EVERYTHING
from mitpack.cli import study as studies
from mitpack.cli.console import say
from mitpack.cli.options import MEASURING, Measuring, Names
from mitpack.cli.preparing import carry_out, chosen_jobs, exit_status, own_sizing, plan_for, request_for
from mitpack.cli.run import show_results
from mitpack.cli.spreading import SPREADING, Spreading
from mitpack.cli.targets import scratch_targets
from mitpack.cluster import tasks
from mitpack.cluster.agreement import require_one_condition
from mitpack.cluster.allocation import Allocation, NodesLostError
from mitpack.cluster.bench import ClusterBench
from mitpack.cluster.messages import Present
from mitpack.errors import InputError
from mitpack.records.run import Skip
from mitpack.running import resuming
from mitpack.running.request import Request
from mitpack.running.scratch import scratch_folder
from mitpack.running.session import Bench, local_bench
from mitpack.storage.studies import read_plan

app = App(name="job", show=False, help="What the scripts of `batch` call.")


def _finish(request: Request, job: object, bench: Bench = local_bench) -> int:
    request, earlier = resuming.pick_up(request, [request.plan, job])
    if earlier and earlier.finished:
        say(f"This script has measured these boots already, in {request.resumed}. For another run, print a new one.")
        return exit_status(earlier)
    if earlier:
        say(f"Going on after {len(earlier.trials):,} trials.")
    run, folder = carry_out(request, bench)
    show_results(run, folder)
    return exit_status(run)


def _survey(allocation: Allocation, disks: Sequence[Path]) -> tuple[list[Present], set[Path]]:
    """The nodes, and the disks that they all see."""
    with ExitStack() as owner:
        markers = {disk: owner.enter_context(scratch_folder(disk, ".mitpack-shared-")) for disk in disks}
        nodes = allocation.call_roll(list(markers.values()))
    require_one_condition(nodes)
    return nodes, {disk for disk, marker in markers.items() if all(marker in node.markers for node in nodes)}


def _on_shared_disks(jobs: Sequence[Job], shared: Collection[Path], output: Path) -> tuple[list[Job], list[Skip]]:
    """Ranks work in one folder."""
    placed, skipped = [], []
    for job in jobs:
        if not job.ranks or job.nodes == 1 or all(disk in shared for disk in job.place.folders):
            placed.append(job)
        elif job.spec.uses_scratch:
            reason = "across nodes its ranks need a file system that all of them see. Name one with --scratch."
            skipped.append(Skip(benchmark=job.name, scratch=job.place.target, reason=reason))
        else:
            placed.append(replace(job, place=Place(disks=(output.absolute(),))))
    return placed, list(dict.fromkeys(skipped))


def _lead(names: Sequence[str], options: Measuring, spreading: Spreading, allocation: Allocation) -> int:
    sizing = own_sizing(options.profile, options)
    nodes, shared = _survey(allocation, [Path(path) for target in sizing.targets for path in target.paths])
    limits = replace(
        min((node.limits for node in nodes), key=lambda limits: limits.cores),
        memory_available=min(filter(None, (node.limits.memory_available for node in nodes)), default=None),
        cpu_groups=(),
    )
    jobs, too_many = spreading.jobs(names, replace(sizing, cores=limits.cores, cpus=len(limits.cpus)), options)
    jobs, unshared = _on_shared_disks(jobs, shared, options.output)
    request = request_for(jobs, plan_for(options), options.label, options, limits)
    skipped = tuple(dict.fromkeys([*too_many, *unshared, *request.skipped]))
    request = replace(request, hosts=tuple(node.host for node in nodes), skipped=skipped)
    bench = partial(ClusterBench, allocation=allocation, fabric=spreading.fabric)
    return _finish(request, [names, spreading], bench)


@app.command
def lead(*names: Names, options: Measuring = MEASURING, spreading: Spreading = SPREADING) -> int:
    """Lead a run across the job's nodes. The script's srun loop is on stdin and stdout."""
    nodelist, size = tasks.from_slurm("SLURM_JOB_NODELIST"), int(tasks.from_slurm("SLURM_JOB_NUM_NODES"))
    if size < max(spreading.counts):
        raise InputError(f"--nodes {spreading.nodes}: the job has only {size}. Raise its #SBATCH --nodes.")
    allocation = Allocation(nodelist, size, options.output, sys.stdout, sys.stdin)
    with redirect_stdout(sys.stderr):
        try:
            return _lead(names, options, spreading, allocation)
        except NodesLostError as error:
            say(f"{error}\nThe finished trials are kept. In the same boots, this script goes on where it stopped.")
            return 1


@app.command
def task(step: Path, /) -> int:
    """Be one task of a step."""
    return tasks.carry_out(step.absolute())


@app.command
def node(*names: Names, options: Measuring = MEASURING, study: bool = False, one_at_a_time: bool = False) -> int:
    """Measure one node of a fleet."""
    place = studies.workplace(read_plan(options.output), options.output) if study else options
    for target in scratch_targets(place.scratch, place.output):
        if target.networked and not one_at_a_time:
            raise InputError(
                f"{target.paths[0]} is on {target.file_system}, which all nodes would load at once. Name a local disk "
                "with --scratch, or give `batch` --one-at-a-time."
            )
    if study:
        return studies.run_step(options.output)
    jobs = chosen_jobs(names or [EVERYTHING], options.profile, options)
    return _finish(request_for(jobs, plan_for(options), options.label, options), names)
