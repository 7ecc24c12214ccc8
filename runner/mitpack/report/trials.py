"""Every trial, as a strip of dots for each benchmark and condition."""

from collections.abc import Iterator, Sequence
from statistics import median

from msgspec import Struct

from mitpack.compare import series
from mitpack.compare.series import Key, MetricSeries
from mitpack.compare.sides import Side, boot_sides, live_sides
from mitpack.compare.statistics import percent
from mitpack.records.classes import CLASSES
from mitpack.records.comparison import Comparison
from mitpack.records.run import Run
from mitpack.render import plot, wording
from mitpack.render.document import Cell, Column, Line, Table, cell
from mitpack.report.costs import trials_anchor

KEY = (
    "Each dot is a trial's headline figure, as percent more time than the same machine's median in the first "
    "condition. Each boot has a lane of its own. Warm-ups and failed trials are not shown."
)
# Beyond this many, a dot that another would cover is not drawn.
_MOST_DOTS = 200


class _Strip(Struct, frozen=True):
    key: Key
    condition: str
    measured: MetricSeries
    boots: list[list[float]]
    """Each trial's percent more time."""


def trial_table(runs: Sequence[Run], comparisons: Sequence[Comparison], *, extremes: bool = False) -> Table:
    """With `extremes`, the lowest and the highest value stand beside the median."""
    first = comparisons[0]
    sides = boot_sides([run for run in runs if run.kind != "live"])
    groups = [sorted(sides, key=lambda side: side.name != first.baseline)]
    groups += [live_sides(run) for run in runs if run.kind == "live"]
    strips = [strip for group in groups for strip in _of_sides(group)]
    costs = (cost for strip in strips for boot in strip.boots for cost in boot)
    axis = plot.axis_for(costs, first.method.margin_pct)
    lines = []
    anchors = set()
    for strip in strips:
        anchor = trials_anchor(strip.key.benchmark, strip.key.scratch, strip.key.nodes)
        lines.append(_line(strip, axis, None if anchor in anchors else anchor, extremes))
        anchors.add(anchor)
    figures = ["Trials", "Lowest", "Median", "Highest"] if extremes else ["Trials", "Median"]
    columns = [Column("Benchmark"), Column("Condition"), *(Column(name, numeric=True) for name in figures)]
    return Table("Every trial", columns, lines, plot.scale(axis, first.method.margin_pct), "strips")


def _of_sides(sides: Sequence[Side]) -> Iterator[_Strip]:
    """Only equal work shares a centre."""
    works: dict[tuple[Key, object], dict[str, MetricSeries]] = {}
    for side in sides:
        for key, sizes in series.collect(side).items():
            for work, measured in sizes.items():
                if measured.metric == measured.benchmark.metrics[0]:
                    works.setdefault((key, work), {})[side.name] = measured
    for (key, _), by_condition in works.items():
        yield from _strips(key, by_condition)


def _strips(key: Key, by_condition: dict[str, MetricSeries]) -> Iterator[_Strip]:
    """A machine's trials are set against its own median in the first condition, where it ran in that."""
    first = next(iter(by_condition.values()))
    machines: dict[tuple[str, ...], list[float]] = {}
    for point in first.points:
        machines.setdefault(point.trial.hosts, []).append(point.y)
    centres = {hosts: median(values) for hosts, values in machines.items()}
    overall = median(point.y for point in first.points)
    for condition, measured in by_condition.items():
        boots: dict[object, list[float]] = {}
        for point in measured.points:
            centre = centres.get(point.trial.hosts, overall)
            boots.setdefault((point.trial.hosts, point.trial.boots), []).append(percent(point.y - centre))
        yield _Strip(key, condition, measured, list(boots.values()))


def _line(strip: _Strip, axis: plot.Axis, anchor: str | None, extremes: bool) -> Line:
    benchmark = strip.measured.benchmark
    name = wording.benchmark_name(benchmark.name, benchmark.stand_in)
    name += wording.on_target(strip.key.scratch, strip.key.nodes)
    costs = [cost for boot in strip.boots for cost in boot]
    cells = [cell(name), cell(strip.condition), cell(str(len(costs)), key=len(costs))]
    cells += _values(strip.measured, extremes)
    label = f"from {wording.signed(min(costs))}% to {wording.signed(max(costs))}%"
    class_title = CLASSES[benchmark.workload_class].title if benchmark.workload_class else None
    return Line(cells, plot=plot.Marks(label, dots=_dots(strip, axis)), id=anchor, workload_class=class_title)


def _values(measured: MetricSeries, extremes: bool) -> list[Cell]:
    metric = measured.metric
    logarithms = [point.y for point in measured.points]
    values = [metric.from_log(median(logarithms))]
    if extremes:
        values += [metric.from_log(min(logarithms)), metric.from_log(max(logarithms))]
    return [cell(wording.amount(value, metric.unit), key=value) for value in sorted(values)]


def _dots(strip: _Strip, axis: plot.Axis) -> str:
    dots = []
    for index, boot in enumerate(strip.boots):
        lane = round(15 + 70 * (index + 0.5) / len(strip.boots))
        dots += [f"M{x:.1f} {lane}h0" for x in axis.positions(boot)]
    if len(dots) > _MOST_DOTS:
        return "".join(dict.fromkeys(dots))
    return "".join(dots)
