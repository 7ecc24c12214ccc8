"""Stalls and failed benchmarks show wherever the site has their costs."""

import json

import pytest
from msgspec.structs import replace

import labs
from invented import ON
from mitpack.site.building import build_site
from reading_pages import text_of

KERNEL = ("kernel/null-syscall", "kernel/read")
FREE = dict.fromkeys(labs.COSTS, 0)


def with_protected_trials(runs, benchmark, change):
    """`change` gets each trial's number too. The warm-up is 0."""

    def changed(run):
        others = [trial for trial in run.trials if trial.benchmark != benchmark]
        own = [trial for trial in run.trials if trial.benchmark == benchmark]
        return replace(run, trials=(*others, *(change(trial, number) for number, trial in enumerate(own))))

    return [changed(run) if run.conditions[0].observed == ON else run for run in runs]


def stalled(trial, number):
    factor = 10 if number == 3 else 1
    return replace(trial, samples=tuple(replace(sample, value=sample.value * factor) for sample in trial.samples))


def failed(trial, _):
    return replace(trial, status="failed", samples=())


def failed_once(trial, number):
    return failed(trial, number) if number == 3 else trial


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    root = folder / "submissions"
    for seed in range(3):
        runs = labs.study_runs(seed, names=KERNEL[:1], costs=FREE, boots=5)
        labs.add(root, f"lab-{seed}/stalls", with_protected_trials(runs, KERNEL[0], stalled))
    runs = labs.study_runs(3, family="zen2", names=KERNEL, costs=FREE)
    labs.add(root, "a/broken", with_protected_trials(runs, "kernel/read", failed))
    runs = labs.study_runs(4, family="zen3", names=KERNEL, costs=FREE)
    labs.add(root, "a/flaky", with_protected_trials(runs, "kernel/read", failed_once))
    runs = labs.study_runs(5, family="zen4", names=labs.FEW, costs=FREE)
    labs.add(root, "a/whole-class", with_protected_trials(runs, "hpc/hpl", failed))
    for seed in range(6, 9):
        runs = labs.study_runs(seed, family="icelake", names=KERNEL, costs=FREE)
        labs.add(root, f"lab-{seed}/broken", with_protected_trials(runs, "kernel/read", failed))
    assert build_site(root, folder / "public").validated.problems == []
    return folder / "public"


def figures(public, kind):
    return json.loads((public / "figures.json").read_text())[kind]


def test_one_trial_in_five_that_takes_ten_times_as_long_is_pooled_as_180_percent(public):
    pooled = [each for each in figures(public, "pooled") if each["family"] == "haswell"]
    for each in pooled:
        assert (round(each["cost_pct"], -1), each["verdict"], each["stalling"]) == (180, "slower", True)
    assert len(pooled) == 1
    for page in ("index.html", "families/haswell/index.html", "benchmarks/kernel/null-syscall/index.html"):
        assert "slower stalls" in text_of(public, page)
    assert "] stalls" in text_of(public, "families/haswell/history.html")
    assert "(stalls)" in text_of(public, "studies/lab-0/stalls/index.html")
    assert 'id="stalls"' in (public / "method/index.html").read_text()


@pytest.mark.parametrize(("study", "family"), [("a/broken", "zen2"), ("a/flaky", "zen3")])
def test_failures_on_one_side_mark_the_benchmark_and_its_class(public, study, family):
    marks = {each["benchmark"]: each["marks"] for each in figures(public, "results") if each["study"] == study}
    # The download has no mean of a class in which only one benchmark has a cost.
    of_class = {None: ["failed trials"]} if study == "a/flaky" else {}
    assert marks == of_class | {"kernel/read": ["failed trials"], "kernel/null-syscall": []}
    assert "Kernel microbenchmarks Invented a failed trials" in text_of(public, f"families/{family}/index.html")


def test_a_benchmark_that_always_fails_on_one_side_keeps_its_line(public):
    for page in ("families/zen2/index.html", "benchmarks/kernel/read/index.html", "studies/a/broken/index.html"):
        assert "Failed in every trial in" in text_of(public, page), page
    for page in ("index.html", "families/zen2/history.html", "families/zen4/history.html"):
        assert "failed" in text_of(public, page)
        assert "in words" not in text_of(public, page)


def test_no_figure_for_a_class_hides_a_benchmark_that_failed(public):
    assert 'class="tiles"' in (public / "families/icelake/index.html").read_text()
    assert 'class="tiles"' not in (public / "families/zen2/index.html").read_text()
    for page in ("index.html", "families/icelake/index.html"):
        assert "3 labs, 1 benchmark failed trials in 1 benchmark" in text_of(public, page)
