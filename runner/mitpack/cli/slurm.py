"""The options of `batch` that are Slurm's and Apptainer's, and what they become in a script."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mitpack.cli.options import Workplace
from mitpack.cli.targets import named_path, scratch_targets
from mitpack.cluster import scripts
from mitpack.errors import InputError
from mitpack.host import hostlist
from mitpack.publishing import wording

_Several = Parameter(show_default=False, allow_leading_hyphen=True)
AGAIN = "Submitted again in the same boots, it goes on where it stopped."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Slurm:
    image: str = "mitpack.sif"
    """As the nodes see it. It is checked when the job starts."""
    nodelist: Annotated[str | None, Parameter(metavar="NODES")] = None
    """The nodes, as in 'cn[001-064]'. A fleet's default is its whole partition."""
    partition: str | None = None
    """Slurm's."""
    account: str | None = None
    """Slurm's."""
    reservation: str | None = None
    """Slurm's."""
    time: str | None = None
    """The job's limit. By default three times the estimate, and ten minutes."""
    mpi: Annotated[str, Parameter(metavar="PLUGIN")] = "pmix"
    """srun's plugin for Open MPI."""
    bind: Annotated[tuple[str, ...], Parameter(metavar="PATH", show_default=False)] = ()
    """One more folder for Apptainer's --bind. Those of the other options are bound anyway."""
    apptainer_flags: Annotated[tuple[str, ...], Parameter(metavar="FLAGS"), _Several] = ()
    """More flags for `apptainer exec`."""
    one_at_a_time: Annotated[bool, Parameter(show_default=False)] = False
    """Run a fleet's jobs in turn, as a shared scratch target needs."""


SLURM = Slurm()


def _apptainer_flags(slurm: Slurm, folders: Sequence[Path]) -> list[str]:
    """Apptainer binds the folder that the job starts in by itself."""
    outside = [
        str(path if path.is_absolute() else path.resolve())
        for path in folders
        if path.is_absolute() or ".." in path.parts
    ]
    if bad := [path for path in outside if set(path) & set(',:"\\\n')]:
        raise InputError(f"{bad[0]}: Apptainer's --bind can't take this path. Give one without , : \" or \\ in it.")
    try:
        more = [word for flags in slurm.apptainer_flags for word in shlex.split(flags)]
    except ValueError as error:
        raise InputError(f"--apptainer-flags: {error}. Quote them as for a shell.") from error
    return [*(f"--bind={path}" for path in dict.fromkeys([*outside, *slurm.bind])), *more]


def script_for(
    slurm: Slurm,
    place: Workplace,
    seconds: float,
    comments: Sequence[str],
    arguments: Sequence[str],
    own: dict[str, str | None],
) -> scripts.Script:
    scratch = [named_path(text)[1] for text in place.scratch]
    shared = {"partition": slurm.partition, "account": slurm.account, "reservation": slurm.reservation}
    return scripts.Script(
        comments=comments,
        directives={**own, "time": slurm.time or scripts.time_limit(seconds), **shared},
        image=f"./{slurm.image}" if slurm.image.startswith("-") else slurm.image,
        output=f"./{place.output}" if str(place.output).startswith("-") else str(place.output),
        scratch=list(map(str, scratch)),
        apptainer=_apptainer_flags(slurm, [place.output, *scratch, *place.suites, *place.tools]),
        arguments=arguments,
    )


def fleet_script(slurm: Slurm, place: Workplace, seconds: float, arguments: Sequence[str], nodes: Sequence[str]) -> str:
    targets, shared = scratch_targets(place.scratch, place.output), place.output.absolute()
    typed = [named_path(text)[1] for text in place.scratch]
    in_turn = slurm.one_at_a_time or any(target.networked for target in targets)
    in_turn |= any(not path.is_absolute() or path.is_relative_to(shared) for path in typed)
    comments = [
        f"mitpack on each node, as one job each of about {wording.duration(seconds)}. Start it with bash or sbatch.",
        AGAIN,
    ]
    comments += ["The jobs run one at a time, so that no two load a shared file system at once."] * in_turn
    own = {"job-name": "mitpack-fleet", "nodes": "1", "dependency": "singleton" if in_turn else None}
    script = script_for(slurm, place, seconds, comments, [*arguments, *["--one-at-a-time"] * in_turn], own)
    return scripts.fleet(script, hostlist.abridged(nodes), slurm.partition or "")
