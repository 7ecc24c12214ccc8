"""The files that hold all the site's figures, the schemas of a submission, and the page that explains the files."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mitpack.records.contrast import Contrast
from mitpack.records.encoding import to_json
from mitpack.records.results import Entry, Pooled
from mitpack.render.document import Block, Heading, Page, Paragraph, Span, facts, note, paragraph
from mitpack.report.spreadsheet import sheet
from mitpack.site import columns, names
from mitpack.site.columns import NOT_STATED
from mitpack.site.costs import Submissions
from mitpack.site.results import Background, Findings, distinct, first_to_last
from mitpack.submit.folders import schemas

E = TypeVar("E", bound=Entry)
_Keys = dict[str, object]
DIGITS = 6
"""Of a cost in a download. More would be noise, and the downloads are most of the site's size."""
_ROUNDING = msgspec.json.Decoder(float_hook=lambda number: float(f"{float(number):.{DIGITS}g}"))


def rounded_keys(record: object) -> _Keys:
    keys: _Keys = _ROUNDING.decode(to_json(record))
    return keys


def _provenance(submitted: Sequence[Findings], family: str, contrast: Contrast) -> _Keys:
    """When, on what and by whom something was measured, so that a line can be read apart from the others."""
    backgrounds: list[Background] = []
    for findings in submitted:
        backgrounds += [each for each in findings.backgrounds if (each.family, each.contrast) == (family, contrast)]
    dates = distinct(findings.date for findings in submitted)
    return {
        "date": first_to_last(dates) or NOT_STATED,
        "cpu": " | ".join(distinct(model for each in backgrounds for model in each.models)) or family,
        "kernel": " | ".join(distinct(each.kernel for each in backgrounds)) or NOT_STATED,
        "microcode": " | ".join(distinct(each.microcode for each in backgrounds)) or NOT_STATED,
        "lab": " | ".join(distinct(findings.lab for findings in submitted)),
    }


def _once(entries: Sequence[E]) -> list[E]:
    """On the pages, a class with one benchmark has that benchmark's figure. Here it would count twice."""

    def figure(entry: Entry) -> tuple[object, ...]:
        return entry.family, entry.contrast, entry.workload_class, entry.nodes, entry.cost_pct, entry.low_pct

    of_benchmarks = {figure(entry) for entry in entries if entry.benchmark is not None}
    return [entry for entry in entries if entry.benchmark is not None or figure(entry) not in of_benchmarks]


def _pooled(pooled: Sequence[Pooled], submissions: Submissions) -> Iterator[_Keys]:
    for figure in _once(pooled):
        behind = [submissions[name] for name in figure.submissions]
        yield rounded_keys(figure) | _provenance(behind, figure.family, figure.contrast)


def _results(submissions: Submissions) -> Iterator[_Keys]:
    for findings in submissions.values():
        provenances = {
            (each.family, each.contrast): _provenance([findings], each.family, each.contrast)
            for each in findings.backgrounds
        }
        for result in _once(findings.results):
            yield rounded_keys(result) | provenances[result.family, result.contrast]


def _pooled_line(keys: Mapping[str, Any]) -> _Keys:
    return {**keys, "kind": "pooled", "labs": len(keys["labs"])}


def _result_line(keys: Mapping[str, Any]) -> _Keys:
    low, high = keys["range_pct"] or (None, None)
    marks = " | ".join(keys["marks"])
    return {**keys, "kind": "study", "marks": marks, "reported_low_pct": low, "reported_high_pct": high}


def write_figures(pooled: Sequence[Pooled], submissions: Submissions, site: Path) -> None:
    pools, results = list(_pooled(pooled, submissions)), list(_results(submissions))
    (site / "figures.json").write_bytes(to_json({"pooled": pools, "results": results}))
    lines = chain(map(_pooled_line, pools), map(_result_line, results))
    (site / names.ALL_FIGURES).write_text(sheet(list(columns.FIGURES), lines), encoding="utf-8")
    (site / "schema").mkdir()
    for name, schema in schemas().items():
        (site / f"schema/{name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(schema)))


def downloads_page() -> Page:
    links = [Span("Download all figures as"), Span("CSV", names.ALL_FIGURES), Span("or"), Span("JSON.", "figures.json")]
    blocks: list[Block] = [
        Paragraph([*links, Span("Every line has its date, CPU, kernel and lab.")], "lead"),
        paragraph(
            "Before you average lines, choose one kind of them. A pooled figure is made of the studies' results, and "
            "the mean of a class is made of its benchmarks'. A bar stands between several values in one cell. "
            "Costs have six significant digits."
        ),
        Heading("All figures: figures.csv", "figures"),
        facts(columns.FIGURES.items()),
        Heading("One submission: comparisons.csv", "submission"),
        Paragraph(
            [
                Span("It is at the top of each"),
                Span("submission's page,", names.SUBMISSIONS),
                Span("with the JSON and the runs."),
            ]
        ),
        facts(columns.COMPARISONS.items()),
        Heading("One machine: history.csv", "machine"),
        Paragraph([Span("It is at the top of each"), Span("machine's page.", names.HISTORY)]),
        facts(columns.HISTORY.items()),
        note("The JSON files have the same names as keys, and some more. docs/reference.md in mitpack lists them."),
    ]
    return Page(names.DOWNLOADS, "Downloads", blocks)
