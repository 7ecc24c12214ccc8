"""`validate` and `site`. Both load SciPy, and so import it late."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mitpack.cli.console import say, show_json
from mitpack.cli.options import AsJson
from mitpack.cli.submit import SUBMISSIONS
from mitpack.publishing import markdown, outline, wording
from mitpack.publishing.layout import text
from mitpack.records.comparison import Comparison
from mitpack.records.submission import Problem, Submission
from mitpack.submitting import folders

Layout = Literal["text", "json", "markdown", "github"]


def _annotation(problem: Problem) -> str:
    """A workflow command, escaped as the runner reads it."""
    path, message = (
        text(part).plain.replace("%", "%25").replace("\n", "%0A") for part in (problem.path, problem.message)
    )
    return f"::error file={path.replace(':', '%3A').replace(',', '%2C')}::{path}: {message}"


def _summary(submission: Submission, comparisons: Sequence[Comparison]) -> Iterator[outline.Block]:
    yield outline.Heading(f"Submission {submission.name}", top=True)
    about = submission.description
    facts = {"Lab": about.lab, "System": about.system, "Notes": about.notes, "Contrast": about.contrast}
    yield outline.Pairs([(key, value) for key, value in facts.items() if value])
    if figures := [figure for run in submission.runs for figure in run.figures]:
        yield outline.Heading("Published figures")
        yield outline.Pairs([(f.benchmark, wording.reported(f.cost_pct, f.range_pct, f.words)) for f in figures])
    for section in outline.outline(comparisons):
        yield from section


def _finish(problems: Sequence[Problem], studies: int, layout: Layout, summary: Sequence[outline.Block] = ()) -> int:
    verdict = f"{wording.count(len(problems), 'problem')}." if problems else "No problems."
    verdict += f" Studies checked: {studies:,}."
    if layout == "json":
        show_json({"valid": not problems, "studies": studies, "problems": problems})
    elif layout == "markdown":
        listed = [outline.Pairs([(problem.path, problem.message) for problem in problems])] * bool(problems)
        sys.stdout.write(markdown.from_blocks([outline.Heading(verdict, top=True), *(listed or summary)]))
    else:
        for problem in problems:
            say(_annotation(problem) if layout == "github" else f"{problem.path}: {problem.message}".replace("\n", " "))
        say(verdict)
    return int(bool(problems))


def validate(
    path: Annotated[Path, Parameter(help="One study's folder, or the whole submissions folder.")] = SUBMISSIONS,
    /,
    *,
    layout: Annotated[
        Layout, Parameter(name="--format", help="markdown adds the comparisons; github makes annotations.")
    ] = "text",
    as_json: AsJson = False,
) -> int:
    """Check submissions as the pull request does.

    Example: mitpack validate site/submissions
    """
    from mitpack.submitting.validation import check_study, duplicates, prints_of

    problems: list[Problem] = []
    studies, others = folders.studies_at(path, problems)
    if not studies and not problems and path.resolve().name != folders.ROOT_NAME:
        problems.append(Problem(str(path), "there is no study in it. Give a folder that `mitpack submit` wrote."))
    prints, summary = [], list[outline.Block]()
    for checked in map(check_study, studies):
        problems += checked.problems
        prints += checked.prints
        if layout == "markdown" and checked.submission and not checked.problems:
            summary += _summary(checked.submission, checked.comparisons)
    problems += duplicates(prints, prints_of(others))
    return _finish(problems, len(studies), "json" if as_json else layout, summary)


def site(
    *,
    submissions: Annotated[Path, Parameter(help="The folder of all labs' studies.")] = SUBMISSIONS,
    output: Annotated[Path, Parameter(help="The folder for the site.")] = Path("public"),
    releases: Annotated[
        Path | None, Parameter(help="The digests of released images. By default releases.txt beside the submissions.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Build the site that compares labs. A submission with a problem stops it.

    Example: mitpack site --submissions site/submissions --output public
    """
    from mitpack.website.building import build_site
    from mitpack.website.releases import read_releases

    beside = submissions.resolve().parent / "releases.txt"
    listed = read_releases(releases or beside) if releases or beside.exists() else frozenset[str]()
    built = build_site(submissions, output, listed)
    if built.problems:
        return _finish(built.problems, built.studies, "json" if as_json else "text")
    page = (output / "index.html").absolute()
    if as_json:
        show_json({"site": str(page), "studies": built.studies, "pages": built.pages})
    else:
        say(f"Site: {page}\nStudies: {built.studies:,}. Pages: {built.pages:,}.")
    return 0
