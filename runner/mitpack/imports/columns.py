"""What the further columns of a table mean.

Some say what was measured, such as a size, a file system or an input. In a wide table, each is a condition, and the
table is read as if it had a row for each value.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from mitpack.errors import InputError
from mitpack.imports import numbers
from mitpack.imports.sheets import Header, Sheet, SheetRow
from mitpack.imports.units import read_unit

SIZES = re.compile(
    r"n|bs|cores?|cpus|ranks|nodes|procs|processes|tasks|copies|jobs|clients|connections|workers|parameters?"
    r"|(?:\w+_|block|message|file)?size(?:_?[(\[]?[kmgt]?i?b(?:ytes)?[)\]]?)?|(?:n|num_?|n_|omp_num_)?threads?"
    r"|(?:io|queue_?)depth"
)
"""The headings that are always a setting."""
COMPUTED = re.compile(
    r"%|±|δ|(?:^|[\W_])(?:change|diff|difference|delta|ratio|speed_?up|slow_?down|overhead|cost|loss|gain|impact"
    r"|percent|pct|regression|improvement|degradation|relative|factor|vs|std_?dev|std|sd|error|err|stderr)(?:$|[\W_])"
)
COUNTERS = re.compile(
    r"|id|no\.?|nr|i|index|date|year|version"
    r"|(?:run|trial|iter|iteration|rep|repeat|repetition|replicate|sample|round|attempt|try|seed)s?"
    r"(?:_?(?:id|no\.?|nr|num|number|index))?"
)
_REMARKS = re.compile(r"(?:note|comment|remark)s?|status|verdict|day|timestamp")
_QUANTITIES = re.compile(
    r"(?<![a-z])(?:[qrt]ps|iops|throughput|bandwidth|latency|lat|avg|average|mean|median|p\d\d+)(?![a-z\d])"
)
"""Words that say what a column measures. The columns of conditions all measure the same."""
_OF_A_MACHINE = ("cores", "core", "cpus")
_WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:\s\d{3})+)(?:[.,]0{1,2})?")

_BENCHMARK = ("benchmark", "test", "workload", "name", "test_name", "benchmark_name", "application", "metric")
_NO_VALUE = re.compile(r"|[-\u2013\u2014]+|#?n/?a|fail(?:ed)?", re.I)
_WITH_UNIT = re.compile(r"(\d[\d.,]{0,40}) ?([^\W\d][^\d]{0,40})")
_IN_BRACKETS = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]{1,40})[)\]]")


class SettingsRow(Struct, frozen=True):
    """One row of a benchmark, with its names in one spelling."""

    condition: str
    node: str
    others: dict[str, str]
    """The cells of its further columns."""


def may_be_setting(heading: str) -> bool:
    return not (COMPUTED.search(heading) or COUNTERS.fullmatch(heading) or _REMARKS.fullmatch(heading))


def plain(cell: str) -> str:
    """A spreadsheet may save 8 as 8.0, and 1024 as 1 024."""
    whole = _WHOLE_NUMBER.fullmatch(cell)
    return "".join(whole[1].split()) if whole else cell


def _is_setting(benchmark: str, column: str, entries: Sequence[SettingsRow]) -> bool:
    cells = [entry.others.get(column, "") for entry in entries]
    conditions_of: dict[str, set[str]] = {}
    on_nodes: dict[str, set[str]] = {}
    in_conditions: dict[tuple[str, str], set[str]] = {}
    for entry, cell in zip(entries, cells, strict=True):
        conditions_of.setdefault(cell, set()).add(entry.condition)
        on_nodes.setdefault(entry.node, set()).add(cell)
        in_conditions.setdefault((entry.node, entry.condition), set()).add(cell)
    if SIZES.fullmatch(column) and column not in _OF_A_MACHINE:
        return len(conditions_of) > 1
    if column in _OF_A_MACHINE:
        return any(len(own) > 1 for own in on_nodes.values())
    # Such a column describes the machine or the condition, as a rack or a kernel's release does.
    if all(len(own) == 1 for own in in_conditions.values()):
        return False
    shared = {cell for cell, conditions in conditions_of.items() if len(conditions) > 1}
    if len(shared) == len(conditions_of):
        return True
    # Such a column holds a second measurement, or a job's number.
    if len(shared) < 2 or 2 * sum(cell in shared for cell in cells) <= len(cells):
        return False
    lone = next(cell for cell in cells if cell not in shared)
    raise InputError(
        f"the column {column!r} may tell different runs of {benchmark} apart, but only one condition has {lone[:40]!r} "
        "in it. If it does, call it `parameter`. If those rows are repeats, call it `note`."
    )


def settings(benchmark: str, entries: Sequence[SettingsRow]) -> list[str]:
    """The columns in which a benchmark's rows must agree to be repeats.

    That is a size that varies, and any other column that goes through the same values in several conditions.
    """
    columns = sorted({column for entry in entries for column in entry.others})
    return [column for column in columns if _is_setting(benchmark, column, entries)]


class _Column(Struct, frozen=True):
    position: int
    condition: str
    unit: str


def _split_unit(text: str) -> tuple[str, str]:
    """A heading or a name may end with its unit, as in "Before (s)". In "Patched (KPTI)", that is no unit."""
    found = _IN_BRACKETS.fullmatch(text)
    if found and read_unit(found[2]).better:
        return found[1], found[2]
    return text, ""


def _split_value(cell: str) -> tuple[str, str]:
    """A value may have its unit after it, as in "41.2 s"."""
    found = _WITH_UNIT.fullmatch(cell)
    if found and read_unit(found[2]).better:
        return found[1], found[2]
    return cell, ""


def _is_value(cell: str) -> bool:
    number, _ = _split_value(cell)
    return bool(numbers.readings(numbers.bare(number))) and not number.endswith("%")


class WideSheet(Sheet):
    def _benchmark_position(self, header: Header) -> int | None:
        for name in _BENCHMARK:
            if name in header.names:
                return header.names.index(name)
        return 0 if header.names[:1] == [""] and "unit" in header.names else None

    def _other_positions(self, header: Header) -> list[int]:
        taken = self._benchmark_position(header)
        known = (*self._layout.required, *self._layout.optional)
        return [place for place, name in enumerate(header.names) if name and name not in known and place != taken]

    def _find_header(self) -> Header:
        for header in self._possible_headers():
            if "condition" in header.names or "value" in header.names:
                break
            if self._benchmark_position(header) is not None and len(self._other_positions(header)) >= 2:
                return header
        return super()._find_header()

    @cached_property
    def is_wide(self) -> bool:
        return "condition" not in self._header.names

    @cached_property
    def _columns(self) -> list[_Column]:
        """Those that hold measurements. A change that was worked out from them, a counter or a note is not one."""
        names = self._header.names
        unseen = set()
        for place in self._other_positions(self._header):
            name = names[place]
            if not (COMPUTED.search(name) or COUNTERS.fullmatch(name) or SIZES.fullmatch(name)):
                unseen.add(place)
        with_values = set()
        for _, cells in self._rows_of_cells():
            with_values |= {place for place in unseen if _is_value(cells[place])}
            unseen -= with_values
            if not unseen:
                break
        columns = [_Column(place, *_split_unit(self._header.headings[place])) for place in sorted(with_values)]
        if len(columns) < 2:
            raise self.error(
                self._header.row,
                "the header lacks condition and value, and there are not two columns of numbers either. "
                "Give a row for each measurement, or a column for each condition.",
            )
        self._require_one_quantity(columns)
        return columns

    def _require_one_quantity(self, columns: Sequence[_Column]) -> None:
        first, *others = (column.condition for column in columns)
        for other in others:
            if set(_QUANTITIES.findall(first.lower())) != set(_QUANTITIES.findall(other.lower())):
                raise self.error(
                    self._header.row,
                    f"{first[:40]!r} and {other[:40]!r} name different quantities, and not conditions. If a benchmark "
                    "wrote this file, give it to `mitpack import`. Otherwise give a row for each measurement, with the "
                    "columns benchmark, metric, condition, value and unit.",
                )

    @cached_property
    def _sizes(self) -> list[int]:
        return [place for place in self._other_positions(self._header) if SIZES.fullmatch(self._header.names[place])]

    @property
    def conditions(self) -> list[str]:
        return [column.condition for column in self._columns] if self.is_wide else []

    @cached_property
    def _unused_positions(self) -> list[int]:
        if not self.is_wide:
            return [place for place, name in enumerate(self._header.names) if name and name not in self._known]
        used = {*self._sizes, *(column.position for column in self._columns)}
        return [place for place in self._other_positions(self._header) if place not in used]

    @property
    def unused(self) -> list[str]:
        return [self._header.names[place] for place in self._unused_positions]

    def __iter__(self) -> Iterator[SheetRow]:
        names = self._header.names
        position = self._benchmark_position(self._header) or 0
        places = {name: names.index(name) for name in self._known if name in names}
        if self.is_wide:
            places.pop(names[position], None)
        further = [place for place in self._unused_positions if may_be_setting(names[place])]
        for number, cells in self._rows_of_cells():
            common = dict.fromkeys(self._known, "") | {name: cells[place] for name, place in places.items()}
            others = {names[place]: plain(cells[place]) for place in further}
            if not self.is_wide:
                yield SheetRow(number, common, others)
                continue
            benchmark, unit_of_row = _split_unit(cells[position])
            sizes = [f"{names[place]}={plain(cells[place])}" for place in self._sizes if cells[place]]
            common["benchmark"] = " ".join([benchmark, *sizes]) if benchmark else ""
            for column in self._columns:
                value, unit_of_cell = _split_value(cells[column.position])
                if not _NO_VALUE.fullmatch(value):
                    unit = unit_of_cell or column.unit or common["unit"] or unit_of_row
                    yield SheetRow(
                        number, common | {"condition": column.condition, "value": value, "unit": unit}, others
                    )
