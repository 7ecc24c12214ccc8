"""Compare runs: the one way from stored trials to rows with verdicts."""

import math
from collections.abc import Sequence

from mitpack.analysis import caveats, differences, memory, replicates, series, statistics, sweeps
from mitpack.analysis.replicates import Finding
from mitpack.analysis.series import Match
from mitpack.analysis.sides import Side, boot_sides, choose_baseline, live_sides
from mitpack.errors import InputError
from mitpack.host.state import state
from mitpack.records.comparison import Comparison, Method, Row, SideFacts, Verdict
from mitpack.records.run import Run, Toggle

DEFAULT_METHOD = Method()
Findings = list[tuple[Match, Finding]]


def compare(runs: Sequence[Run], baseline: str | None = None, method: Method = DEFAULT_METHOD) -> list[Comparison]:
    """Each condition against the baseline, then each live run against itself."""
    sides = boot_sides([run for run in runs if run.kind != "live"])
    comparisons = []
    if len(sides) > 1:
        base = choose_baseline(sides, baseline)
        comparisons = [_between_boots(base, side, sides, method) for side in sides if side is not base]
    for run in runs:
        if run.kind == "live" and run.plan and run.plan.toggle:
            comparisons.append(_within_live(run, run.plan.toggle, None if comparisons else baseline, method))
    if not comparisons:
        found = f"only one condition, {sides[0].name!r}" if sides else "no trials"
        raise InputError(
            f"{', '.join(run.id for run in runs[:3])}{', ...' * (len(runs) > 3)}: {found}, and a comparison needs two. "
            "Add a run from a boot with other mitigation settings or with another --label, or use `live`."
        )
    return comparisons


def _between_boots(a: Side, b: Side, everyone: Sequence[Side], method: Method) -> Comparison:
    matches, left_out = series.match(a, b)
    controls = [match for match in matches if match.baseline.benchmark.control and match.headline]
    drift = max((abs(replicates.across_boots(match, method, 0).estimate.d) for match in controls), default=0)
    findings = [(match, replicates.across_boots(match, method, drift)) for match in matches]
    warnings = [*caveats.of_conditions(a, b, everyone), *left_out, *caveats.of_findings(findings, method, drift)]
    return _comparison(a, b, differences.contrast(a.observed, b.observed), findings, warnings, method)


def _within_live(run: Run, toggle: Toggle, baseline: str | None, method: Method) -> Comparison:
    a, b = live_sides(run)
    if baseline is not None and choose_baseline([a, b], baseline) is b:
        a, b = b, a
    matches, left_out = series.match(a, b)
    findings = [(match, finding) for match in matches if (finding := replicates.across_pairs(match))]
    warnings = [*caveats.of_live(toggle, a), *left_out, *caveats.of_findings(findings, method, 0)]
    return _comparison(a, b, f"live:{toggle}", findings, warnings, method)


def _comparison(a: Side, b: Side, contrast: str, findings: Findings, warnings: list[str], method: Method) -> Comparison:
    rows = _rows(findings, method)
    return Comparison(
        baseline=a.name,
        candidate=b.name,
        contrast=contrast,
        sides=(_facts(a), _facts(b)),
        mitigations=differences.mitigations(a.observed, b.observed),
        confounders=differences.confounders(a, b, {match.key.benchmark for match, _ in findings}),
        warnings=(*warnings, *caveats.of_runs(a, b)),
        method=method,
        rows=rows,
        sweeps=sweeps.thresholds(rows, method),
        memory=tuple(memory.footprints(a, b, [match for match, _ in findings])),
    )


def _facts(side: Side) -> SideFacts:
    hosts = side.hosts
    return SideFacts(
        name=side.name,
        state=state(side.observed),
        observed=side.observed,
        hosts=tuple(sorted({host.name for host in hosts})),
        families=tuple(sorted({host.cpu.family for host in hosts if host.cpu})),
        kernels=tuple(sorted({host.settings.get("kernel release", "") for host in hosts} - {""})),
        virtual=any(host.virtual for host in hosts),
        boots=len({(host.name, host.boot) for host in hosts}),
        runs=tuple(part.run.id for part in side.parts),
    )


def _rows(findings: Findings, method: Method) -> tuple[Row, ...]:
    """Headline metrics are tested as one group and the others as a second. The control is in neither."""
    rows = {}
    for headline in (True, False):
        group = [(m, f) for m, f in findings if m.headline == headline and not m.baseline.benchmark.control]
        verdicts = statistics.verdicts([finding.estimate for _, finding in group], method)
        for (match, finding), verdict in zip(group, verdicts, strict=True):
            advice = None
            if verdict == "inconclusive":
                advice = statistics.replicates_to_settle(finding.estimate, len(group), method)
            rows[match.key] = _row(match, finding, verdict, advice, method)
    for match, finding in findings:
        if match.baseline.benchmark.control:
            steady = statistics.is_negligible(finding.estimate, method)
            rows[match.key] = _row(match, finding, "no-change" if steady else "inconclusive", None, method)
    return tuple(rows[match.key] for match, _ in findings)


def _row(match: Match, finding: Finding, verdict: Verdict, advice: int | None, method: Method) -> Row:
    estimate, benchmark, metric = finding.estimate, match.baseline.benchmark, match.baseline.metric
    bounds = statistics.interval(estimate, method)
    sign = 1 if metric.better == "lower" else -1
    return Row(
        benchmark=benchmark.name,
        metric=metric.name,
        scratch=match.key.scratch,
        nodes=match.key.nodes,
        group=None,
        cost_pct=statistics.percent(estimate.d),
        low_pct=statistics.percent(bounds[0]) if bounds else None,
        high_pct=statistics.percent(bounds[1]) if bounds else None,
        verdict=verdict,
        provisional=estimate.design in ("provisional", "cost-only"),
        headline=match.headline,
        control=benchmark.control,
        stand_in=benchmark.stand_in,
        stands_for=benchmark.stands_for,
        unit=metric.unit,
        better=metric.better,
        baseline_value=math.exp(min(700, sign * estimate.baseline)),
        candidate_value=math.exp(min(700, sign * (estimate.baseline + estimate.d))),
        design=estimate.design,
        trials=finding.trials,
        replicates=estimate.replicates,
        p_value=statistics.p_value(estimate),
        settles_at=advice,
        sweep=benchmark.sweep,
    )
