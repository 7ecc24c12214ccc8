"""The report: comparisons as one web page, which opens with the answer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from mitpack import __version__
from mitpack.errors import InputError
from mitpack.files import read_fact, write_whole, writing
from mitpack.host.invocation import user_names
from mitpack.records.comparison import Comparison, Gate
from mitpack.records.encoding import to_json
from mitpack.records.estimate import Impact
from mitpack.records.run import Run
from mitpack.render import hugo
from mitpack.render.document import Block, Frame, Heading, Page, Prose, Section, Span, note
from mitpack.report import answer, gate, machine, summary
from mitpack.report.local_paths import Shortener
from mitpack.report.sections import sections

PAGE = "index.html"
FIGURES = "comparisons.json"
_SIGNATURE = '<meta name="generator" content="mitpack'
_REMEDY = "Free some space, fix the folder's permissions, or choose another folder with --output."
_FRAME = Frame([], [Span(f"Made by mitpack {__version__}."), Span("All figures as JSON", FIGURES)], method_page="")


def as_json(comparisons: Sequence[Comparison], figures: Mapping[str, object] | None = None) -> bytes:
    everything = {"comparisons": comparisons, **(figures or {})}
    return msgspec.json.format(to_json(everything)) + b"\n"


def write_report(
    comparisons: Sequence[Comparison],
    output: Path,
    *,
    runs: Sequence[Run] = (),
    judged: Gate | None = None,
    impacts: Sequence[Impact] = (),
    opening: Sequence[Block] = (),
    centre: Sequence[Block] = (),
    figures: Mapping[str, object] | None = None,
) -> Path:
    """Write the page and its figures into `output`, and return the page. Only an earlier report is replaced.

    With `runs`, the page shows every trial. `judged` is the gate, if limits were given or a study has its own.
    `opening` is a centre's headline, `centre` its details, and `figures` has further keys for the JSON.
    """
    hugo.find_hugo()
    judged = judged or gate.of_page(comparisons, None)
    figures = {"gate": gate.as_json(judged), **(figures or {})}
    first_page: list[Block] = [
        *opening,
        *answer.opening(comparisons, judged),
        machine.facts_of(comparisons),
        *summary.own_jobs(comparisons),
        *summary.node_hours(impacts),
        *summary.choices(comparisons),
        *summary.classes(comparisons),
    ]
    # Where the node-hours are on the first page, what stands behind them can wait.
    if not impacts:
        first_page += centre
    blocks: list[Block] = [
        Section(first_page, style="first-page"),
        *gate.every_reason(judged),
        *(centre if impacts else []),
        *sections(comparisons, link_trials=bool(runs)),
        *_trials(runs, comparisons),
        Prose("method"),
    ]
    page = Page(PAGE, answer.title(comparisons), blocks, machine.subtitle(comparisons))
    shortener = Shortener(user_names())
    with writing(output, _REMEDY):
        taken = (output / PAGE).exists() or (output / FIGURES).exists()
        if taken and _SIGNATURE not in (read_fact(output / PAGE) or ""):
            raise InputError(f"{output}: it holds files that are no mitpack report. Choose another --output folder.")
        output.mkdir(parents=True, exist_ok=True)
        hugo.render([shortener.within(page)], _FRAME, output)
        write_whole(output / FIGURES, as_json(shortener.within(comparisons), shortener.within(figures)))
    return output / PAGE


def _trials(runs: Sequence[Run], comparisons: Sequence[Comparison]) -> Iterator[Block]:
    # This loads SciPy, which must stay out of the runner's memory during trials.
    from mitpack.report import trials

    if runs:
        yield Heading("Every trial", "trials")
        yield note(trials.KEY)
        yield trials.trial_table(runs, comparisons, extremes=True)
