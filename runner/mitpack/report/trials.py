"""Every trial, as a strip of dots for each metric and condition."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from mitpack.compare import series
from mitpack.compare.replicates import Boots, NodeBoot, by_boots
from mitpack.compare.series import Key, MetricSeries, Task
from mitpack.compare.sides import Side, boot_sides, live_sides, split_side
from mitpack.compare.statistics import percent
from mitpack.host.hostlist import abridged
from mitpack.records.classes import CLASSES
from mitpack.records.comparison import Comparison, Grouping
from mitpack.records.run import Run
from mitpack.render import plot, wording
from mitpack.render.document import Cell, Column, Line, Table, cell
from mitpack.report.costs import trials_anchor

KEY = (
    "Each dot is a trial, as percent more time than the same machine's median in the first condition. Each boot has "
    "a lane of its own. Warm-ups and failed trials are not shown."
)
# Beyond this many, a dot that another would cover is not drawn.
_MOST_DOTS = 200
_DIGITS_OF_A_TRIAL = 4

_Conditions = dict[str, MetricSeries]
"""The trials of one metric that did equal work, by their condition's name."""
_BootNumbers = Mapping[NodeBoot, int]


class _Measured(Struct, frozen=True):
    """What one row of costs was computed from."""

    key: Key
    group: str | None
    conditions: _Conditions
    parameters: str
    """They are named only where the benchmark was run with several sets of them."""
    anchor: str | None

    @property
    def first(self) -> MetricSeries:
        return next(iter(self.conditions.values()))

    @property
    def headline(self) -> bool:
        return self.first.metric == self.first.benchmark.metrics[0]


def trial_table(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> Table:
    """The short form: each benchmark's headline metric, with its dots and its median."""
    headlines = [measured for measured in _everything(runs, comparisons, None) if measured.headline]
    return _table([replace(measured, anchor=None) for measured in headlines], comparisons, None)


def full_trial_table(runs: Sequence[Run], comparisons: Sequence[Comparison], by: Grouping | None) -> Table:
    """Every metric of every group, with each trial's value, node and boot. The rows of costs link to its lines."""
    return _table(list(_everything(runs, comparisons, by)), comparisons, _boot_numbers(runs))


def _everything(runs: Sequence[Run], comparisons: Sequence[Comparison], by: Grouping | None) -> Iterator[_Measured]:
    sides = boot_sides([run for run in runs if run.kind != "live"])
    sides.sort(key=lambda side: side.name != comparisons[0].baseline)
    groups: dict[str | None, list[Side]] = {}
    for side in sides:
        for group, part in split_side(side, by).items() if by else [(None, side)]:
            groups.setdefault(group, []).append(part)
    for group, parts in groups.items():
        yield from _of_sides(parts, group, live_run=None)
    for run in runs:
        if run.kind == "live":
            yield from _of_sides(live_sides(run), None, live_run=run.id)


def _of_sides(sides: Sequence[Side], group: str | None, live_run: str | None) -> Iterator[_Measured]:
    """Only equal work stands together. Of several sizes, the one that is compared comes first and has the anchor."""
    metrics: dict[Key, dict[Task, _Conditions]] = {}
    for side in sides:
        for key, sizes in series.collect(side).items():
            for work, measured in sizes.items():
                metrics.setdefault(key, {}).setdefault(work, {})[side.name] = measured
    for key, works in metrics.items():
        for place, work in enumerate(_fullest_first(works)):
            parameters = ", ".join(f"{name}={value}" for name, value in sorted(work.params)) if len(works) > 1 else ""
            anchor = None if place else trials_anchor(key, group, live_run)
            yield _Measured(key, group, works[work], parameters, anchor)


def _fullest_first(works: Mapping[Task, _Conditions]) -> list[Task]:
    def fullness(work: Task) -> tuple[int, int, str]:
        fewest_trials = min(len(measured.points) for measured in works[work].values())
        return len(works[work]), fewest_trials, repr(sorted(work.params))

    return sorted(works, key=fullness, reverse=True)


def _boot_numbers(runs: Sequence[Run]) -> _BootNumbers:
    """A boot keeps the number that a table or an import gave it. Otherwise each node's boots count up in time."""
    nodes: dict[str, dict[NodeBoot, int]] = {}
    for run in sorted(runs, key=lambda run: run.started.timestamp() if run.started else 0):
        for trial in run.trials:
            for boot in map(NodeBoot, trial.hosts, trial.boots):
                known = nodes.setdefault(boot.node, {})
                known.setdefault(boot, len(known) + 1 if trial.boot_number is None else trial.boot_number)
    return {boot: number for known in nodes.values() for boot, number in known.items()}


def _costs(measured: _Measured) -> dict[str, list[list[float]]]:
    """For each condition and boot, every trial's percent more time.

    A machine's trials are set against its own median in the first condition, where it ran in that.
    """
    machines: dict[tuple[str, ...], list[float]] = {}
    for point in measured.first.points:
        machines.setdefault(point.trial.hosts, []).append(point.y)
    centres = {hosts: median(values) for hosts, values in machines.items()}
    overall = median(point.y for point in measured.first.points)
    costs = {}
    for condition, own in measured.conditions.items():
        boots: dict[object, list[float]] = {}
        for point in own.points:
            centre = centres.get(point.trial.hosts, overall)
            boots.setdefault((point.trial.hosts, point.trial.boots), []).append(percent(point.y - centre))
        costs[condition] = list(boots.values())
    return costs


def _table(everything: Sequence[_Measured], comparisons: Sequence[Comparison], numbers: _BootNumbers | None) -> Table:
    """With the boots' `numbers`, it has each trial's value too. The conditions of one metric stay together."""
    margin_pct = comparisons[0].method.margin_pct
    costs = list(map(_costs, everything))
    axis = plot.axis_for(
        (cost for own in costs for boots in own.values() for boot in boots for cost in boot), margin_pct
    )
    lines = []
    for measured, own in zip(everything, costs, strict=True):
        workload_class = measured.first.benchmark.workload_class
        for place, (condition, boots) in enumerate(own.items()):
            line = Line(
                [_name(measured), cell(condition), *_figures(measured, condition, numbers)],
                plot=_dots(boots, axis),
                id=None if place else measured.anchor,
                under=place > 0,
                workload_class=CLASSES[workload_class].title if workload_class else None,
            )
            lines.append(line)
    figures = ["Trials", "Median"] if numbers is None else ["Trials", "Lowest", "Median", "Highest"]
    columns = [Column("Benchmark"), Column("Condition"), *(Column(name, numeric=True) for name in figures)]
    return Table("Every trial", columns, lines, plot.scale(axis, margin_pct), "strips")


def _name(measured: _Measured) -> Cell:
    """It is the name of its row of costs."""
    benchmark, key = measured.first.benchmark, measured.key
    name = wording.benchmark_name(benchmark.name, benchmark.stand_in)
    if not measured.headline:
        name += f": {key.metric}"
    name += wording.on_target(key.scratch, key.nodes)
    if measured.group:
        name += f", {measured.group}"
    return cell(name, below=measured.parameters)


def _median(own: MetricSeries) -> float:
    return own.metric.from_log(median(point.y for point in own.points))


def _figures(measured: _Measured, condition: str, numbers: _BootNumbers | None) -> list[Cell]:
    """All conditions have the unit that suits the first."""
    own = measured.conditions[condition]
    unit = wording.unit_for(_median(measured.first), own.metric.unit)
    count = cell(str(len(own.points)), key=len(own.points))
    values = [_median(own)]
    if numbers is not None:
        count = replace(count, folded=_every_value(own, unit, numbers))
        every = [own.metric.from_log(point.y) for point in own.points]
        values = [min(every), *values, max(every)]
    return [count, *(cell(unit.amount(value), key=unit.magnitude(value)) for value in values)]


def _every_value(own: MetricSeries, unit: wording.Unit, numbers: _BootNumbers) -> str:
    """A line for each boot, with its values in the order of their trials."""
    boots = by_boots(own.points)
    lines = []
    for team in sorted(boots, key=lambda team: (team[0].node, numbers[team[0]])):
        values = [unit.number(own.metric.from_log(point.y), _DIGITS_OF_A_TRIAL) for point in boots[team]]
        lines.append(f"{_boot_name(team, numbers)}: {'; '.join(values)} {unit.name}")
    return "\n".join(lines)


def _boot_name(team: Boots, numbers: _BootNumbers) -> str:
    nodes = abridged([boot.node for boot in team])
    return f"{nodes}, boot {wording.span([numbers[boot] for boot in team])}"


def _dots(boots: Sequence[Sequence[float]], axis: plot.Axis) -> plot.Marks:
    dots = []
    for index, boot in enumerate(boots):
        lane = round(15 + 70 * (index + 0.5) / len(boots))
        dots += [f"M{x:.1f} {lane}h0" for x in axis.positions(boot)]
    if len(dots) > _MOST_DOTS:
        dots = list(dict.fromkeys(dots))
    costs = [cost for boot in boots for cost in boot]
    return plot.Marks(f"from {wording.signed(min(costs))}% to {wording.signed(max(costs))}%", dots="".join(dots))
