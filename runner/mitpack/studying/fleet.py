"""A fleet goes through a study as a crossover: every other node takes the conditions in the opposite order."""

from collections.abc import Sequence

from msgspec.structs import replace

from mitpack.errors import InputError
from mitpack.records.run import Run
from mitpack.records.study import Setting, Study
from mitpack.studying import steps


def node_name(study: Study, host: str) -> str:
    for name in (host, host.partition(".")[0]):
        if name in study.nodes:
            return name
    raise InputError(f"{host} is not in this study's fleet. `study status` lists the nodes that are.")


def _at(study: Study, place: int) -> Study:
    return replace(study, conditions=study.conditions[:: -1 if place % 2 else 1])


def of_node(study: Study, host: str) -> Study:
    return _at(study, study.nodes.index(node_name(study, host)))


def progress(study: Study, runs: Sequence[Run]) -> dict[str, list[steps.Step]]:
    own: dict[str, list[Run]] = {node: [] for node in study.nodes}
    for run in runs:
        own[node_name(study, run.hosts[0].name)].append(run)
    return {node: steps.steps(_at(study, place), own[node]) for place, node in enumerate(study.nodes)}


def next_boots(study: Study, runs: Sequence[Run]) -> dict[Setting, list[str]]:
    """The nodes that need each condition next."""
    waiting: dict[Setting, list[str]] = {setting: [] for setting in study.conditions}
    for node, order in progress(study, runs).items():
        if step := next((step for step in order if step.run is None), None):
            waiting[step.setting].append(node)
    return {setting: nodes for setting, nodes in waiting.items() if nodes}
