"""`study run`, `study status` and `study extend`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from msgspec.structs import replace

from mitpack import pack
from mitpack.cli import fleet_guide, next_steps, study_guide, study_plan
from mitpack.cli.compare import compared, show_comparisons
from mitpack.cli.console import say, show, show_json
from mitpack.cli.options import COMPARING, AsJson, Comparing, Workplace
from mitpack.cli.preparing import carry_out, chosen_jobs, exit_status, make_plan, request_for
from mitpack.cli.run import show_results, summary
from mitpack.cli.targets import LOCAL_SCRATCH
from mitpack.errors import InputError
from mitpack.host import probe
from mitpack.host.bootflags import effective
from mitpack.host.fingerprint import Fingerprint
from mitpack.publishing.layout import bullets, table, text
from mitpack.records.run import Run
from mitpack.records.study import Study
from mitpack.running import resuming
from mitpack.storage.studies import read_plan, read_study, write_study
from mitpack.studying import admission, fleet, steps

app = App(name="study", help="Be guided through the boots that give a verdict which holds.")
app.command(study_plan.plan, sort_key=0)

Folder = Annotated[Path, Parameter(name="DIR", help="The study's folder.")]
_FOLDER = Path("study")


def _is_ready(study: Study, runs: Sequence[Run], host: Fingerprint) -> bool:
    if (step := steps.next_step(study, runs)) is None or admission.wrong_machine(study, runs, host):
        return False
    return not admission.needs_reboot(study, runs, step.setting, host)


def _guide(study: Study, runs: Sequence[Run], folder: Path, host: Fingerprint) -> list[str]:
    flags = effective(host.observed.boot_flags)
    return list(study_guide.next_step(study, runs, folder, ready=_is_ready(study, runs, host), flags=flags))


def _next_as_json(study: Study, runs: Sequence[Run], host: Fingerprint) -> dict[str, object] | None:
    if (step := steps.next_step(study, runs)) is None:
        return None
    return {
        "number": step.number,
        "condition": step.setting.name,
        "flags": step.setting.flags,
        "commands": steps.commands(study, step.setting.flags),
        "ready": _is_ready(study, runs, host),
    }


def _admit(study: Study, runs: Sequence[Run], folder: Path, host: Fingerprint) -> steps.Step:
    step = steps.next_step(study, runs)
    if step is None:
        lines = [
            *_guide(study, runs, folder, host),
            "For more boots, see `study extend`.",
            "",
            *study_guide.restoring(study),
        ]
    elif reason := admission.wrong_machine(study, runs, host):
        lines = [reason]
    elif reason := admission.needs_reboot(study, runs, step.setting, host):
        lines = [reason, *_guide(study, runs, folder, host)]
    elif reason := next(admission.wrong_state(study, runs, step.setting, host, pack.identify().digest), None):
        lines = [f"Step {step.number} is not as planned. {reason}", "", *study_guide.restoring(study)]
    else:
        return step
    raise InputError("\n".join([f"{folder}: nothing was measured.", *lines]))


def _own_part(folder: Path, host: Fingerprint) -> tuple[Study, list[Run]]:
    """Of a fleet's study, this node's order and runs."""
    if not read_plan(folder).nodes:
        return read_study(folder)
    study, runs = read_study(folder, resuming.runs_of_node(folder, host.name))
    return fleet.of_node(study, host.name), [run for run in runs if run.hosts[0].name == host.name]


def workplace(study: Study, folder: Path) -> Workplace:
    work = study.work
    return Workplace(
        output=folder,
        scratch=work.scratch or (LOCAL_SCRATCH,) * bool(study.nodes),
        tools=tuple(map(Path, work.tools)),
        suites=tuple(map(Path, work.suites)),
        overrides=work.overrides,
        time_limit=work.time_limit,
        seed=work.seed,
    )


@app.command(name="run", sort_key=1)
def run_step(folder: Folder = _FOLDER, /, *, as_json: AsJson = False) -> int:
    """Measure this boot, if it is the one that the study needs next.

    A step that was cut short goes on.

    Example: mitpack study run study
    """
    host = probe.fingerprint()
    study, runs = _own_part(folder, host)
    step, work, options = _admit(study, runs, folder, host), study.work, workplace(study, folder)
    plan = replace(make_plan(work.profile, work.rounds, options, adaptive=work.adaptive), study=study.id)
    request = request_for(chosen_jobs(work.names, work.profile, options), plan, step.setting.name, options)
    request, earlier = resuming.pick_up(request, study.id)
    if earlier and earlier.finished:  # With no trial that passed, or the boot would count as measured.
        request = replace(request, resumed=None, plan=plan)
    say(f"Step {step.number} of {study.boots * len(study.conditions)}: {step.setting.name}", stderr=True)
    run, saved = carry_out(request)
    runs.append(run)
    if as_json:
        show_json(summary(run, saved) | {"step": step.number, "next": _next_as_json(study, runs, host)})
        return exit_status(run)
    show_results(run, saved)
    if study.nodes:
        return exit_status(run)
    say("\n".join(_guide(study, runs, folder, host)))
    if steps.next_step(study, runs) is None:
        say("\n".join(["", *study_guide.restoring(study)]))
    elif step.setting.exposed:
        say("This host is UNPROTECTED. To stop here, `study status` says how to restore it.")
    return exit_status(run)


def _fleet_status(study: Study, runs: Sequence[Run], folder: Path, options: Comparing) -> None:
    order = [(node, step) for node, own in fleet.progress(study, runs).items() for step in own]
    # Halfway through a crossover, the two sides are different nodes.
    crossed = len({(node, step.setting) for node, step in order if step.run}) > len({n for n, s in order if s.run})
    comparisons = compared(runs, options) if crossed else []
    if options.as_json:
        listed = [
            {"node": n, "number": s.number, "condition": s.setting.name, "run": s.run and s.run.id} for n, s in order
        ]
        progress = {"study": str(folder), "kind": study.kind, "steps": listed, "next": None}
        own = {"fleet": fleet_guide.next_as_json(study, runs), "comparisons": comparisons}
        show_json(progress | own | {"restore": steps.restore_commands(study)})
        return
    show_comparisons(comparisons, "table")
    interim = ["These verdicts are interim."] * bool(comparisons and fleet.next_boots(study, runs))
    say("\n".join([*[""] * bool(comparisons), *interim, *fleet_guide.guide(study, runs, folder)]))


@app.command(sort_key=2)
def status(folder: Folder = _FOLDER, /, *, options: Comparing = COMPARING) -> None:
    """Show the verdicts so far, the next step, and how to restore the protections.

    Example: mitpack study status study
    """
    (study, runs), host = read_study(folder), probe.fingerprint()
    if study.nodes:
        _fleet_status(study, runs, folder, options)
        return
    order = steps.steps(study, runs)
    done = [step for step in order if step.run]
    comparisons = compared(runs, options) if len({step.setting.name for step in done}) > 1 else []
    if options.as_json:
        listed = [{"number": s.number, "condition": s.setting.name, "run": s.run and s.run.id} for s in order]
        progress = {"study": str(folder), "kind": study.kind, "steps": listed, "next": _next_as_json(study, runs, host)}
        show_json(progress | {"comparisons": comparisons, "restore": steps.restore_commands(study)})
        return
    show(text(f"A study of the kind {study.kind!r}: {len(done)} of {len(order)} boots are measured.", "bold"))
    counts = [[s.name, f"{sum(step.setting == s for step in done)} of {study.boots}"] for s in study.conditions]
    show(table(["Condition", "Boots"], counts), "")
    show_comparisons(comparisons, "table")
    if len(done) < len(order):
        early = "These verdicts are interim. Stopping as soon as one looks clear makes false alarms more likely."
        left = f"Left: {study_guide.time_left(study, len(order) - len(done))}"
        show(bullets([early if comparisons else "There is no verdict before two conditions are measured.", left]))
        say("\n".join(["", *_guide(study, runs, folder, host)]))
    elif any(row.verdict == "inconclusive" and not row.control for each in comparisons for row in each.rows):
        say("\nTo settle inconclusive rows, add the boots that are advised above, once:")
        say(next_steps.command("study", "extend", folder, "--boots", "N"))
    say("\n".join(["", *study_guide.restoring(study)]))


@app.command(sort_key=3)
def extend(folder: Folder = _FOLDER, /, *, boots: study_plan.Boots, as_json: AsJson = False) -> None:
    """Raise the number of boots of each condition.

    Example: mitpack study extend study --boots 8
    """
    (study, runs), host = read_study(folder), probe.fingerprint()
    if boots <= study.boots:
        raise InputError(f"--boots {boots}: the study has {study.boots} of each condition already. Give the new total.")
    study = replace(study, boots=boots)
    write_study(folder, study)
    if as_json:
        step = None if study.nodes else _next_as_json(study, runs, host)
        show_json({"study": str(folder), "boots": boots, "next": step})
    elif study.nodes:
        say("\n".join(fleet_guide.guide(study, runs, folder)))
    else:
        say("\n".join(_guide(study, runs, folder, host)))
