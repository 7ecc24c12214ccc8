"""Compare runs: the one way from stored trials to rows with verdicts."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from mitpack.analysis import caveats, differences, groups, memory, peers, replicates, rows, scaling, series, sweeps
from mitpack.analysis.replicates import Finding
from mitpack.analysis.sides import Side, boot_sides, choose_baseline, hub_of_study, live_sides, protection
from mitpack.errors import InputError
from mitpack.host.state import state
from mitpack.records.comparison import Comparison, Grouping, Growth, Mean, Method, Row, SideFacts
from mitpack.records.run import Run, Toggle

DEFAULT_METHOD = Method()


class _Tally(Struct):
    """What the groups of one comparison add up to."""

    findings: list[Finding] = []
    rows: list[Row] = []
    means: list[Mean] = []
    left_out: list[str] = []
    drift: float = 0
    scaling: list[Growth] = []


def compare(
    runs: Sequence[Run], baseline: str | None = None, method: Method = DEFAULT_METHOD, by: Grouping | None = None
) -> list[Comparison]:
    """Each condition against the baseline, then each live run against itself."""
    sides = boot_sides([run for run in runs if run.kind != "live"])
    comparisons = []
    between = partial(_between_boots, everyone=sides, method=method, by=by)
    if baseline is None and (protected := hub_of_study(sides)):
        comparisons = [between(side, protected) for side in sides if side is not protected]
    elif len(sides) > 1:
        base = choose_baseline(sides, baseline)
        comparisons = [
            replace(between(base, side), steps=tuple(between(lower, side) for lower in _below(side, base, sides)))
            for side in sides
            if side is not base
        ]
    for run in runs:
        if run.kind == "live" and run.plan and run.plan.toggle:
            comparisons.append(_within_live(run, run.plan.toggle, None if comparisons else baseline, method, by))
    if not comparisons:
        found = f"only one condition, {sides[0].name!r}" if sides else "no trials"
        raise InputError(
            f"{', '.join(run.id for run in runs[:3])}{', ...' * (len(runs) > 3)}: {found}, and a comparison needs two. "
            "Add a boot with other mitigation settings or under another label, or use `live`."
        )
    return comparisons


def _below(side: Side, base: Side, sides: Sequence[Side]) -> Iterator[Side]:
    """The conditions, other than the baseline, from which `side` is one clean step up."""
    others = [other for other in sides if other is not base]
    if len(others) == 2 and not any(other.observed for other in others):
        # Of three conditions that nothing was observed of, the order given is all there is to go by.
        yield from others[:1] if side is others[1] else ()
    for other in others:
        if protection(other) < protection(side) and differences.contrast_between(other, side) != "other":
            yield other


def _between_boots(a: Side, b: Side, everyone: Sequence[Side], method: Method, by: Grouping | None) -> Comparison:
    both, one_sided = groups.split(a, b, by)
    tally = _Tally()
    for group, sides in both.items():
        matches, left_out = series.match(*sides)
        controls = [replicates.across_boots(m, method, 0) for m in matches if m.control and m.headline]
        drift = max((abs(control.estimate.d) for control in controls), default=0)
        findings = [replicates.across_boots(match, method, drift) for match in matches]
        tally.findings += findings
        tally.rows += rows.rows(findings, group, method)
        tally.means += rows.means(
            findings, group, method, partial(replicates.estimate_boots, method=method, drift=drift)
        )
        tally.scaling += scaling.growths(findings, group, method, drift)
        tally.left_out += left_out
        tally.drift = max(tally.drift, drift)
    warnings = [*caveats.of_conditions(a, b, everyone, by), *caveats.of_groups(by, len(both), one_sided)]
    warnings += peers.unlike(tally.findings, [a.hosts, b.hosts])
    return _comparison(a, b, differences.contrast_between(a, b), tally, warnings, method)


def _within_live(run: Run, toggle: Toggle, baseline: str | None, method: Method, by: Grouping | None) -> Comparison:
    a, b = live_sides(run)
    if baseline is not None and choose_baseline([a, b], baseline) is b:
        a, b = b, a
    group = next(iter(groups.split(a, b, by)[0]), None)
    matches, left_out = series.match(a, b)
    findings = list(filter(None, map(replicates.across_pairs, matches)))
    means = rows.means(findings, group, method, replicates.estimate_pairs)
    tally = _Tally(findings, rows.rows(findings, group, method), means, left_out)
    return _comparison(a, b, f"live:{toggle}", tally, list(caveats.of_live(toggle, a)), method)


def _comparison(a: Side, b: Side, contrast: str, tally: _Tally, warnings: list[str], method: Method) -> Comparison:
    matches = [finding.match for finding in tally.findings]
    of_findings = caveats.of_findings(tally.findings, method, tally.drift)
    return Comparison(
        baseline=a.name,
        candidate=b.name,
        contrast=contrast,
        sides=(_facts(a), _facts(b)),
        mitigations=differences.mitigations_between(a, b),
        confounders=differences.confounders(a, b, {match.key.benchmark for match in matches}),
        warnings=tuple(dict.fromkeys([*warnings, *tally.left_out, *of_findings, *caveats.of_runs(a, b)])),
        method=method,
        rows=tuple(tally.rows),
        sweeps=sweeps.thresholds(tally.rows, method),
        memory=tuple(memory.footprints(a, b, matches)),
        means=tuple(tally.means),
        scaling=tuple(tally.scaling),
        adds_protection=protection(a) < protection(b),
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
