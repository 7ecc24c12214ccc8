"""Comparisons as CSV: one line for each row and each mean, with its caveats."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import asdict

from mitpack.records.comparison import Comparison, Judged, with_steps
from mitpack.render import wording
from mitpack.render.document import visible
from mitpack.report import machine

COLUMNS = (
    *("baseline", "candidate", "contrast", "kind", "benchmark", "metric", "scratch", "nodes", "group", "stand_in"),
    *("cost_pct", "low_pct", "high_pct", "verdict", "provisional", "unit", "baseline_value", "candidate_value"),
    *("design", "baseline_replicates", "candidate_replicates", "p_value", "settles_at", "moved"),
    *("confounders", "warnings", "settings_compared"),
    *("date", "cpu", "kernel", "lab", "stalling"),
)


def _cell(value: object, digits: int | None) -> object:
    if digits and isinstance(value, float):
        return float(f"{value:.{digits}g}")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return _text_cell(value)
    return value


# Most texts stand on many lines.
@lru_cache(maxsize=4096)
def _text_cell(words: str) -> str:
    """A spreadsheet would run some texts as formulas, also where it splits the line at semicolons."""
    if not words.isprintable():
        words = visible(words).replace("\n", " ")
    return ";".join(map(_inert, words.split(";")))


def _inert(words: str) -> str:
    if words.lstrip(' "').startswith(("=", "+", "-", "@")):
        return f"'{words}"
    return words


def _lines(comparison: Comparison, lab: str) -> Iterator[dict[str, object]]:
    common: dict[str, object] = {
        "baseline": comparison.baseline,
        "candidate": comparison.candidate,
        "contrast": comparison.contrast,
        "confounders": " | ".join(comparison.confounders),
        "warnings": " | ".join(comparison.warnings),
        "settings_compared": " | ".join(comparison.settings_compared) or "not observed",
        "date": machine.dates(comparison.sides),
        "cpu": machine.cpus(comparison.sides),
        "kernel": machine.kernels(comparison.sides),
        "lab": lab,
    }

    def line(row: Judged, **own: object) -> dict[str, object]:
        counts = {"baseline_replicates": row.replicates[0], "candidate_replicates": row.replicates[1]}
        return asdict(row) | common | counts | own

    for row in comparison.rows:
        yield line(row, kind="control" if row.control else "benchmark", moved=wording.moved(row))
    for mean in comparison.means:
        yield line(mean, kind=f"{mean.over} mean", benchmark=mean.name, stand_in=mean.stand_ins > 0)


def as_csv(comparisons: Sequence[Comparison], lab: str = "", digits: int | None = None) -> str:
    """Each line says when and where it was measured, so that it can be read apart from the others."""
    lines = (line for comparison in with_steps(comparisons) for line in _lines(comparison, lab))
    return sheet(COLUMNS, lines, digits)


def sheet(columns: Sequence[str], lines: Iterable[Mapping[str, object]], digits: int | None = None) -> str:
    """With `digits`, numbers are rounded to so many significant ones."""
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(line.get(name), digits) for name in columns] for line in lines)
    return content.getvalue()
