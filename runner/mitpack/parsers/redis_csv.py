"""The CSV of valkey-benchmark and redis-benchmark, also after a spreadsheet saved it. formats.toml has their text."""

import csv
import re
from collections.abc import Mapping

from mitpack.parsers._mpi import refuse_failure, sections
from mitpack.parsers.result import Format, OutputError, Reading, ToolResult, number

_TITLE = "valkey-benchmark and redis-benchmark"
_HEADER = re.compile(r"^(?=.{0,200}\btest\b)(?=.{0,200}\bavg_latency_ms\b).{0,200}\brps\b.{0,200}$", re.M | re.I)
_LATENCIES = {"avg_latency_ms": "latency", "p50_latency_ms": "latency_p50", "p99_latency_ms": "latency_p99"}


def _result(cells: Mapping[str, str], decimal_mark: str) -> ToolResult:
    def figure(column: str) -> float:
        return number(cells[column].replace(decimal_mark, "."), f"{column} of {cells['test'][:40]}")

    if not cells["test"].strip():
        raise OutputError("a row of its CSV names no test")
    readings = [Reading("rate", figure("rps"), "rps", "higher")]
    readings += [Reading(name, figure(column), "ms", "lower") for column, name in _LATENCIES.items() if column in cells]
    return ToolResult(configuration=" ".join(cells["test"].split()), readings=tuple(readings))


def _table(text: str) -> list[ToolResult]:
    lines = text.split("\n")
    separator = max(",;\t", key=lines[0].count)
    try:
        header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise OutputError(f"its CSV can't be read: {error}") from error
    columns = [heading.strip().lower() for heading in header]
    if not {"test", "rps"} <= set(columns):
        raise OutputError("the header of its CSV lacks the column test or rps")
    results = []
    for row in rows:
        # A job's other output may follow the table.
        if len(row) < 2 or not any(row):
            continue
        if len(row) != len(columns):
            raise OutputError(f"the row {row[0][:40]!r} has {len(row)} cells, and the header has {len(columns)}")
        results.append(_result(dict(zip(columns, row, strict=True)), "." if separator == "," else ","))
    if not results:
        raise OutputError(f"a run of {_TITLE} ends before its figures")
    return results


def parse(text: str) -> list[ToolResult]:
    refuse_failure(text, _TITLE, "Error from server: ")
    return [result for table in sections(_HEADER, text) for result in _table(table)]


FORMAT = Format(
    title=_TITLE,
    give="`--csv`",
    headline="requests a second, for each test",
    workload_class="services",
    signature=_HEADER,
    parse=parse,
    tool="redis-benchmark",
)
