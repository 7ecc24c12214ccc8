"""Build the whole site. Submissions are read in batches, and only their figures are kept."""

import gc
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from mitpack import __version__, pack
from mitpack.compare.compare import DEFAULT_METHOD
from mitpack.compare.pooling import pool
from mitpack.errors import InputError
from mitpack.files import read_fact, writing
from mitpack.host.family_facts import family_facts
from mitpack.host.products import products
from mitpack.records.results import Entry
from mitpack.records.submission import Problem, Repository
from mitpack.render import hugo
from mitpack.render.document import Frame, Page, Prose, Span
from mitpack.site import benchmarks, costs, downloads, families, front, guide, history, machines, names, pools
from mitpack.site.cache import Cache, Contribution
from mitpack.site.costs import Submissions
from mitpack.site.occasions import Machine, Occasion, occasions
from mitpack.site.results import findings
from mitpack.site.side_by_side import side_by_side_page
from mitpack.site.submission import list_of_submissions, submission_page, write_downloads
from mitpack.storage.writing import OUTPUT_REMEDY
from mitpack.submit import folders
from mitpack.submit.folders import repository
from mitpack.submit.validation import Checked, Compared, RunDigest, Validated, check_submission, duplicates

T = TypeVar("T")
_BATCH = 25
_MOST_WORKERS = 8
_WRITTEN = ".mitpack-site"
"""The list of the files that the last build wrote. No others are ever replaced or removed."""
_FRAME = Frame(
    [
        Span("mitpack", names.FRONT),
        Span("Compare CPUs", names.SIDE_BY_SIDE),
        Span("Benchmarks", names.BENCHMARKS),
        Span("Submissions", names.SUBMISSIONS),
        Span("History", names.HISTORY),
        Span("Downloads", names.DOWNLOADS),
        Span("Method", names.METHOD),
        Span("Submit", names.SUBMIT),
    ],
    [
        Span(f"Computed from the submitted samples by mitpack {__version__}. All figures as"),
        Span("JSON", "figures.json"),
        Span("and"),
        Span("CSV", names.ALL_FIGURES),
    ],
    style_sheet="style.css",
)


class _Builder(Struct, frozen=True):
    """What every batch needs."""

    repository: Repository | None
    stage: Path
    cache: Cache | None


class _Batch(Struct):
    """What is kept of some submissions once their own pages are written."""

    problems: list[Problem] = []
    digests: list[RunDigest] = []
    contributions: list[Contribution] = []
    cache_keys: list[str] = []


class Built(Struct, frozen=True):
    validated: Validated
    pages: int = 0


def _computed(source: Path, checked: Checked, builder: _Builder) -> tuple[Contribution, Page]:
    assert checked.submission
    compared = Compared(checked.submission, checked.comparisons)
    found = findings(checked.submission, checked.comparisons)
    dated = occasions(checked.submission)
    links = write_downloads(source, compared, builder.stage, builder.repository)
    page = submission_page(compared, found, sorted({each.machine for each in dated}), links)
    return Contribution(checked.digests, found, dated), page


def _build_batch(builder: _Builder, sources: Sequence[Path]) -> _Batch:
    batch = _Batch()
    cache = builder.cache
    pages = []
    new: dict[str, Contribution] = {}
    for source in sources:
        key = cache.key(source) if cache else None
        contribution = cache.restore(key, builder.stage) if cache and key else None
        if contribution is None:
            checked = check_submission(source)
            if checked.problems:
                batch.problems += checked.problems
                batch.digests += checked.digests
                continue
            contribution, page = _computed(source, checked, builder)
            pages.append(page)
            if key:
                new[key] = contribution
        batch.contributions.append(contribution)
        batch.digests += contribution.digests
        if key:
            batch.cache_keys.append(key)
    hugo.render(pages, _FRAME, builder.stage)
    if cache:
        for key, contribution in new.items():
            cache.store(key, contribution, builder.stage)
    return batch


def _build_machines(by_machine: dict[Machine, list[Occasion]], submissions: Submissions, stage: Path) -> None:
    def pages() -> Iterator[Page]:
        for machine, dated in by_machine.items():
            path = stage / machines.sheet_of(machine)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(machines.machine_sheet(machine, dated, submissions), encoding="utf-8")
            yield from machines.machine_pages(machine, dated, submissions)
        yield from machines.history_index(by_machine, submissions)

    hugo.render(pages(), _FRAME, stage)


def _shared_pages(entries: Sequence[Entry], submissions: Submissions, address: Repository | None) -> Iterator[Page]:
    measured = costs.grouped(entries, lambda entry: entry.family)
    every_family = sorted({*family_facts(), *products(), *measured})
    yield from front.front_pages(entries, every_family, submissions)
    for family in every_family:
        yield families.family_page(family, measured.get(family, []), submissions)
    yield side_by_side_page(every_family, measured, submissions)
    for family in measured:
        yield from history.family_history(family, submissions)
    yield from benchmarks.benchmark_pages(entries, submissions)
    yield from pools.pool_pages(entries, submissions)
    yield downloads.downloads_page()
    yield from list_of_submissions(submissions)
    yield Page(names.METHOD, "Method", [Prose("method"), Prose("pooling")])
    yield guide.submit_page(address)


def _build_shared(contributions: Sequence[Contribution], address: Repository | None, stage: Path) -> None:
    """The pages that draw on many submissions."""
    submissions = {each.findings.submission: each.findings for each in contributions}
    results = [result for each in submissions.values() for result in each.results]
    pooled = pool(results, DEFAULT_METHOD)
    shutil.copyfile(pack.SITE / "assets/style.css", stage / _FRAME.style_sheet)
    downloads.write_figures(pooled, submissions, stage)
    by_machine: dict[Machine, list[Occasion]] = {}
    for occasion in sorted(
        (each for contribution in contributions for each in contribution.occasions), key=lambda each: each.started
    ):
        by_machine.setdefault(occasion.machine, []).append(occasion)
    hugo.render(_shared_pages([*pooled, *results], submissions, address), _FRAME, stage)
    _build_machines(by_machine, submissions, stage)


def _in_batches(build: Callable[[Sequence[Path]], T], sources: Sequence[Path]) -> list[T]:
    batches = [sources[start : start + _BATCH] for start in range(0, len(sources), _BATCH)]
    workers = min(len(os.sched_getaffinity(0)), _MOST_WORKERS, len(batches))
    if workers <= 1:
        return list(map(build, batches))
    with ProcessPoolExecutor(workers) as executor:
        return list(executor.map(build, batches))


def _files(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def _put_in_place(stage: Path, output: Path) -> None:
    new = _files(stage)
    present = _files(output)
    ours = present.intersection((read_fact(output / _WRITTEN) or "").splitlines())
    if foreign := sorted((new & present) - ours):
        raise InputError(f"{output / foreign[0]}: this is no file of a mitpack site. Choose another --output folder.")
    (output / _WRITTEN).write_text("\n".join(sorted(new | ours)))
    for name in new:
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(output / name)
    for name in ours - new:
        (output / name).unlink()
    (output / _WRITTEN).write_text("\n".join(sorted(new)))


def build_site(submissions: Path, output: Path, cache_folder: Path | None = None) -> Built:
    """With any problem, the output stays as it was."""
    hugo.find_hugo()
    if output.resolve().is_relative_to(submissions.resolve()):
        raise InputError(f"{output}: it is among the submissions. Choose another --output folder.")
    address = repository()
    cache = None
    if cache_folder:
        if any(cache_folder.resolve().is_relative_to(other.resolve()) for other in (submissions, output)):
            raise InputError(f"{cache_folder}: it is in the submissions or in the site. Choose another --cache.")
        cache = Cache(cache_folder, address)
    problems: list[Problem] = []
    sources = folders.all_submissions(submissions, problems)
    # Millions of trials are made and dropped, with no cycles among them. Looking for cycles less often saves time.
    gc.set_threshold(200_000)
    with writing(output, OUTPUT_REMEDY):
        output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mitpack-", dir=output) as name:
            stage = Path(name)
            batches = _in_batches(partial(_build_batch, _Builder(address, stage, cache)), sources)
            problems += [problem for batch in batches for problem in batch.problems]
            problems += duplicates(each for batch in batches for each in batch.digests)
            if problems:
                return Built(Validated(len(sources), problems))
            contributions = [contribution for batch in batches for contribution in batch.contributions]
            _build_shared(contributions, address, stage)
            pages = sum(1 for _ in stage.rglob("*.html"))
            _put_in_place(stage, output)
    if cache:
        cache.keep_only({key for batch in batches for key in batch.cache_keys})
    return Built(Validated(len(sources), []), pages)
