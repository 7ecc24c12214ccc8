"""A report on paper, printed with JavaScript on."""

import pytest

import browsing
from browsing import filter_of, printed

HEADINGS = {
    "Cost of each benchmark": "Benchmark Baseline Candidate Cost 95% interval Per side Verdict",
    "Geometric means": "Geometric mean of Cost 95% interval Per side Verdict",
    "Every trial": "Benchmark Condition Trials Lowest Median Highest",
}
# Each row gets a word that tells which table it is of.
TAG_ROWS = "(rows, tag) => rows.forEach(row => row.cells[0].append(tag))"


def test_every_sheet_of_a_whole_pack_has_the_headings_of_its_tables(visit):
    page = visit("whole pack")
    for number, label in enumerate(HEADINGS):
        table = page.get_by_role("table", name=label)
        assert table.get_by_role("button").count() > 3
        table.locator("tbody tr").evaluate_all(TAG_ROWS, f" ROW{number}")
    sheets = printed(page)
    counts = []
    for number, headings in enumerate(HEADINGS.values()):
        own = [sheet for sheet in sheets if f"ROW{number}" in sheet]
        assert [sheet[:80] for sheet in own if headings not in sheet] == []
        counts.append(len(own))
    assert counts[0] > 2
    assert counts[2] > 2


@pytest.mark.parametrize(
    ("name", "paper"),
    [("all", "Letter"), ("provisional", "A4"), ("each", "A4"), ("by hand", "A4"), ("odd node", "A4"), ("update", "A4")],
)
def test_the_first_printed_page_stands_alone(visit, name, paper):
    page = visit(name)
    first, second = printed(page, format=paper, page_ranges="1-2")
    wanted = [page.inner_text("h1").splitlines()[0], "190 GiB", "A cost is percent more time", "Kernel microbenchmarks"]
    wanted += [*page.locator(".first-page h2").all_inner_texts(), *page.locator(".tiles strong").all_inner_texts()]
    assert [part for part in wanted if part not in first] == []
    assert second.startswith(page.locator(".first-page ~ h2, .comparison h2").first.inner_text())


@pytest.mark.parametrize("scripts", [True, False])
def test_a_closed_section_is_printed_whole(visit, scripts):
    page = visit("all", scripts=scripts)
    assert page.locator("details[open]").count() == 0
    assert "vulnerability lines gather_data_sampling Vulnerable" in " ".join(printed(page))


def test_a_filter_is_named_on_paper_and_only_the_opened_trials_are_printed(visit):
    page = visit("all")
    table = page.get_by_role("table", name="Cost of each benchmark")
    rows = len(browsing.names(table))
    filter_of(table).get_by_label("Filter").fill("hpc/")
    filter_of(table).get_by_label("Verdict").select_option("no change")
    page.locator(".strips summary").first.click()
    paper = " ".join(printed(page))
    assert f'Showing 2 of {rows} rows, with the words "hpc/" and the verdict "no change".' in paper
    assert paper.count("cn0, boot") == 3


def test_both_sides_values_stay_on_paper_and_on_a_phone(visit):
    page = visit("each", "phone")
    table = page.get_by_role("table", name="Cost of each benchmark")
    assert [browsing.column(table, side)[0] for side in ("Baseline", "Candidate")] == ["124 ns", "160 ns"]
    assert table.locator("[data-name=Baseline]").first.is_visible()
    assert "124 ns 160 ns" in " ".join(printed(page, page_ranges="2-3"))
    for width in (1000, 1220):
        page.set_viewport_size({"width": width, "height": 800})
        assert not browsing.overflows(page)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 800})  # What the margins leave of A4.
    assert not browsing.overflows(page)
    assert browsing.broken_words(page) == []


def test_a_page_that_is_mailed_alone_has_no_dead_link(visit):
    page = visit("whole pack")
    links = set(page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))"))
    places = page.locator("[id]").evaluate_all("elements => elements.map(element => `#${element.id}`)")
    assert len(links) > 100
    assert links - set(places) == set()
    assert len(places) == len(set(places))
