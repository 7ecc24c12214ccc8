"""Tables with one row for each measurement, read as a run."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from mitpack.errors import InputError
from mitpack.host.models import from_name
from mitpack.importing.numbers import readings
from mitpack.importing.sheets import Layout, Row, Sheet
from mitpack.importing.units import read_unit
from mitpack.records.host import Condition, Cpu, Host
from mitpack.records.run import CONTROL, FORMAT, UNNAMED, Benchmark, Better, Metric, Run, Sample, Trial, boot_number

MOST_CONDITIONS = 100
_LAYOUT = Layout(
    required=("benchmark", "condition", "value", "unit"),
    optional=("metric", "node", "boot", "better", "error", "cpu"),
    numeric=("value", "error"),
    aliases={"units": "unit", "host": "node", "hostname": "node"},
    remedy="A tool's log goes through `mitpack import` first.",
)
_BETTER: dict[str, Better] = {"higher": "higher", "lower": "lower"}


class _Measurements:
    """Names that differ only in letter case or spacing are one name, in its first spelling."""

    def __init__(self) -> None:
        self._spellings: dict[str, dict[str, str]] = {column: {} for column in (*_LAYOUT.required, *_LAYOUT.optional)}
        self._metrics: dict[str, dict[str, Metric]] = {}
        self._cpus: dict[str, Cpu] = {}
        self._samples: dict[tuple[str, str, str, str], list[Sample]] = {}
        self._cpu = cache(from_name)

    def _name(self, row: Row, column: str) -> str:
        name = " ".join(row.cells[column].split())
        return self._spellings[column].setdefault(name.casefold(), name)

    def add(self, sheet: Sheet, row: Row) -> None:
        benchmark, condition, cpu = (self._name(row, column) for column in ("benchmark", "condition", "cpu"))
        if not benchmark or not condition:
            raise sheet.error(
                row.number, f"{'condition' if benchmark else 'benchmark'} is empty. Fill it in, or remove the row."
            )
        if len(self._spellings["condition"]) > MOST_CONDITIONS:
            raise sheet.error(row.number, f"there are over {MOST_CONDITIONS} conditions. Is this the right column?")
        node, boot = self._name(row, "node"), self._name(row, "boot")
        for column, name in (("node", node), ("boot", boot)):
            # As a merged cell leaves it. Taking it for one more machine or boot would invent a replicate.
            if not name and sheet.has(column):
                raise sheet.error(row.number, f"{column} is empty. Fill it in on every row, or remove the column.")
        node = node or cpu or UNNAMED
        if cpu and self._cpus.setdefault(node, self._cpu(cpu)).family != self._cpu(cpu).family:
            raise sheet.error(
                row.number,
                f"{node!r} has the CPU {cpu!r} here, and {self._cpus[node].model!r} above. "
                "Give each machine its own name.",
            )
        self._samples.setdefault((benchmark, condition, node, boot), []).append(self._sample(sheet, row, benchmark))

    def _sample(self, sheet: Sheet, row: Row, benchmark: str) -> Sample:
        value, cells = sheet.number(row, "value"), row.cells
        if cells["value"].endswith("%"):
            raise sheet.error(
                row.number, f"value is {cells['value']!r}. Give the measurement itself, not a percentage."
            )
        if value <= 0:
            raise sheet.error(
                row.number, f"value is {value:g}, and a measurement must be above zero. Remove a failed run's row."
            )
        metric = self._metric(sheet, row, benchmark)
        scale = read_unit(cells["unit"]).size / read_unit(metric.unit).size
        error = sheet.number(row, "error") if cells["error"] else None
        if error is not None:
            error *= value / 100 if cells["error"].endswith("%") else 1
            if not 0 <= error <= 1000 * value:
                raise sheet.error(
                    row.number, f"error is {cells['error']!r}. Give a standard error, in the value's unit or with %."
                )
        if not 0 < value * scale < math.inf:
            raise sheet.error(row.number, f"value is {value:g}, which is out of range in {metric.unit}. Correct it.")
        return Sample(metric=metric.name, value=value * scale, error=None if error is None else error * scale)

    def _metric(self, sheet: Sheet, row: Row, benchmark: str) -> Metric:
        """A metric's first row sets its unit and its direction."""
        name, text, stated = self._name(row, "metric") or "value", row.cells["unit"], row.cells["better"].lower()
        unit, known = read_unit(text), self._metrics.setdefault(benchmark, {}).get(name)
        if text[:1].isdigit() and readings(text):
            raise sheet.error(
                row.number, f"unit is {text!r}. Has a decimal comma split the value? Quote it, or use semicolons."
            )
        if stated and stated not in _BETTER:
            raise sheet.error(row.number, f"better is {stated[:40]!r}. Write higher or lower.")
        if known is None:
            better = _BETTER.get(stated) or unit.better
            if better is None:
                raise sheet.error(
                    row.number,
                    f"the unit {text[:40]!r} doesn't tell which way is better. "
                    "Add a column `better`, with higher or lower.",
                )
            known = self._metrics[benchmark][name] = Metric(name=name, unit=text, better=better)
        if unit.kind != read_unit(known.unit).kind:
            raise sheet.error(
                row.number,
                f"the unit {text[:40]!r} doesn't convert to {known.unit!r}, which {benchmark} has above. "
                "Correct it, or tell the two apart in a column `metric`.",
            )
        if stated and stated != known.better:
            raise sheet.error(
                row.number, f"better is {stated}, but {known.better} for {benchmark} above. Make them agree."
            )
        return known

    def run(self, name: str) -> Run:
        conditions = {label: str(index) for index, label in enumerate(self._spellings["condition"].values())}
        trials = [
            Trial(
                benchmark=benchmark,
                condition=conditions[condition],
                hosts=(node,),
                boots=(f"{conditions[condition]}:{boot}",),
                boot_number=boot_number(boot),
                status="ok",
                samples=tuple(samples),
            )
            for (benchmark, condition, node, boot), samples in self._samples.items()
        ]
        boots = dict.fromkeys((trial.hosts[0], trial.boots[0]) for trial in trials)
        return Run(
            format=FORMAT,
            id=name,
            kind="imported",
            hosts=tuple(Host(name=node, boot=boot, cpu=self._cpus.get(node)) for node, boot in boots),
            conditions=tuple(Condition(id=index, label=label) for label, index in conditions.items()),
            benchmarks=tuple(
                Benchmark(name=benchmark, metrics=tuple(metrics.values()), control=benchmark == CONTROL)
                for benchmark, metrics in self._metrics.items()
            ),
            trials=tuple(trials),
        )


def read_tables(paths: Sequence[Path]) -> tuple[Run, list[str]]:
    """The run, and notes on what was passed over. A table that is given twice counts once."""
    measurements, notes = _Measurements(), []
    seen: set[str] = set()
    for path in paths:
        sheet = Sheet(path, _LAYOUT)
        if sheet.text in seen:
            continue
        seen.add(sheet.text)
        if next(iter(sheet), None) is None:
            raise InputError(f"{path}: the table is empty below its header. Add a row for each measurement.")
        for row in sheet:
            measurements.add(sheet, row)
        if sheet.unused:
            notes.append(
                f"{path}: these columns are ignored, so rows that differ only in them are repeats: "
                f"{', '.join(sheet.unused[:20])}."
            )
    return measurements.run(", ".join(map(str, dict.fromkeys(paths)))), notes
