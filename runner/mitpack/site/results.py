"""From one submission to the site's figures, each marked with what keeps it from being pooled."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare.pooling import Origin, standing
from mitpack.host.releases import release_order
from mitpack.records.cautions import Confounder
from mitpack.records.comparison import Comparison, Difference, Gap, Judged, with_steps
from mitpack.records.contrast import Contrast
from mitpack.records.host import KERNEL_RELEASE, Host
from mitpack.records.results import Mark, Result
from mitpack.records.run import Benchmark, Run
from mitpack.records.submission import Submission
from mitpack.site.columns import NOT_STATED
from mitpack.submit.validation import known_pack, without_own_classes


class Background(Struct, frozen=True, kw_only=True):
    """What one submission's contrast meant on one family, since "all mitigations" changes over the years."""

    family: str
    contrast: Contrast
    marks: tuple[Mark, ...]
    models: Sequence[str]
    kernels: Sequence[str] = ()
    """From the oldest."""
    kernel: str = ""
    """In words. If the sides differ, it goes from the baseline's to the candidate's, and so does `microcode`."""
    microcode: str = ""
    switched: Sequence[Difference] = ()
    transports: Sequence[str] = ()
    confounders: Sequence[Confounder] = ()


class Findings(Struct, frozen=True, kw_only=True):
    submission: str
    """LAB/NAME"""
    lab: str
    """As the lab spells it."""
    system: str
    date: str
    backgrounds: list[Background]
    results: list[Result]
    summaries: dict[str, str]
    """Of the benchmarks."""

    @property
    def name(self) -> str:
        return self.submission.partition("/")[2]

    @property
    def families(self) -> list[str]:
        return distinct(background.family for background in self.backgrounds)

    def models(self, family: str) -> list[str]:
        return distinct(model for each in self.backgrounds if each.family == family for model in each.models)

    @property
    def marks(self) -> tuple[Mark, ...]:
        return tuple(dict.fromkeys(mark for background in self.backgrounds for mark in background.marks))


def distinct(texts: Iterable[str | None]) -> list[str]:
    return sorted(set(filter(None, texts)))


def first_to_last(ordered: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([*ordered[:1], *ordered[-1:]]))


def _family(host: Host) -> str:
    return host.cpu.family if host.cpu else "unknown"


def _hosts(runs: Iterable[Run], family: str) -> list[Host]:
    return [host for run in runs for host in run.hosts if _family(host) == family]


def _models(hosts: Iterable[Host]) -> list[str]:
    return distinct(host.cpu.model for host in hosts if host.cpu)


def _kernels(runs: Iterable[Run], family: str) -> list[str]:
    return sorted(distinct(host.settings.get(KERNEL_RELEASE) for host in _hosts(runs, family)), key=release_order)


def _microcodes(runs: Iterable[Run], family: str) -> list[str]:
    conditions = [condition for run in runs if _hosts([run], family) for condition in run.conditions]
    return distinct(condition.observed.microcode for condition in conditions if condition.observed)


def _from_to(before: Sequence[str], after: Sequence[str]) -> str:
    if before == after:
        return ", ".join(before)
    return " → ".join(", ".join(side) or NOT_STATED for side in (before, after))


def _contrast(submission: Submission, comparison: Comparison) -> Contrast:
    if not all(side.observed for side in comparison.sides):
        return Contrast.parse(submission.description.contrast or "other")
    if comparison.adds_protection or comparison.live or comparison.contrast.kind == "update":
        return comparison.contrast
    # The sign of the cost would be a guess.
    return Contrast("other")


def _failures(comparison: Comparison, family: str) -> list[Gap]:
    """The benchmarks that failed more often on one side."""
    gaps = [gap for gap in comparison.gaps if gap.group in (None, family)]
    return [gap for gap in gaps if gap.baseline.failed_share != gap.candidate.failed_share]


def _origin(submission: Submission, comparison: Comparison, family: str) -> Origin:
    before, after = comparison.sides
    runs = [run for run in submission.runs if run.id in before.runs or run.id in after.runs]
    hosts = _hosts(runs, family)
    return Origin(
        runs=runs,
        contrast=_contrast(submission, comparison),
        virtual=any(host.virtual for host in hosts),
        protected=after.observed,
        commands=frozenset(benchmark.name for run in runs for benchmark in run.benchmarks if benchmark.own),
        differing_settings=frozenset(confounder.name for confounder in comparison.other_differences),
        control_moved=comparison.control_moved_pct is not None,
        disturbed=frozenset(row.benchmark for row in comparison.rows if row.disturbed and row.group in (None, family)),
        failing=frozenset(gap.benchmark for gap in _failures(comparison, family)),
        same_machines=any(host.name in before.hosts and host.name in after.hosts for host in hosts),
    )


def _background(comparison: Comparison, origin: Origin, family: str) -> Background:
    hosts = _hosts(origin.runs, family)
    before, after = ([run for run in origin.runs if run.id in side.runs] for side in comparison.sides)
    processors = {f"{family} {host.cpu.ids or ''}".strip() for host in hosts if host.cpu}
    return Background(
        family=family,
        contrast=origin.contrast,
        marks=standing(origin, (), known_pack()).marks,
        models=_models(hosts),
        kernels=_kernels(origin.runs, family),
        kernel=_from_to(_kernels(before, family), _kernels(after, family)),
        microcode=_from_to(_microcodes(before, family), _microcodes(after, family)),
        switched=[each for each in comparison.mitigations if each.processor is None or each.processor in processors],
        transports=distinct(trial.settings.get("MPI transport") for run in origin.runs for trial in run.trials),
        confounders=comparison.other_differences,
    )


def _declared(origin: Origin) -> dict[str, Benchmark]:
    return {benchmark.name: benchmark for run in origin.runs for benchmark in without_own_classes(run).benchmarks}


def _unmeasured(name: str, origin: Origin, family: str, benchmarks: Sequence[str]) -> Result:
    """A result without its subject and its cost: where it comes from, and what keeps it from being pooled."""
    judged = standing(origin, benchmarks, known_pack())
    return Result(
        family=family,
        contrast=origin.contrast,
        workload_class=None,
        benchmark=None,
        identity=judged.identity,
        profile=next((run.plan.profile for run in origin.runs if run.plan), None),
        submission=name,
        marks=judged.marks,
    )


def _measured(name: str, comparison: Comparison, origin: Origin, family: str) -> Iterator[Result]:
    declared = _declared(origin)

    def result(row: Judged, benchmarks: Sequence[str], stand_in: bool) -> Result:
        found = _unmeasured(name, origin, family, benchmarks)
        is_assumed = "boots and nodes not stated" in found.marks
        return replace(
            found,
            nodes=row.nodes,
            stand_in=stand_in,
            cost_pct=row.cost_pct,
            low_pct=row.low_pct,
            high_pct=row.high_pct,
            verdict=row.verdict,
            stalling=row.stalling,
            scratch=row.scratch,
            provisional=row.provisional or is_assumed,
            replicates=None if is_assumed else row.replicates,
            replicate=None if is_assumed else row.replicate,
        )

    def of_class(row: Judged, workload_class: str, benchmarks: Sequence[str], stand_in: bool) -> Result:
        """A benchmark that failed marks its class, although it is in no mean."""
        failing = [name for name in sorted(origin.failing) if declared[name].workload_class == workload_class]
        return replace(result(row, [*benchmarks, *failing], stand_in), workload_class=workload_class, identity=None)

    rows = [row for row in comparison.rows if row.headline and not row.control and row.group in (None, family)]
    means = [mean for mean in comparison.means if mean.over == "class" and mean.group in (None, family)]
    averaged = {(mean.name, mean.nodes) for mean in means}
    for row in rows:
        found = replace(result(row, [row.benchmark], row.stand_in), workload_class=row.workload_class)
        if row.workload_class and (row.workload_class, row.nodes) not in averaged:
            # A class with one benchmark has no mean, so that benchmark stands for it.
            yield of_class(row, row.workload_class, [row.benchmark], row.stand_in)
        yield replace(found, benchmark=row.benchmark, revision=declared[row.benchmark].revision, sweep=row.sweep)
    for mean in means:
        yield of_class(mean, mean.name, mean.benchmarks, mean.stand_ins > 0)


def _failed(name: str, comparison: Comparison, origin: Origin, family: str) -> Iterator[Result]:
    """A benchmark that failed in every trial of one side has no cost, and keeps its line."""
    declared = _declared(origin)
    for gap in _failures(comparison, family):
        benchmark = declared[gap.benchmark]
        for side, attempts in ((comparison.baseline, gap.baseline), (comparison.candidate, gap.candidate)):
            if attempts.failed and not attempts.passed:
                yield replace(
                    _unmeasured(name, origin, family, [gap.benchmark]),
                    workload_class=benchmark.workload_class,
                    benchmark=gap.benchmark,
                    revision=benchmark.revision,
                    nodes=gap.nodes,
                    stand_in=benchmark.stand_in,
                    scratch=gap.scratch,
                    words=f"Failed in every trial in {side!r}",
                )


def _quoted(name: str, run: Run, contrast: Contrast) -> Iterator[Result]:
    benchmarks = {benchmark.name: benchmark for benchmark in run.benchmarks}
    for figure in run.figures:
        hosts = [host for host in run.hosts if not figure.hosts or host.name in figure.hosts]
        for family in distinct(map(_family, hosts)):
            yield Result(
                family=family,
                contrast=contrast,
                workload_class=benchmarks[figure.benchmark].workload_class,
                benchmark=figure.benchmark,
                stand_in=benchmarks[figure.benchmark].stand_in,
                cost_pct=figure.cost_pct,
                submission=name,
                marks=("published",),
                range_pct=figure.range_pct,
                words=figure.words,
            )


def _date(runs: Sequence[Run]) -> str:
    """An import's own time says nothing of when it was measured."""
    measured = [str(run.started.date()) for run in runs if run.started and run.kind != "imported"]
    published = [run.source.date for run in runs if run.source]
    return max(distinct([*measured, *published]), default="")


def findings(submission: Submission, comparisons: Sequence[Comparison]) -> Findings:
    backgrounds: list[Background] = []
    results: list[Result] = []
    for comparison in with_steps(comparisons):
        for family in distinct(row.group or comparison.sides[0].families[0] for row in comparison.rows):
            origin = _origin(submission, comparison, family)
            backgrounds.append(_background(comparison, origin, family))
            results += _measured(submission.name, comparison, origin, family)
            results += _failed(submission.name, comparison, origin, family)

    stated = Contrast.parse(submission.description.contrast or "other")
    quoted = [result for run in submission.runs for result in _quoted(submission.name, run, stated)]
    for family in distinct(result.family for result in quoted):
        kernels = _kernels(submission.runs, family)
        background = Background(
            family=family,
            contrast=stated,
            marks=("published",),
            models=_models(_hosts(submission.runs, family)),
            kernels=kernels,
            kernel=", ".join(kernels),
        )
        backgrounds.append(background)

    return Findings(
        submission=submission.name,
        lab=submission.description.lab,
        system=submission.description.system,
        date=_date(submission.runs),
        backgrounds=backgrounds,
        results=results + quoted,
        summaries={benchmark.name: benchmark.summary for run in submission.runs for benchmark in run.benchmarks},
    )
