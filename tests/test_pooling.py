"""One weight for each lab, and nothing marked."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy import stats

import labs
from mitpack.analysis.compare import DEFAULT_METHOD
from mitpack.analysis.pooling import pool
from mitpack.records.results import Result


def result(study, cost, **more):
    own = {"family": "zen3", "contrast": "all", "workload_class": "io", "benchmark": "fio/x", "marks": ()}
    return Result(study=study, cost_pct=cost, **own | more)


def pooled(results):
    return [each for each in pool(results, DEFAULT_METHOD) if each.benchmark]


@given(st.lists(st.integers(-50, 300), min_size=3, max_size=12, unique=True), st.integers(1, 9))
def test_the_pool_is_a_t_interval_over_labs_however_much_one_submits(costs, repeats):
    results = [result(f"lab{n}/s", cost) for n, cost in enumerate(costs)]
    (found,) = pooled([*results, *(result(f"lab0/s{n}", costs[0]) for n in range(repeats))])
    bounds = stats.ttest_1samp([math.log1p(cost / 100) for cost in costs], 0).confidence_interval()
    assert (found.low_pct, found.high_pct) == pytest.approx([100 * math.expm1(bound) for bound in bounds])
    assert len(found.labs) == len(costs)


@pytest.mark.parametrize(
    "third",
    [
        {"marks": ("virtual",)},
        {"family": "zen4"},
        {"contrast": "smt"},
        {"revision": 2},
        {"nodes": 2},
        {"profile": "quick"},
    ],
)
def test_only_three_labs_with_like_results_are_pooled(third):
    two = [result("a/s", 5), result("a/t", 6), result("b/s", 7)]
    assert pooled([*two, result("c/s", 6, **third)]) == []
    assert pooled([*two, result("c/s", 6)])[0].verdict == "slower"


def test_marked_studies_are_shown_and_move_no_pooled_figure(mitpack):
    root, wild = mitpack.folder / "site/submissions", dict.fromkeys(labs.COSTS, 900)
    for seed in range(3):
        labs.add(root, f"lab-{seed}/plain", labs.study_runs(seed))
    pack = labs.study_runs(0)[0].pack
    labs.add(root, "a/virtual", labs.study_runs(3, costs=wild, virtual=True))
    labs.add(root, "b/unlisted-image", labs.each(labs.study_runs(4, costs=wild), pack=replace(pack, digest="c" * 64)))
    labs.add(root, "c/outside-the-image", labs.each(labs.study_runs(5, costs=wild), pack=replace(pack, image=False)))
    mitpack("site")
    figures = json.loads((mitpack.folder / "public/figures.json").read_text())
    for each in figures["results"]:
        name = each["study"].partition("/")[2]
        assert each["marks"] == ([] if name == "plain" else [name.replace("-", " ")])
    costs = {each["benchmark"]: (round(each["cost_pct"]), len(each["labs"])) for each in figures["pooled"]}
    assert (costs["kernel/null-syscall"], costs["hpc/hpl"]) == ((60, 3), (0, 3))
