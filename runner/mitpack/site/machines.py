"""One machine over time: its costs, its benchmarks' figures and its memory."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from mitpack.render import wording
from mitpack.render.chart import Chart, Dot, chart
from mitpack.render.document import (
    Block,
    Cell,
    Charts,
    Column,
    Heading,
    Line,
    Page,
    Paragraph,
    Span,
    Table,
    cell,
    note,
)
from mitpack.report.spreadsheet import sheet
from mitpack.site import names
from mitpack.site.columns import HISTORY
from mitpack.site.costs import Submissions
from mitpack.site.history import costs_of_machine, list_of_families
from mitpack.site.names import family_title
from mitpack.site.occasions import Machine, Medians, Occasion, Quantity
from mitpack.site.paging import paged

_MOST_OCCASIONS = 120
_MEMORY_MOVED = 1.1
_MIB = 2**20


class _Point(Struct, frozen=True, gc=False):
    step: int
    """The index of its occasion."""
    reading: Medians


def page_of(machine: Machine) -> str:
    return names.machine_page(machine.lab, f"{machine.name}-{machine.family}")


def sheet_of(machine: Machine) -> str:
    return page_of(machine).replace("index.html", "history.csv")


def _changes(before: Occasion, after: Occasion) -> list[str]:
    old, new = before.software, after.software
    differs = {"kernel": old.kernel != new.kernel, "microcode": old.microcode != new.microcode}
    differs["image"] = old.image != new.image
    return [name for name, changed in differs.items() if changed]


def _dates(occasions: Sequence[Occasion], submissions: Submissions) -> Table:
    lines = []
    for before, occasion in pairwise([occasions[0], *occasions]):
        findings = submissions[occasion.submission]
        link = Span(findings.name, names.submission_file(findings.submission))
        cells = [
            cell(occasion.date),
            cell(occasion.software.kernel),
            cell(occasion.software.microcode),
            Cell([Span(name, style="mark") for name in _changes(before, occasion)]),
            Cell([link, *names.marked(findings.marks)]),
        ]
        lines.append(Line(cells))
    return Table("Dates", list(map(Column, ("Date", "Kernel", "Microcode", "What changed", "Submission"))), lines)


def _work_charts(
    work: Quantity, points: Sequence[_Point], dates: Sequence[str], breaks: Sequence[int]
) -> Iterator[Chart]:
    """Peak memory is shown where allocations were counted, or where it moved."""

    def of(title: str, quantity: Callable[[Medians], float | None], factor: float = 1) -> Iterator[Chart]:
        series: dict[str, list[Dot]] = {}
        for point in points:
            value = quantity(point.reading)
            if value is not None:
                series.setdefault(point.reading.condition, []).append(Dot(point.step, value * factor))
        if series:
            yield chart(f"{work.title}: {title}", dates, dict(sorted(series.items())), "{:.4g}".format, breaks=breaks)

    unit = wording.unit_for(max(point.reading.result or 0 for point in points), work.unit)
    yield from of(f"{unit.name}, {work.better} is better", lambda reading: reading.result, unit.factor)
    peaks = [point.reading.peak_memory_bytes for point in points if point.reading.peak_memory_bytes]
    counted = any(point.reading.allocations is not None for point in points)
    if counted or (peaks and max(peaks) > _MEMORY_MOVED * min(peaks)):
        yield from of("peak memory, MiB", lambda reading: reading.peak_memory_bytes, 1 / _MIB)
    if counted:
        yield from of("allocations", lambda reading: reading.allocations)
        yield from of("peak virtual memory, MiB", lambda reading: reading.peak_virtual_bytes, 1 / _MIB)


def _benchmark_charts(occasions: Sequence[Occasion]) -> Iterator[Chart]:
    dates = [occasion.date for occasion in occasions]
    breaks = [step for step, pair in enumerate(pairwise(occasions), 1) if _changes(*pair)]
    works: dict[Quantity, list[_Point]] = {}
    for step, occasion in enumerate(occasions):
        for reading in occasion.readings:
            works.setdefault(reading.work, []).append(_Point(step, reading))
    for work, points in works.items():
        if points[0].step != points[-1].step:
            yield from _work_charts(work, points, dates, breaks)


def machine_pages(machine: Machine, occasions: Sequence[Occasion], submissions: Submissions) -> Iterator[Page]:
    """`occasions` are in the order of their times."""
    latest = occasions[-_MOST_OCCASIONS:]
    own = [submissions[name] for name in dict.fromkeys(occasion.submission for occasion in latest)]
    about = [
        Span(f"A machine of {own[-1].lab}, in the family"),
        Span(family_title(machine.family), names.family_page(machine.family)),
    ]
    download = [
        Span("Download its figures (CSV),", sheet_of(machine)),
        Span("and see what the columns mean.", f"{names.DOWNLOADS}#machine"),
    ]
    opening: list[Block] = [Paragraph(about, "lead"), Paragraph(download), _dates(latest, submissions)]
    if len(latest) < len(occasions):
        opening.append(note(f"These are the latest {len(latest)} of {len(occasions):,} dates. The download has all."))
    opening += costs_of_machine(machine.family, own)

    def lay_out(charts: list[Chart], number: int) -> list[Block]:
        blocks = list(opening) if number == 1 else []
        blocks.append(Heading("Each benchmark over time"))
        if charts:
            words = "These are medians, with no interval. An upright line marks another kernel, microcode or image."
        else:
            words = "Charts appear once a benchmark has run on a second date, kernel or microcode."
        blocks.append(note(words))
        return [*blocks, Charts(charts)]

    return paged(page_of(machine), f"History of {machine.name}", _benchmark_charts(latest), lay_out)


def machine_sheet(machine: Machine, occasions: Sequence[Occasion], submissions: Submissions) -> str:
    def lines() -> Iterator[dict[str, object]]:
        for occasion in occasions:
            findings = submissions[occasion.submission]
            common: dict[str, object] = {
                "date": occasion.date,
                "lab": findings.lab,
                "cpu": " | ".join(findings.models(machine.family)) or machine.family,
                "kernel": occasion.software.kernel,
                "microcode": occasion.software.microcode,
            }
            for reading in occasion.readings:
                yield common | {
                    "benchmark": reading.work.title,
                    "condition": reading.condition,
                    "result": reading.result,
                    "unit": reading.work.unit,
                    "better": reading.work.better,
                    "peak_memory_bytes": reading.peak_memory_bytes,
                    "allocations": reading.allocations,
                    "peak_virtual_bytes": reading.peak_virtual_bytes,
                }

    return sheet(list(HISTORY), lines())


def history_index(machines: dict[Machine, list[Occasion]], submissions: Submissions) -> Iterator[Page]:
    lines = []
    for machine, occasions in sorted(machines.items()):
        cells = [
            cell(machine.name, page_of(machine)),
            cell(submissions[occasions[-1].submission].lab),
            cell(family_title(machine.family)),
            cell(occasions[0].date),
            cell(occasions[-1].date),
            cell(str(len(occasions)), key=len(occasions)),
        ]
        lines.append(Line(cells))
    columns = [Column("Machine"), Column("Lab"), Column("CPU family")]
    columns += [Column("First"), Column("Latest"), Column("Dates", numeric=True)]

    def lay_out(chunk: list[Line], number: int) -> list[Block]:
        blocks = list(list_of_families(submissions)) if number == 1 else []
        about = "A machine keeps its pseudonym in all its lab's submissions. Imports and publications name no machine."
        return [*blocks, Heading("By machine"), note(about), Table("Machines", columns, chunk)]

    return paged(names.HISTORY, "Cost over time", lines, lay_out)
