"""Cost over time, and pages that stay small however much is submitted."""

from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

import labs
from mitpack.compare.compare import DEFAULT_METHOD
from mitpack.compare.pooling import pool
from mitpack.records.contrast import Contrast
from mitpack.render.document import Charts, Table, plain
from mitpack.site import benchmarks, families, history, machines, names, pools
from mitpack.site.occasions import occasions
from mitpack.site.results import findings
from mitpack.site.submission import list_of_submissions
from mitpack.submit.validation import comparisons_of


def found_in(submission):
    return findings(submission, comparisons_of(submission))


def blocks(page, kind):
    return [block for block in page.blocks if isinstance(block, kind)]


def texts(table):
    return [[plain(cell.spans) for cell in line.cells] for line in table.lines]


def later(run, **time):
    return replace(run, started=run.started + timedelta(**time))


def test_runs_that_cross_midnight_are_one_occasion():
    runs = [later(run, hours=21) for run in labs.study_runs(1)]
    assert len({run.started.date() for run in runs}) == 2
    assert len(occasions(labs.public("lab/s", runs))) == 1


def test_a_study_is_one_occasion_however_long_it_takes():
    runs = [later(run, days=day) for day, run in enumerate(labs.study_runs(1))]
    assert len(occasions(labs.public("lab/s", labs.each(runs, plan=replace(runs[0].plan, study="one"))))) == 1


def test_nightly_runs_are_charted_with_their_changes_marked():
    # The invented labs get a new kernel every 30 days.
    pack = labs.study_runs(0)[0].pack
    nights = [run for seed in (28, 29, 30, 31) for run in labs.each(labs.study_runs(seed, boots=1), pack=pack)]
    submission = labs.public("lab/nightly", nights)
    dated = occasions(submission)
    (page,) = machines.machine_pages(dated[0].machine, dated, {submission.name: found_in(submission)})
    assert [line[:2] + line[3:4] for line in texts(blocks(page, Table)[0])] == [
        ["2026-01-29", "6.0.0", ""],
        ["2026-01-30", "6.0.0", ""],
        ["2026-01-31", "6.1.0", "kernel"],
        ["2026-02-01", "6.1.0", ""],
    ]
    chart = blocks(page, Charts)[-1].charts[0]
    assert chart.title == "kernel/null-syscall: ns, lower is better"
    assert chart.rules.count("V") == 1


def test_a_familys_history_has_cost_by_kernel_and_microcode():
    submitted = [
        labs.public(f"lab/s{seed}", labs.study_runs(seed, costs=labs.COSTS | {"kernel": cost}))
        for seed, cost in [(300, 20), (270, 60)]
    ]
    (page,) = history.family_history("haswell", {each.name: found_in(each) for each in submitted})
    (table,) = blocks(page, Table)
    assert [column.name for column in table.columns][:2] == ["Date and lab", "Kernel and microcode"]
    lines = texts(table)
    costs = [(line[1], round(float(line[-1].rstrip("%")), -1)) for line in lines]
    assert costs == [("6.10.0", 20), ("6.9.0", 60)]
    assert [kernel for _, (_, kernel) in blocks(page, Charts)[0].charts[-1].x_ticks] == ["6.9.0", "6.10.0"]


def test_a_machines_times_are_charted_in_a_sensible_unit():
    def in_seconds(run):
        trials = [replace(each, samples=(replace(each.samples[0], value=9.98e-8),)) for each in run.trials]
        metric = replace(run.benchmarks[0].metrics[0], unit="s")
        return replace(run, trials=tuple(trials), benchmarks=(replace(run.benchmarks[0], metrics=(metric,)),))

    runs = [in_seconds(run) for seed in (1, 2) for run in labs.study_runs(seed, names=labs.FEW[:1])]
    submission = labs.public("lab/s", runs)
    dated = occasions(submission)
    (page,) = machines.machine_pages(dated[0].machine, dated, {submission.name: found_in(submission)})
    chart = blocks(page, Charts)[-1].charts[0]
    assert (chart.title, chart.y_ticks[-1][1]) == ("kernel/null-syscall: ns, lower is better", "100")


def test_the_invented_control_loop_does_not_move_with_the_mitigations():
    (comparison,) = comparisons_of(labs.public("lab/s", labs.study_runs(1, names=("kernel/control", "kernel/read"))))
    assert {row.benchmark: row.verdict for row in comparison.rows} == {
        "kernel/control": "no-change",
        "kernel/read": "slower",
    }


@pytest.fixture(scope="module")
def crowd():
    """One whole-pack submission, as if 100 labs had each made it twelve times, under twelve contrasts."""
    one = found_in(labs.public("lab/s", labs.study_runs(1, names=labs.WHOLE_PACK)))
    submissions = {}
    for number in range(1200):
        name, contrast = f"lab-{number % 100}/s{number}", f"only:flaw{number // 100}"
        results = [
            replace(each, submission=name, contrast=Contrast.parse(contrast), cost_pct=number % 7)
            for each in one.results
        ]
        backgrounds = [replace(each, contrast=Contrast.parse(contrast)) for each in one.backgrounds]
        submissions[name] = replace(
            one, submission=name, results=results[: 200 if number % 100 < 3 else 9], backgrounds=backgrounds
        )
    results = [result for each in submissions.values() for result in each.results]
    return [*pool(results, DEFAULT_METHOD), *results], submissions


def test_no_page_grows_with_the_number_of_submissions(crowd):
    entries, submissions = crowd
    first = [entry for entry in entries if entry.benchmark == entries[0].benchmark]
    listing = list(list_of_submissions(submissions))
    histories = list(history.family_history("haswell", submissions))
    pages = [
        families.family_page("haswell", entries, submissions),
        *histories,
        *pools.pool_pages(first, submissions),
        *benchmarks.benchmark_pages(first, submissions),
        *listing,
    ]
    assert max(len(msgspec.json.encode(page)) for page in pages) < 330_000
    for paged in (listing, histories):
        assert sum(len(table.lines) for page in paged for table in blocks(page, Table)) == 1200


def test_a_shortened_page_keeps_every_class_that_the_front_page_links_to(crowd):
    entries, submissions = crowd
    page = families.family_page("haswell", entries, submissions)
    anchors = {line.id for table in blocks(page, Table) for line in table.lines}
    assert anchors >= {names.class_anchor(entry.contrast, entry.workload_class) for entry in entries}
