"""Find what no cost shows: a comparison's cautions, odd nodes, and the benchmarks that failed or are missing.

They travel with the comparison, in every format.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare.differences import mitigations_between
from mitpack.compare.replicates import Finding, machine_averages
from mitpack.compare.sides import Side
from mitpack.compare.statistics import interval, margin, percent
from mitpack.compare.usage import may_be_client
from mitpack.host.hostlist import abridged
from mitpack.records.cautions import Caution, CautionKind
from mitpack.records.classes import role_of
from mitpack.records.comparison import Attempts, Gap, Grouping, Method
from mitpack.records.host import Host
from mitpack.records.run import SERVICE_NETWORK, Series, Toggle, Trial, may_follow_kexec

NOISY_PCT = 5
MOST_NAMED = 6
THROTTLED = 0.01
SHORT_SECONDS = 0.05

FEWEST_PEERS = 4
_DEVIATIONS = 6
_LEAST = math.log(1.05)
_MAD_TO_SD = 1.4826
_USUAL_SHARE = 0.75
_MOST_NODES_NAMED = 10


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _about_the_first_few(kind: CautionKind, findings: Iterable[Finding], facts: dict[str, str | float]) -> Caution:
    names = _distinct(finding.match.key.benchmark for finding in findings)
    return Caution(kind, names[:MOST_NAMED], facts, more=len(names[MOST_NAMED:]))


def _clients(side: Side) -> tuple[str, ...]:
    """The user's commands and benchmarks of servers whose server, if there was one, the runner did not start."""
    benchmarks = [benchmark for part in side.parts for benchmark in part.run.benchmarks]
    signs: dict[str, list[bool]] = {each.name: [] for each in benchmarks if each.own}
    signs |= {each.name: [] for each in benchmarks if role_of(each.workload_class) == "server"}
    for trial in side.trials:
        if trial.benchmark in signs and trial.usage and SERVICE_NETWORK not in trial.settings:
            signs[trial.benchmark].append(may_be_client(trial.seconds or 0, trial.usage, trial.other_load))
    return tuple(name for name, own in signs.items() if 2 * sum(own) > len(own))


def of_live(toggle: Toggle, side: Side) -> Iterator[Caution]:
    if toggle == "none":
        yield Caution(CautionKind.NOISE_FLOOR)
    else:
        yield Caution(CautionKind.ONE_OPT_IN_MITIGATION, facts={"toggle": toggle})
        if clients := _clients(side):
            yield Caution(CautionKind.ONLY_THE_CLIENT_SWITCHED, clients)
    line = side.observed.vulnerabilities.get("spectre_v2", "") if side.observed else ""
    if toggle == "indirect-branch" and "STIBP: conditional" not in line:
        yield Caution(CautionKind.ONLY_IBPB)
    commands = [trial for trial in side.trials if trial.benchmark == "command"]
    if any(sample.value < SHORT_SECONDS for trial in commands for sample in trial.samples):
        yield Caution(CautionKind.SHORT_COMMAND)


def of_conditions(baseline: Side, candidate: Side, everyone: Sequence[Side], by: Grouping | None) -> Iterator[Caution]:
    if baseline.observed is None or candidate.observed is None:
        yield Caution(CautionKind.MITIGATIONS_NOT_OBSERVED)
    elif not mitigations_between(baseline, candidate):
        yield Caution(CautionKind.SAME_CONDITION)
    for label in _distinct(side.label for side in (baseline, candidate) if side.label):
        namesakes = [side for side in everyone if side.label == label]
        if len(namesakes) > 1:
            yield Caution(CautionKind.SHARED_LABEL, facts={"label": label})
            yield from _of_minorities(namesakes)
    if may_follow_kexec(baseline.hosts + candidate.hosts, [part.run for part in baseline.parts + candidate.parts]):
        yield Caution(CautionKind.KEXEC)
    families = {host.cpu.family for host in baseline.hosts + candidate.hosts if host.cpu}
    if by is None and len(families) > 1:
        yield Caution(CautionKind.MIXED_FAMILIES, tuple(sorted(families)))


def _of_minorities(namesakes: Sequence[Side]) -> Iterator[Caution]:
    """Among sides with one label, those on fewer nodes are probably the ones that booted wrongly."""
    nodes = {side.name: sorted({host.name for host in side.hosts}) for side in namesakes}
    most = max(len(own) for own in nodes.values())
    for name in sorted(nodes, key=lambda name: len(nodes[name])):
        if len(nodes[name]) < most:
            facts: dict[str, str | float] = {"side": name, "nodes": abridged(nodes[name])}
            yield Caution(CautionKind.ODD_CONDITION, tuple(nodes[name]), facts)


def of_groups(by: Grouping | None, count: int, one_sided: Sequence[str]) -> Iterator[Caution]:
    if by and count > 1:
        yield Caution(CautionKind.GROUPS_JUDGED_ALONE, facts={"by": by})
    if by and one_sided:
        yield Caution(CautionKind.ONE_SIDED_GROUP, tuple(one_sided), {"by": by})


def _was_throttled(trial: Trial) -> bool:
    if trial.usage is None or not trial.seconds:
        return False
    return (trial.usage.throttled_seconds or 0) > THROTTLED * trial.seconds


def of_runs(baseline: Side, candidate: Side) -> Iterator[Caution]:
    runs = [part.run for part in baseline.parts + candidate.parts]
    if cut_short := _distinct(run.id for run in runs if run.started and not run.finished):
        yield Caution(CautionKind.CUT_SHORT, cut_short)
    if any(host.virtual for host in baseline.hosts + candidate.hosts):
        yield Caution(CautionKind.VIRTUAL_MACHINE)
    trials = [*baseline.trials, *candidate.trials]
    if failed := Counter(trial.benchmark for trial in trials if trial.status == "failed"):
        yield Caution(CautionKind.FAILED_TRIALS, tuple(failed), counts=tuple(failed.values()))
    if throttled := _distinct(trial.benchmark for trial in trials if _was_throttled(trial)):
        yield Caution(CautionKind.THROTTLED, throttled)
    warnings = dict.fromkeys((trial.benchmark, warning) for trial in trials for warning in trial.warnings)
    for benchmark, warning in warnings:
        yield Caution(CautionKind.TRIAL_WARNING, (benchmark,), {"warning": warning})


def of_load(findings: Sequence[Finding], baseline: Side, candidate: Side) -> Iterator[Caution]:
    for index, side in enumerate((baseline, candidate)):
        disturbed = [finding for finding in findings if finding.load.busier_side == index]
        if disturbed:
            worst = max((finding.load for finding in disturbed), key=lambda load: load.busy_cpus)
            facts: dict[str, str | float] = {
                "side": side.name,
                "busy_cpus": worst.busy_cpus,
                "quiet_cpus": worst.quiet_cpus,
            }
            yield _about_the_first_few(CautionKind.BUSY_NEIGHBOUR, disturbed, facts)


def of_findings(findings: Sequence[Finding], method: Method, drift: float, imported: bool) -> Iterator[Caution]:
    provisional = [finding for finding in findings if finding.estimate.design == "provisional"]
    if provisional:
        yield from _of_provisional(provisional, method, drift)
    if any(finding.estimate.design == "cost-only" for finding in findings):
        yield Caution(CautionKind.ONE_IMPORTED_VALUE if imported else CautionKind.ONE_VALUE)
    if any(finding.estimate.se == 0 for finding in findings):
        yield Caution(CautionKind.NO_SPREAD)
    if any(finding.different_nodes for finding in findings):
        yield Caution(CautionKind.DIFFERENT_NODES)
    if left_out := _distinct(node for finding in findings for node in finding.nodes_left_out):
        yield Caution(CautionKind.ONE_SIDED_NODES, left_out)
    dependent = [finding.match.key for finding in findings if finding.together]
    if shared := _distinct(key.benchmark for key in dependent if key.nodes == 1):
        yield Caution(CautionKind.SHARED_STORAGE, shared)
    if any(finding.unordered for finding in findings):
        yield Caution(CautionKind.ORDER)
    if stalling := [finding for finding in findings if finding.estimate.stalling]:
        yield _about_the_first_few(CautionKind.STALLS, stalling, {})


def _of_provisional(findings: Sequence[Finding], method: Method, drift: float) -> Iterator[Caution]:
    yield Caution(CautionKind.FEW_BOOTS, facts={"floor_pct": method.boot_floor_pct})
    if 100 * drift > method.boot_floor_pct:
        yield Caution(CautionKind.DRIFT, facts={"drift_pct": 100 * drift})
    noisy = [finding for finding in findings if finding.trial_spread > NOISY_PCT / 100]
    if noisy:
        noisy.sort(key=lambda finding: finding.trial_spread, reverse=True)
        yield _about_the_first_few(CautionKind.NOISY_TRIALS, noisy, {"limit_pct": NOISY_PCT})


def control_moved_pct(controls: Sequence[Finding], method: Method) -> float | None:
    """The largest change of a control loop whose whole interval is beyond the margin."""
    moves = []
    for control in controls:
        bounds = interval(control.estimate, method)
        if bounds and (bounds[0] > margin(method) or bounds[1] < -margin(method)):
            moves.append(percent(control.estimate.d))
    return max(moves, key=abs, default=None)


class _Tried(Struct):
    passed: Counter[Series]
    failed: Counter[Series]
    metrics: dict[Series, set[str]]
    """Of every benchmark that was tried, the metrics that it gave figures for."""

    def attempts(self, series: Series) -> Attempts:
        return Attempts(passed=self.passed[series], failed=self.failed[series])


def _tried(side: Side) -> _Tried:
    tried = _Tried(Counter(), Counter(), {})
    controls = {benchmark.name for part in side.parts for benchmark in part.run.benchmarks if benchmark.control}
    for trial in side.trials:
        if trial.benchmark in controls:
            continue
        series = trial.series
        metrics = tried.metrics.setdefault(series, set())
        if trial.status == "ok" and not trial.warmup:
            tried.passed[series] += 1
            metrics.update(sample.metric for sample in trial.samples)
        elif trial.status == "failed" and not trial.disk_full:
            tried.failed[series] += 1
    return tried


def gaps(baseline: Side, candidate: Side, findings: Sequence[Finding], group: str | None) -> Iterator[Gap]:
    compared: dict[Series, set[str]] = {}
    for finding in findings:
        key = finding.match.key
        compared.setdefault(Series(key.benchmark, key.scratch, key.nodes), set()).add(key.metric)
    before, after = _tried(baseline), _tried(candidate)
    for series in before.metrics | after.metrics:
        is_compared = series in compared and before.metrics[series] <= compared[series]
        is_lost = series in before.metrics and not is_compared
        if is_lost or before.failed[series] or after.failed[series]:
            yield Gap(
                benchmark=series.benchmark,
                scratch=series.scratch,
                nodes=series.nodes,
                group=group,
                baseline=before.attempts(series),
                candidate=after.attempts(series),
                compared=is_compared,
            )


class _NodeFigure(Struct, frozen=True):
    value: float
    error: float


def _centre(figures: Mapping[str, _NodeFigure]) -> float:
    return median(figure.value for figure in figures.values())


def _outliers(figures: Mapping[str, _NodeFigure]) -> list[str]:
    centre = _centre(figures)
    spread = _MAD_TO_SD * median(abs(figure.value - centre) for figure in figures.values())
    return [
        node
        for node, figure in figures.items()
        if abs(figure.value - centre) > max(_LEAST, _DEVIATIONS * spread, _DEVIATIONS * figure.error)
    ]


def _odd_in_finding(finding: Finding, models: Mapping[str, str]) -> Iterator[Caution]:
    before, after = map(machine_averages, finding.sides)
    peers: dict[str, list[str]] = {}
    for node in before:
        if node in after and node in models:
            peers.setdefault(models[node], []).append(node)
    for nodes in peers.values():
        if len(nodes) < FEWEST_PEERS:
            continue
        costs, speeds = {}, {}
        for node in nodes:
            error = math.sqrt((before[node].variance or 0) + (after[node].variance or 0))
            costs[node] = _NodeFigure(after[node].mean - before[node].mean, error)
            speeds[node] = _NodeFigure((before[node].mean + after[node].mean) / 2, error / 2)
        yield from _odd_figures(finding.match.key.benchmark, costs, speeds)


def _odd_figures(
    benchmark: str, costs: Mapping[str, _NodeFigure], speeds: Mapping[str, _NodeFigure]
) -> Iterator[Caution]:
    usual_cost, usual_speed = percent(_centre(costs)), _centre(speeds)
    odd_costs = _outliers(costs)
    for node in odd_costs:
        own = percent(costs[node].value)
        yield Caution(CautionKind.ODD_COST, (node,), {"benchmark": benchmark, "own_pct": own, "usual_pct": usual_cost})
    for node in _outliers(speeds):
        if node not in odd_costs:
            own = percent(speeds[node].value - usual_speed)
            yield Caution(CautionKind.ODD_SPEED, (node,), {"benchmark": benchmark, "own_pct": own})


def _odd_settings(hosts: Sequence[Host], models: Mapping[str, str]) -> Iterator[Caution]:
    values: dict[tuple[str, str], dict[str, str]] = {}
    for host in hosts:
        for setting, value in host.settings.items():
            values.setdefault((models[host.name], setting), {})[host.name] = value
    for (_, setting), nodes in values.items():
        ((usual, count),) = Counter(nodes.values()).most_common(1)
        if len(nodes) < FEWEST_PEERS or count < _USUAL_SHARE * len(nodes):
            continue
        for node, own in nodes.items():
            if own != usual:
                yield Caution(CautionKind.ODD_SETTING, (node,), {"setting": setting, "own": own, "usual": usual})


def _model(host: Host) -> str:
    if host.cpu is None:
        return ""
    return host.cpu.model or host.cpu.family


def _oddness(caution: Caution) -> float:
    """How many percentage points a node's cost is from its peers'."""
    if caution.kind != CautionKind.ODD_COST:
        return 0
    return abs(float(caution.facts["own_pct"]) - float(caution.facts["usual_pct"]))


def _most_telling(of_one_node: Sequence[Caution]) -> Iterator[Caution]:
    """Its oddest cost, and a setting that may be the cause."""
    oddest = max(of_one_node, key=_oddness)
    settings = [each for each in of_one_node if each.kind == CautionKind.ODD_SETTING and each is not oddest][:1]
    yield replace(oddest, more=len(of_one_node) - 1 - len(settings))
    yield from settings


def odd_nodes(findings: Sequence[Finding], sides: Sequence[Sequence[Host]]) -> Iterator[Caution]:
    """A node's peers have its CPU model."""
    models = {host.name: _model(host) for hosts in sides for host in hosts}
    if len(models) < FEWEST_PEERS:
        return
    found = [caution for hosts in sides for caution in _odd_settings(hosts, models)]
    for finding in findings:
        if finding.match.headline:
            found += _odd_in_finding(finding, models)
    by_node: dict[str, list[Caution]] = {}
    for caution in found:
        own = by_node.setdefault(caution.names[0], [])
        if caution not in own:
            own.append(caution)

    order = sorted(by_node, key=lambda node: (-max(map(_oddness, by_node[node])), -len(by_node[node]), node))
    for node in order[:_MOST_NODES_NAMED]:
        yield from _most_telling(by_node[node])
    if rest := order[_MOST_NODES_NAMED:]:
        yield Caution(CautionKind.MORE_ODD_NODES, tuple(rest), {"nodes": abridged(rest)})
