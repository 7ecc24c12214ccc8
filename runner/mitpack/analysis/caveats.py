"""What a reader must know before trusting a comparison. These travel with it, in every format."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mitpack.analysis.differences import mitigations_between
from mitpack.analysis.replicates import Finding
from mitpack.analysis.sides import Side
from mitpack.analysis.statistics import interval, margin, percent
from mitpack.host.hostlist import abridged
from mitpack.records.comparison import Grouping, Method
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


def of_conditions(a: Side, b: Side, everyone: Sequence[Side], by: Grouping | None) -> Iterator[str]:
    if a.observed is None or b.observed is None:
        yield "The mitigations were not observed on both sides, so the labels are all there is to go by."
    elif not mitigations_between(a, b):
        yield "Nothing differed in the mitigations: both sides ran in one condition, so a cost here is not theirs."
    labels = Counter(side.label for side in everyone)
    for label in dict.fromkeys(side.label for side in (a, b) if side.label and labels[side.label] > 1):
        yield f"Runs share the label {label!r} but not a condition. They are kept apart, and numbered."
        namesakes = {side.name: {host.name for host in side.hosts} for side in everyone if side.label == label}
        for name, nodes in sorted(namesakes.items(), key=lambda item: len(item[1]))[:-1]:
            if len(nodes) < max(map(len, namesakes.values())):
                yield f"Unlike their peers in condition, and so {name!r}: {abridged(sorted(nodes))}."
    families = sorted({host.cpu.family for side in (a, b) for host in side.hosts if host.cpu})
    if by is None and len(families) > 1:
        yield f"The costs are averages over CPU families ({_names(families)}). Use --by family to see each."


def of_groups(by: Grouping | None, count: int, one_sided: Sequence[str]) -> Iterator[str]:
    if count > 1:
        yield f"Each {by} is judged alone, so one in twenty may be flagged by chance."
    if one_sided:
        yield f"Not compared, as only one side has this {by}: {_names(one_sided)}."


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


def of_findings(findings: Sequence[Finding], method: Method, drift: float) -> Iterator[str]:
    yield from _of_provisional([f for f in findings if f.estimate.design == "provisional"], method, drift)
    if any(finding.estimate.design == "cost-only" for finding in findings):
        yield (
            "One value a boot gives a cost but no interval. Measure more trials (--profile quick or standard, or more "
            "--pairs), or three boots a side."
        )
    if any(finding.estimate.se == 0 for finding in findings):
        yield "Values that show no spread at all give no interval. Were they rounded, or copied?"
    if any(finding.different_nodes for finding in findings):
        yield "The two sides ran on different nodes, so what differs between those machines is in the costs."
    if left_out := [node for finding in findings for node in finding.nodes_left_out]:
        yield f"Nodes that ran on one side only are left out: {_names(left_out)}."
    if shared := [f.match.key.benchmark for f in findings if f.together and f.match.key.nodes == 1]:
        yield f"Nodes loaded a shared file system at once, so a round of reboots is one replicate of {_names(shared)}."
    if any(finding.unordered for finding in findings):
        yield "Order: one side ran wholly before the other, or the order is unknown, so drift can pass for a cost."
    yield from _of_control(findings, method)


def _of_provisional(findings: Sequence[Finding], method: Method, drift: float) -> Iterator[str]:
    if findings:
        yield (
            f"Marked provisional: assumes {method.boot_floor_pct:g}% between-boot noise, as a side has fewer than "
            "three boots. Five a side, ordered ABBAAB..., would measure that noise."
        )
        if 100 * drift > method.boot_floor_pct:
            yield f"The machine drifted: the control loop moved by {100 * drift:.1f}%, which is assumed instead."
    noisiest = sorted(findings, key=lambda finding: -finding.trial_spread)
    if noisy := list(dict.fromkeys(f.match.key.benchmark for f in noisiest if f.trial_spread > NOISY)):
        more = f" and {len(noisy) - MOST_NAMED} more" if len(noisy) > MOST_NAMED else ""
        yield (
            f"Trials vary by over {NOISY:.0%}, so boots may well vary by more than is assumed: "
            f"{_names(noisy[:MOST_NAMED])}{more}."
        )


def _of_control(findings: Sequence[Finding], method: Method) -> Iterator[str]:
    for estimate in (finding.estimate for finding in findings if finding.match.control):
        bounds = interval(estimate, method)
        if bounds and (bounds[0] > margin(method) or bounds[1] < -margin(method)):
            yield (
                f"The control loop moved by {percent(estimate.d):+.1f}%, and no mitigation touches it: "
                "something else, such as the clock speed, differed between the sides."
            )
