"""The report, built by real Hugo and opened from disk in a real browser, on a desktop and on a phone."""

import json
import re

import pytest

import browsing
import reported
from browsing import column, names
from invented import save
from mitpack.compare.compare import compare
from mitpack.estimate.impact import impact
from reported import MIX, NASTY, STUDIES, mixed
from support import words


def benchmarks(page):
    return page.get_by_role("table", name="Cost of each benchmark").first


@pytest.mark.parametrize("name", [name for name in STUDIES if name != "whole pack"])
def test_each_kind_of_report_fits_and_is_accessible(visit, device, name):
    page = visit(name, device)
    assert not browsing.overflows(page)
    assert browsing.broken_words(page) == []
    assert browsing.accessibility_faults(page) == []


def test_it_opens_with_the_machine_and_the_answer_also_without_scripts(visit, device):
    page = visit("all", device, scripts=False)
    assert page.title() == f"What CPU mitigations cost on cn0 · {reported.MODEL} · Linux 6.12.48 · 2026-01-02"
    assert page.locator(".answer").bounding_box()["y"] < 250
    assert words(page.inner_text(".machine")).startswith(f"CPU {reported.MODEL} Cores 80 logical CPUs Memory 190 GiB")
    headings = page.locator("h2").all_inner_texts()
    assert headings[:3] == ["Your own jobs", "What this means for your 900 nodes", "Cost by class of work"]
    assert names(page.get_by_role("table", name="Your own jobs")) == [reported.OWN_JOB]
    assert len(names(benchmarks(page))) > 20
    assert page.locator("form:visible").count() == 0


def test_the_node_hours_are_those_of_impact(visit):
    lost = impact(compare(STUDIES["all"]())[0], MIX, 900).node_hours_lost
    tile = visit("all").locator(".tiles li", has_text="Node-hours")
    assert words(tile.inner_text()) == f"Node-hours lost a year {lost.value:,.0f} [{lost.low:,.0f} to {lost.high:,.0f}]"


def test_a_report_of_two_kernels_names_both_and_says_whether_the_update_passes(visit, device):
    page = visit("update", device)
    assert "Linux 6.12.48 and 6.17.2" in page.inner_text("h1")
    assert page.inner_text(".outcome").startswith("The update fails.")
    assert "With kernel 6.17.2, " in page.inner_text(".answer")


def test_a_provisional_report_says_what_to_do_and_each_word_is_one_click_from_its_meaning(visit, device):
    page = visit("provisional", device)
    assert "Measure five boots per side" in page.inner_text(".next")
    for term, said in (("provisional", "rests on an assumption"), ("inconclusive", "neither a cost nor its absence")):
        benchmarks(page).get_by_role("link", name=term).first.click()
        meaning = page.locator("dt:target + dd")
        assert said in meaning.inner_text()
        assert 0 <= meaning.bounding_box()["y"] < 800


def test_with_several_comparisons_each_cost_stands_beside_what_it_protects(visit, device):
    table = visit("each", device).get_by_role("table", name="What each choice costs")
    storage = [float(text.rstrip("%")) for text in column(table, "Storage")]
    assert storage == pytest.approx([6.9, 3.3, 0], abs=0.5)
    exposed = column(table, "What going without it leaves exposed")
    for flaw, sentence in zip(("Meltdown", "Data Sampling", "Downfall"), exposed, strict=True):
        assert flaw in sentence


def test_one_class_can_be_looked_at_alone_and_sorted(visit, device):
    page = visit("all", device)
    page.locator("select[name=class]").first.select_option("High-energy physics")
    assert {name.partition("/")[0] for name in names(benchmarks(page))} == {"hep", "geant4"}
    assert "hpc/hpl" in names(page.get_by_role("table", name="Every trial"))
    page.locator("select[name=class]").first.select_option("")
    benchmarks(page).get_by_role("button", name="Cost").click()
    costs = [float(text.rstrip("%")) for text in column(benchmarks(page), "Cost")]
    assert costs == sorted(costs)
    assert len(costs) > 20


def test_the_keyboards_focus_stays_visible(visit, device):
    page = visit("all", device)
    page.set_viewport_size({"width": page.viewport_size["width"], "height": 400})
    assert browsing.focus_stays_visible(page, benchmarks(page), steps=18)


def test_each_figure_says_how_many_boots_or_pairs_a_side_has(visit, device):
    assert set(column(benchmarks(visit("all", device)), "Per side")) == {"3 boots"}
    page = visit("mixed", device)
    assert column(page.get_by_role("table", name="Cost of each benchmark").last, "Per side") == ["3 pairs"]
    assert "Boots one, which both sides share" in words(page.locator(".side").last.inner_text())
    assert "A pair counts only if both of its trials passed" in words(page.inner_text(".prose"))


def test_the_plot_has_each_interval_on_its_side_of_zero_and_within_the_ticks(visit, device):
    table = benchmarks(visit("mixed", device))
    ticks = {}
    for tick in table.locator("thead text").all():
        box = tick.bounding_box()
        ticks[tick.text_content()] = box["x"] + box["width"] / 2
    bars = [bar.bounding_box() for bar in table.locator(".bar").all()]
    ends = [(bar["x"], bar["x"] + bar["width"]) for bar in bars]
    assert [(low > ticks["0"], high > ticks["0"]) for low, high in ends] == [
        (True, True),
        (False, True),
        (False, False),
    ]
    assert min(ticks.values()) < ends[2][0] < ends[0][1] < ticks["+500%"]


def test_the_page_has_the_conditions_and_what_compare_found(visit):
    section = visit("mixed").locator(".comparison").first
    first_difference = section.locator(".differences tbody tr").first
    assert words(first_difference.inner_text()) == "meltdown Vulnerable Mitigation: PTI"
    assert section.locator("[data-name=Cost]").all_inner_texts() == ["+300%", "+0.0%", "-10.0%", "+1.0%", "+38.1%"]
    verdicts = [words(text) for text in section.locator("[data-name=Verdict]").all_inner_texts()]
    assert verdicts[:3] == ["slower provisional", "inconclusive provisional", "faster provisional"]
    assert "unprotected" in section.locator(".side").first.inner_text()


def test_users_text_stays_text(visit):
    page = visit("mixed")
    assert NASTY in page.inner_text(".comparison h2")
    assert NASTY in benchmarks(page).inner_text()
    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)


def test_the_command_writes_what_compare_prints_and_replaces_only_an_earlier_report(mitpack):
    save(mitpack.folder / "results", *mixed())
    folder = mitpack.folder / "report"
    for _ in range(2):
        assert str(folder / "index.html") in mitpack("report", "results").stdout
    assert sorted(path.name for path in folder.iterdir()) == ["comparisons.json", "index.html"]
    assert json.loads((folder / "comparisons.json").read_text()) == mitpack.json("compare", "results")
    assert "Every trial" in (folder / "index.html").read_text()
    (mitpack.folder / "index.html").write_text("my home page")
    assert "no mitpack report" in mitpack.refusal("report", "results", "--output", ".")
    assert (mitpack.folder / "index.html").read_text() == "my home page"


def test_a_report_has_no_local_path(mitpack):
    table = mitpack.folder / "alice/secret project/times.csv"
    table.parent.mkdir(parents=True)
    table.write_text(
        "benchmark,condition,value,unit\n/home/alice/bin/solver in.dat,a,1,s\n/home/alice/bin/solver in.dat,b,2,s\n"
    )
    for path in (table, table.relative_to(mitpack.folder)):
        mitpack("report", path)
        for written in (mitpack.folder / "report").iterdir():
            content = written.read_text()
            assert not re.search(f"alice|secret|{mitpack.folder.name}", content)
            assert "times.csv" in content
            assert "…/solver in.dat" in content


def test_without_hugo(mitpack):
    results = save(mitpack.folder / "results", *mixed())
    assert "hugo is not on PATH" in mitpack.refusal("report", results, env={"PATH": "/nowhere"})
