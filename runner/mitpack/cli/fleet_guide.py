"""What a fleet's study tells the administrator to do."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mitpack.cli import next_steps
from mitpack.cluster.scripts import quoted
from mitpack.host.hostlist import abridged
from mitpack.records.run import Run
from mitpack.records.study import Study
from mitpack.studying import fleet, steps

_RESERVATION = "mitpack"


def _reboot(nodes: Sequence[str]) -> str:
    return f"scontrol reboot ASAP nextstate=RESUME reason=mitpack {quoted(abridged(nodes))}"


def next_as_json(study: Study, runs: Sequence[Run]) -> list[dict[str, object]]:
    return [
        {
            "condition": setting.name,
            "nodes": nodes,
            "flags": setting.flags,
            "commands": steps.commands(study, setting.flags),
            "reboot": _reboot(nodes),
        }
        for setting, nodes in fleet.next_boots(study, runs).items()
    ]


def _restoring(study: Study, reservation: str) -> Iterator[str]:
    own = " ".join(study.default_flags) or "none"
    yield f"The nodes' own flags are taken to be those of the host that planned the study: {own}."
    yield "To restore the protections, before the nodes go back into service, on each node:"
    yield from next_steps.as_root(steps.restore_commands(study))
    yield "Then reboot them, check them with `mitpack host`, and release them:"
    yield f"  {_reboot(study.nodes)}"
    yield f"  scontrol delete ReservationName={quoted(reservation)}"


def guide(study: Study, runs: Sequence[Run], folder: Path, reservation: str | None = None) -> Iterator[str]:
    waiting, name = fleet.next_boots(study, runs), reservation or _RESERVATION
    order = [step for own in fleet.progress(study, runs).values() for step in own]
    yield f"{sum(step.run is not None for step in order):,} of {len(order):,} boots are measured."
    if waiting and not reservation:
        yield "Keep other users off the nodes until their protections are restored. Once:"
        yield f"  scontrol create reservation ReservationName={name} Nodes={quoted(abridged(study.nodes))} \\"
        yield "    Users=USER StartTime=now Duration=UNLIMITED Flags=IGNORE_JOBS"
        yield f"  export SBATCH_RESERVATION={name}     # as USER, who submits the jobs"
    for setting, nodes in waiting.items():
        yield ""
        yield f"Boot {abridged(nodes)} into {setting.name!r}. On each of them:"
        yield from next_steps.as_root(steps.commands(study, setting.flags))
        yield "Then, once their running jobs have ended:" + " (they will be UNPROTECTED)" * setting.exposed
        yield f"  {_reboot(nodes)}"
    yield ""
    if waiting:
        yield "When they are up, submit the script of `batch --study`. After its jobs, for the next boots:"
    else:
        yield "For the verdicts:"
    yield next_steps.command("study", "status", folder)
    yield ""
    yield from _restoring(study, name)
