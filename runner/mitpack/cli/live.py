"""`live`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mitpack.catalog.planning import own_command
from mitpack.cli import next_steps
from mitpack.cli.compare import compared, show_comparisons
from mitpack.cli.console import say
from mitpack.cli.options import WORKPLACE, AsJson, Names, ProfileOption, Workplace, between
from mitpack.cli.preparing import carry_out, chosen_jobs, exit_status, make_plan, request_for
from mitpack.cli.targets import scratch_targets
from mitpack.errors import InputError
from mitpack.records.run import Toggle


def live(
    *names: Names,
    toggle: Annotated[Toggle, Parameter(help="What to switch. With none, the noise floor is measured.")] = "ssbd",
    pairs: Annotated[int, Parameter(help="Pairs of trials.", validator=between(1, 10_000))] = 20,
    profile: ProfileOption = "quick",
    options: Workplace = WORKPLACE,
    as_json: AsJson = False,
    command: Annotated[list[str] | None, Parameter(parse=False)] = None,
) -> int:
    """Measure one opt-in mitigation, with no reboot and no root.

    It is switched for the measured process alone, in random adjacent pairs. That is one mitigation, not all of them.

    Name benchmarks (by default the kernel suite), or put your own command after --.

    Example: mitpack live --toggle ssbd -- ./my-program input.dat
    """
    if command == []:
        raise InputError("There is no command after `--`. Give one, or leave `--` out to measure the kernel suite.")
    jobs = chosen_jobs(names or ([] if command else ["kernel"]), profile, options)
    if command:
        scratch = Path(scratch_targets(options.scratch, options.output)[0].paths[0])
        jobs.append(own_command(command, options.time_limit, scratch))
    run, folder = carry_out(request_for(jobs, make_plan(profile, pairs, options, toggle), None, options))
    show_comparisons(compared([run]), "json" if as_json else "table")
    if not as_json:
        say(f"\nSaved in {folder}\nFor a page with a plot:")
        say(next_steps.command("report", folder, "--output", "report"))
    return exit_status(run)
