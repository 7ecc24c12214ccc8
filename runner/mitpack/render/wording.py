"""The names and number formats that every view shares."""

import math
from collections.abc import Collection, Sequence

from msgspec import Struct

from mitpack.records.comparison import Comparison, Gap, Growth, Judged, Mean, Row, Shift, Threshold, Verdict
from mitpack.records.results import Entry
from mitpack.render.document import Span

_LONGEST_NAME = 60
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
VERDICTS: dict[Verdict, str] = {
    "slower": "slower",
    "faster": "faster",
    "no-change": "no change",
    "inconclusive": "inconclusive",
}


def verdict_spans(verdict: Verdict, provisional: bool = False) -> list[Span]:
    """The words that a newcomer could misread are linked to their meaning."""
    term = verdict if verdict == "inconclusive" else None
    spans = [Span(VERDICTS[verdict], style=verdict, term=term)]
    if provisional:
        spans.append(Span("provisional", style="small", term="provisional", brief="*"))
    return spans


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(parts: Sequence[str]) -> str:
    if len(parts) < 3:
        return " and ".join(parts)
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"


def first_few(names: Sequence[str], most: int) -> str:
    words = ", ".join(names[:most])
    if len(names) > most:
        words += f" and {len(names) - most} more"
    return words


def short(name: str) -> str:
    """A name that a user chose, on one line."""
    one_line = " ".join(name.split())
    return one_line if len(one_line) <= _LONGEST_NAME else f"{one_line[: _LONGEST_NAME - 3]}..."


def span(numbers: Collection[int]) -> str:
    if min(numbers) == max(numbers):
        return str(min(numbers))
    return f"{min(numbers)} to {max(numbers)}"


class Unit(Struct, frozen=True):
    """The unit in which a metric's values are shown."""

    name: str
    factor: float = 1
    """What turns a stored value into this unit."""
    seconds: float = 1
    """Of a time, how long its stored unit is."""

    def number(self, value: float, digits: int = 3) -> str:
        """By default it has three significant digits, since more would be noise."""
        shown = value * self.factor
        if not 1e-4 <= shown < 1e9:
            return f"{shown:.{digits - 1}e}"
        rounded = float(f"{shown:.{digits}g}")
        decimals = max(0, digits - 1 - math.floor(math.log10(rounded)))
        return f"{rounded:,.{decimals}f}"

    def amount(self, value: float) -> str:
        return f"{self.number(value)} {self.name}"

    def magnitude(self, value: float) -> float:
        """What to sort by, so that times in different units come in their true order."""
        return value * self.seconds


def unit_for(value: float, stored: str) -> Unit:
    """A time that would need many zeros gets another unit, as do 9.98e-08 s and 2,500,000 ns/op."""
    time, slash, per = stored.partition("/")
    if time not in _SECONDS:
        return Unit(stored)
    seconds = _SECONDS[time]
    if not 0.1 <= value < 10_000:
        time = next((name for name, length in _SECONDS.items() if value * seconds >= length), "ns")
    return Unit(time + slash + per, seconds / _SECONDS[time], seconds)


def amount(value: float, unit: str) -> str:
    return unit_for(value, unit).amount(value)


def size(number: int) -> str:
    units = ("B", "KiB", "MiB", "GiB", "TiB")
    highest_bit = max(0, number.bit_length() - 1)
    power = min(highest_bit // 10, len(units) - 1)
    return f"{number / 1024**power:.4g} {units[power]}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def signed(percent: float) -> str:
    if abs(percent) >= 1e5:
        return f"{percent:+.0e}"
    return f"{percent:+.0f}" if abs(percent) >= 99.95 else f"{percent:+z.1f}"


def cost(row: Judged) -> str:
    return f"{signed(row.cost_pct)}%"


def interval(row: Judged | Entry | Growth) -> str:
    if row.low_pct is None or row.high_pct is None:
        return "none"
    return f"[{signed(row.low_pct)}, {signed(row.high_pct)}]"


def reported(cost_pct: float | None, range_pct: tuple[float, float] | None, words: str | None = None) -> str:
    """A published figure, with no more digits than its authors gave."""
    parts = []
    if cost_pct is not None:
        parts.append(f"{cost_pct:+g}%")
    if range_pct:
        low, high = (f"{bound:+g}" if bound else "0" for bound in range_pct)
        parts.append(f"{low} to {high}%")
    if words:
        parts.append(words)
    return "; ".join(parts)


def benchmark_name(name: str, stand_in: bool) -> str:
    return f"{name} (stand-in)" if stand_in else name


def on_target(scratch: str | None, nodes: int = 1) -> str:
    words = f" on {scratch}" if scratch else ""
    if nodes > 1:
        words += f", {nodes} nodes"
    return words


def place(row: Judged | Threshold | Gap) -> str:
    words = on_target(row.scratch, row.nodes)
    if row.group:
        words += f", {row.group}"
    return words


def row_name(row: Row) -> str:
    name = benchmark_name(row.benchmark, row.stand_in)
    if not row.headline:
        name += f": {row.metric}"
    return name + place(row)


def means(comparison: Comparison) -> list[Mean]:
    """A class that is one whole suite shows once."""
    distinct: dict[tuple[frozenset[str], str], Mean] = {}
    for mean in comparison.means:
        distinct.setdefault((frozenset(mean.benchmarks), place(mean)), mean)
    return list(distinct.values())


def mean_name(mean: Mean) -> str:
    subject = "all" if mean.over == "all" else f"{mean.over} {mean.name}"
    return subject + place(mean)


def mean_size(mean: Mean) -> str:
    stand_ins = f", with {count(mean.stand_ins, 'stand-in')}" if mean.stand_ins else ""
    return f"({len(mean.benchmarks)}{stand_ins})"


def replicates(row: Judged) -> str:
    """How many boots, nodes or pairs stand behind a figure on each side."""
    before, after = row.replicates
    if before == after:
        return count(before, row.replicate)
    return f"{before:,} and {after:,} {row.replicate}s"


def _shift(shift: Shift) -> str:
    before, after = shift.baseline, shift.candidate
    if shift.quantity == "peak_memory_bytes":
        return f"peak memory {size(round(before))} -> {size(round(after))}"
    if shift.quantity.endswith("_seconds"):
        return f"{shift.quantity.removesuffix('_seconds')} time {before:,.3f} -> {after:,.3f} s"
    return f"{shift.quantity} {before:,.0f} -> {after:,.0f}"


def moved(row: Row) -> str:
    """What a trial used more or less of. Beside any other verdict, that would be noise."""
    if row.verdict not in ("slower", "faster"):
        return ""
    return "; ".join(_shift(shift) for shift in row.usage if shift.moved)
