"""The first page holds what decides."""

import re

import pytest

import labs
import reported
from browsing import column, names
from invented import OFF, ON, around, boot_run
from mitpack.compare.compare import compare
from mitpack.compare.gate import judge
from mitpack.records.comparison import Limits
from mitpack.records.host import KEXEC
from mitpack.render.document import Table, plain
from mitpack.render.terminal import as_text
from mitpack.report import answer, gate, summary
from mitpack.report.sections import sections
from support import words


def titles_of_choices(runs):
    (table,) = (block for block in summary.choices(compare(runs)) if isinstance(block, Table))
    return [line.cells[0].spans[0].text for line in table.lines]


def test_single_mitigations_are_ranked_and_the_costliest_is_named(visit):
    page = visit("by hand")
    assert names(page.get_by_role("table", name="What each choice costs")) == [
        "All mitigations",
        "Only Meltdown",
        "Only Microarchitectural Data Sampling",
        "Only Downfall",
    ]
    said = words(page.inner_text(".answer"))
    assert re.search(
        r"costliest single mitigation is that of Meltdown: with it, storage work takes [67]\.\d% more", said
    )
    assert "may cost as much" not in said
    assert "all but mds" in column(page.get_by_role("table", name="Cost of each benchmark"), "Cost of")


@pytest.mark.parametrize(
    ("shares", "said"),
    [((0.4, 0.39), "may cost as much"), ((0, 0), "No single mitigation stands out")],
)
def test_noise_does_not_choose_the_costliest_mitigation(shares, said):
    switches = {"pti=off": (["meltdown"], shares[0]), "mds=off": (["mds"], shares[1])}
    assert said in answer.lead(compare(reported.switched_one_at_a_time(switches)))


def test_without_a_protected_side_a_label_is_not_taken_for_its_mitigation_or_for_the_default():
    runs = [
        run for run in reported.by_hand(["pti=off", "mds=off", "mitigations=off"]) if run.conditions[0].label != "on"
    ]
    assert titles_of_choices(runs) == ["All that is still on in 'no mds'", "All that is still on in 'no pti'"]
    assert "default" not in plain(answer.whole(compare(runs)).spans)


def test_two_comparisons_with_one_contrast_have_two_titles():
    runs = [boot_run(label, around(1), observed=seen) for label, seen in (("off", OFF), ("a", ON), ("b", ON))]
    assert titles_of_choices(runs) == ["All mitigations: 'a' against 'off'", "All mitigations: 'b' against 'off'"]


def test_an_odd_node_is_named_in_place_of_the_advice_to_measure_more(visit):
    page = visit("odd node")
    said = words(page.inner_text(".first-page"))
    assert re.search(r"cn3 is unlike its peers: fio/\S+ costs \+(8[89]|90)\.\d%, against their \+(9|10)\.\d%", said)
    assert "Examine cn3" in said
    assert "inconclusive" in said
    assert "should settle" not in page.inner_text("main")


def test_a_gate_that_an_odd_node_leaves_undecided_names_it():
    line = gate.verdict_line(judge(compare(reported.with_an_odd_node()), Limits(45, {"kernel": 100})))
    assert line.startswith("Gate: undecided.")
    assert "Examine cn3" in line
    assert "should settle" not in line


def test_a_nodes_largest_loss_is_named_beside_its_odd_setting():
    runs = []
    for node in range(6):
        settings = {"governor": "powersave" if node == 3 else "performance"}
        slowed = {"a": around(1.3), "b": around(1.9)} if node == 3 else {"a": around(1.1), "b": around(1.1)}
        for observed, values in ((OFF, {"a": around(1), "b": around(1)}), (ON, slowed)):
            runs.append(boot_run(None, values, observed=observed, nodes=[f"cn{node}"], settings=settings))
    cost, setting = (warning for warning in compare(runs)[0].warnings if "unlike" in warning)
    assert "b costs +90.0%, against their +10.0%, and it stands out in 1 more" in cost
    assert "governor is powersave" in setting


def test_a_slower_class_is_not_hidden_in_a_mean_without_change():
    compute = [name for name in labs.WHOLE_PACK if name.startswith(("hpc/", "apps/", "hep/"))]
    runs = reported.study(names=[*compute, "build/compile", "build/link"], costs=reported.FREE | {"build": 6.9})
    comparisons = compare(runs)
    assert re.search(
        r"Builds takes [67]\.\d% more time, application work as a whole changes by less", answer.lead(comparisons)
    )
    tiles = next(block.tiles for block in answer.opening(comparisons) if hasattr(block, "tiles"))
    assert [(tile.label, tile.style) for tile in tiles[:2]] == [("Applications", "no-change"), ("Builds", "slower")]


def test_a_choice_whose_mean_hides_a_slower_class_names_it(visit):
    table = visit("each").get_by_role("table", name="What each choice costs")
    assert re.search(
        r"no change but Builds \+3\.\d%", words(table.locator("[data-name=Applications]").first.inner_text())
    )


def test_each_plot_has_the_limit_that_the_gate_holds_its_figure_to(visit, device):
    page = visit("update", device)
    for label, failing, lenient in (
        ("Cost by class", "Storage", "Kernel"),
        ("Cost of each benchmark", "fio/seq-write-buffered", "kernel/read"),
    ):
        rows = [page.get_by_role("table", name=label).locator("tr", has_text=name) for name in (failing, lenient)]
        assert [row.get_by_role("img").get_attribute("aria-label").split("limit ")[1] for row in rows] == ["3%", "50%"]
        limit, wide_limit = (row.locator(".limit").bounding_box()["x"] for row in rows)
        assert limit < rows[0].locator("circle").bounding_box()["x"] < wide_limit
    assert "dotted line is the gate's limit" in page.inner_text(".first-page")
    assert visit("all", device).locator(".limit").count() == 0


def busy_after_kexec():
    settings = {KEXEC: "yes"}
    return [
        boot_run(None, around(1), observed=OFF, settings=settings),
        boot_run(None, around(1.02), observed=ON, settings=settings, other_load=3.0),
    ]


@pytest.mark.parametrize(
    "runs",
    [reported.mixed, reported.with_an_odd_node, busy_after_kexec, lambda: reported.update({}, boots=1)],
    ids=["mixed", "odd node", "busy", "update"],
)
def test_a_public_page_keeps_the_doubts_and_gives_no_advice(runs):
    comparisons = compare(runs())
    own, public = (
        words(as_text([*answer.opening(comparisons, public=public), *sections(comparisons, public=public)]))
        for public in (False, True)
    )
    advice = re.compile(r"What to do|Measur(e|ing) (\d|again|more|five|these)|should (settle|take)|Examine|Reboot|ABBA")
    assert advice.search(own)
    assert advice.search(public) is None
    assert [caution for caution in comparisons[0].cautions if words(caution.finding) not in public] == []
