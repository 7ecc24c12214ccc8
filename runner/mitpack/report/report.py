"""The report: comparisons as one web page, which opens with the answer."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from mitpack import __version__
from mitpack.errors import InputError
from mitpack.files import read_fact, write_whole, writing
from mitpack.host.invocation import user_names
from mitpack.records.comparison import Comparison, Gate, Grouping
from mitpack.records.encoding import to_json
from mitpack.records.estimate import Impact
from mitpack.records.run import Run
from mitpack.render import hugo
from mitpack.render.document import Block, Frame, Heading, Page, Prose, Section, Span, note
from mitpack.report import answer, gate, machine, summary
from mitpack.report.costs import Extras
from mitpack.report.local_paths import Shortener
from mitpack.report.sections import sections

PAGE = "index.html"
FIGURES = "comparisons.json"
_SIGNATURE = '<meta name="generator" content="mitpack'
_REMEDY = "Free some space, fix the folder's permissions, or choose another folder with --output."
# The page is often mailed alone, so it links to no other file.
_FRAME = Frame([], [Span(f"Made by mitpack {__version__}, together with the file {FIGURES}.")], method_page="")
_HOW_TO_SEE_VALUES = "Open a number of trials to see each one's value, node and boot. Those that are open are printed."


def as_json(comparisons: Sequence[Comparison], figures: Mapping[str, object] | None = None) -> bytes:
    everything = {"comparisons": comparisons, **(figures or {})}
    return msgspec.json.format(to_json(everything)) + b"\n"


def write_report(
    comparisons: Sequence[Comparison],
    output: Path,
    *,
    runs: Sequence[Run] = (),
    by: Grouping | None = None,
    judged: Gate | None = None,
    impacts: Sequence[Impact] = (),
    opening: Sequence[Block] = (),
    centre: Sequence[Block] = (),
    figures: Mapping[str, object] | None = None,
) -> Path:
    """Write the page and its figures into `output`, and return the page. Only an earlier report is replaced.

    With `runs`, the page shows every trial, grouped `by` what the comparisons are.
    `judged` is the gate, if limits were given or a study has its own.
    `opening` is a centre's headline, `centre` its details, and `figures` has further keys for the JSON.
    """
    hugo.find_hugo()
    judged = judged or gate.of_page(comparisons, None)
    figures = {"gate": gate.as_json(judged), **(figures or {})}
    extras = Extras(link_trials=bool(runs), limits=judged.limits if judged else None)
    first_page: list[Block] = [
        *opening,
        *answer.opening(comparisons, judged),
        machine.facts_of(comparisons),
        *summary.own_jobs(comparisons, extras),
        *summary.node_hours(impacts),
        *summary.choices(comparisons),
        *summary.classes(comparisons, extras),
    ]
    # Where the node-hours are on the first page, what stands behind them can wait.
    if not impacts:
        first_page += centre
    blocks: list[Block] = [
        Section(first_page, style="first-page"),
        *gate.every_reason(judged),
        *(centre if impacts else []),
        *sections(comparisons, extras),
        *_trials(runs, comparisons, by),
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


def _trials(runs: Sequence[Run], comparisons: Sequence[Comparison], by: Grouping | None) -> Iterator[Block]:
    # This loads SciPy, which must stay out of the runner's memory during trials.
    from mitpack.report import trials

    if runs:
        yield Heading("Every trial", "trials")
        yield note(f"{trials.KEY} {_HOW_TO_SEE_VALUES}")
        yield trials.full_trial_table(runs, comparisons, by)
