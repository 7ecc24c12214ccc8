"""What a reader must know before trusting a comparison. These travel with it, in every format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mitpack.analysis.replicates import Finding
from mitpack.analysis.series import Match
from mitpack.analysis.sides import Side
from mitpack.analysis.statistics import interval, margin, percent
from mitpack.records.comparison import Method
from mitpack.records.run import Toggle

NOISY = 0.05
MOST_NAMED = 6
THROTTLED = 0.01
SHORT_SECONDS = 0.05


def _names(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def of_live(toggle: Toggle, side: Side) -> Iterator[str]:
    if toggle == "none":
        yield "Nothing was switched: this is the noise floor, not a cost. Any slower or faster is a false alarm."
    else:
        yield (
            f"This measures one opt-in mitigation ({toggle}), not all of them: those set at boot were the same on both "
            "sides. Only processes that have it on pay this cost."
        )
    line = side.observed.vulnerabilities.get("spectre_v2", "") if side.observed else ""
    if toggle == "indirect-branch" and "STIBP: conditional" not in line:
        yield "STIBP is not under a process's control on this host, so only IBPB was switched."
    times = [s.value for trial in side.trials if trial.benchmark == "command" for s in trial.samples]
    if times and min(times) < SHORT_SECONDS:
        yield "The command takes under 50 ms, so starting it is much of what was timed. Give it more work."


def of_conditions(a: Side, b: Side, everyone: Sequence[Side]) -> Iterator[str]:
    if a.observed is None or b.observed is None:
        yield "The mitigations were not observed on both sides, so the labels are all there is to go by."
    elif a.observed == b.observed:
        yield "Nothing differed in the mitigations: both sides ran in one condition, so a cost here is not theirs."
    labels = Counter(side.label for side in everyone)
    for label in dict.fromkeys(side.label for side in (a, b) if side.label and labels[side.label] > 1):
        yield f"Runs share the label {label!r} but not a condition. They are kept apart, and numbered."


def of_runs(a: Side, b: Side) -> Iterator[str]:
    runs = {part.run.id: part.run for side in (a, b) for part in side.parts}
    if cut_short := [run.id for run in runs.values() if run.started and not run.finished]:
        yield f"Cut short, so only the finished trials count: {_names(cut_short)}."
    if any(host.virtual for side in (a, b) for host in side.hosts):
        yield "Measured in a virtual machine: the figures don't stand for bare metal."
    trials = [*a.trials, *b.trials]
    if failed := Counter(trial.benchmark for trial in trials if trial.status == "failed"):
        yield f"Failed trials are left out: {_names(f'{name} ({count})' for name, count in failed.items())}."
    if throttled := [
        trial.benchmark
        for trial in trials
        if trial.usage and trial.seconds and (trial.usage.throttled_seconds or 0) > THROTTLED * trial.seconds
    ]:
        yield f"A CPU quota throttled trials of {_names(throttled)}."
    yield from dict.fromkeys(f"{trial.benchmark}: {warning}" for trial in trials for warning in trial.warnings)


def of_findings(findings: Sequence[tuple[Match, Finding]], method: Method, drift: float) -> Iterator[str]:
    provisional = [(match, finding) for match, finding in findings if finding.estimate.design == "provisional"]
    if provisional:
        yield (
            f"Marked provisional: assumes {method.boot_floor_pct:g}% between-boot noise, as a side has fewer than "
            "three boots. Five a side, ordered ABBAAB..., would measure that noise."
        )
        if 100 * drift > method.boot_floor_pct:
            yield f"The machine drifted: the control loop moved by {100 * drift:.1f}%, which is assumed instead."
    noisiest = sorted(provisional, key=lambda found: -found[1].trial_spread)
    if noisy := list(dict.fromkeys(match.key.benchmark for match, finding in noisiest if finding.trial_spread > NOISY)):
        more = f" and {len(noisy) - MOST_NAMED} more" if len(noisy) > MOST_NAMED else ""
        yield (
            f"Trials vary by over {NOISY:.0%}, so boots may well vary by more than is assumed: "
            f"{_names(noisy[:MOST_NAMED])}{more}."
        )
    if any(finding.estimate.design == "cost-only" for _, finding in findings):
        yield "One value a side gives a cost but no interval. Use --profile quick or standard, or more --pairs."
    if any(finding.different_nodes for _, finding in findings):
        yield "The two sides ran on different nodes, so what differs between those machines is in the costs."
    if left_out := [node for _, finding in findings for node in finding.nodes_left_out]:
        yield f"Nodes that ran on one side only are left out: {_names(left_out)}."
    if any(finding.unordered for _, finding in findings):
        yield "Order: one side ran wholly before the other, or the order is unknown, so drift can pass for a cost."
    yield from _of_control(findings, method)


def _of_control(findings: Sequence[tuple[Match, Finding]], method: Method) -> Iterator[str]:
    for match, finding in findings:
        bounds = interval(finding.estimate, method)
        if match.baseline.benchmark.control and bounds and (bounds[0] > margin(method) or bounds[1] < -margin(method)):
            yield (
                f"The control loop moved by {percent(finding.estimate.d):+.1f}%, and no mitigation touches it: "
                "something else, such as the clock speed, differed between the sides."
            )
