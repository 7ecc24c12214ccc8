"""Filtering and sorting the site's tables."""

import re

import pytest

import browsing
from site_pages import by_benchmark, first_numbers
from support import words


def test_the_front_page_sorts_by_the_first_number_shown(visit):
    table = visit("").locator("table.published")
    table.get_by_role("button", name="Cost").click()
    shown = first_numbers(browsing.column(table, "Cost"))
    assert len(shown) > 10
    assert shown == sorted(shown)


def test_sorting_a_family_orders_its_benchmarks_and_ranks_no_labs(visit):
    table = by_benchmark(visit("families/haswell/"))
    labs_before = table.locator("tr", has_text="hpc/solver").locator("[data-name=Lab]").all_inner_texts()
    table.get_by_role("button", name="Cost").click()
    pooled = first_numbers(browsing.column(table, "Cost", "tr.pooled"))
    assert pooled == sorted(pooled)
    after = table.locator("tr", has_text="hpc/solver").locator("[data-name=Lab]").all_inner_texts()
    assert after[:11] == labs_before[:11]


def test_sorting_works_by_keyboard_and_lives_in_the_address(visit):
    def costs():
        return first_numbers(browsing.column(by_benchmark(page), "Cost", "tr.pooled"))

    page = visit("families/haswell/")
    unsorted = costs()
    by_benchmark(page).get_by_role("button", name="Cost").focus()
    page.keyboard.press("Enter")
    assert costs() == sorted(unsorted) != unsorted
    page.keyboard.press("Enter")
    assert page.url.endswith("/families/haswell/?sort=-cost")
    page.reload()
    assert costs() == sorted(unsorted, reverse=True)


def test_filters_live_in_the_address(visit):
    page = visit("families/haswell/")
    rows = by_benchmark(page).locator("tbody tr:visible")
    page.get_by_label("Filter").fill("ATLAS")
    assert rows.count() == 2
    page.get_by_label("Verdict").select_option("slower")
    assert page.url.endswith("?filter=ATLAS&verdict=slower")
    page.reload()
    assert "+3.7% [+2.2, +5.2] slower provisional" in words(rows.inner_text())
    page.get_by_label("Hide marked").check()
    assert rows.count() == 0


def test_published_rows_stay_when_a_verdict_is_chosen_and_the_page_says_why(visit, device):
    page = visit("families/haswell/", device)
    published = page.locator("tr.reported:visible").count()
    page.get_by_label("Verdict").select_option("no-change")
    assert page.locator("tr.reported:visible").count() == published > 0
    assert page.locator("tr.slower:visible").count() == 0
    assert "Published figures have no verdict" in page.inner_text(".filters output")


def test_a_number_in_the_filter_finds_names_and_not_figures(visit, device):
    page = visit("", device)
    table = page.locator("table.published")
    assert "+33%" in table.inner_text()
    page.get_by_label("Filter").fill("33")
    assert browsing.names(table) == []
    page.get_by_label("Filter").fill("6142")
    assert browsing.names(table) == ["Intel Skylake"]


@pytest.mark.parametrize("path", ["", "families/haswell/"])
def test_another_contrast_opens_with_the_same_view(visit, device, path):
    page = visit(path, device)
    page.get_by_label("Filter").fill("a")
    page.get_by_role("button", name="Cost").first.click()
    page.locator(".choices").get_by_role("link", name="Microcode").click()
    page.wait_for_url(re.compile("microcode"))
    page.locator("[aria-sort=ascending]", has_text="Cost").first.wait_for()
    assert page.get_by_label("Filter").input_value() == "a"


def test_medians_sort_as_numbers(visit, device):
    table = visit("studies/mitpack-developers/ssbd-zen3/", device).get_by_role("table", name="Every trial")
    table.get_by_role("button", name="Median").click()
    medians = [float(text.split()[0].replace(",", "")) for text in browsing.column(table, "Median")]
    assert medians == sorted(medians) != sorted(medians, key=str)
