"""Filtering and sorting the site's tables."""

import pytest

import browsing
from browsing import filter_of
from site_pages import by_benchmark, first_numbers
from support import words

# Types words of each table's rows into its filter. Gives those that hid their own row, and how many were tried.
TYPE_WHAT_IS_SHOWN = r"""() => {
  const missed = [];
  let tried = 0;
  for (const form of document.querySelectorAll("main form.filters")) {
    const rows = [...form.nextElementSibling.tBodies[0].rows];
    const rowByWord = new Map(rows.flatMap(row => row.innerText.split(/\s+/).map(word => [word, row])));
    for (const [word, row] of [...rowByWord].slice(0, 150)) {
      form.elements.filter.value = word;
      form.dispatchEvent(new Event("input"));
      if (row.hidden) missed.push(word);
      tried += 1;
    }
  }
  return [missed, tried];
}"""


def found(table, typed):
    filter_of(table).get_by_label("Filter").fill(typed)
    return browsing.names(table)


def published(page):
    return page.locator("table.published")


def test_the_front_page_sorts_by_the_first_number_shown(visit):
    table = published(visit(""))
    table.get_by_role("button", name="Cost").click()
    shown = first_numbers(browsing.column(table, "Cost"))
    assert len(shown) > 10
    assert shown == sorted(shown)


def test_sorting_works_by_keyboard_and_lives_in_the_address(visit):
    def costs():
        return first_numbers(browsing.column(by_benchmark(page), "Cost", "tr.pooled"))

    page = visit("families/haswell/")
    unsorted = costs()
    by_benchmark(page).get_by_role("button", name="Cost").focus()
    page.keyboard.press("Enter")
    assert costs() == sorted(unsorted) != unsorted
    page.keyboard.press("Enter")
    assert page.url.endswith("/families/haswell/?sort=-cost&table=all-mitigations-by-benchmark")
    page.reload()
    assert costs() == sorted(unsorted, reverse=True)
    assert page.locator("[aria-sort]").count() == 1


def test_a_filter_acts_on_its_own_table_counts_its_rows_and_lives_in_the_address(visit, device):
    page = visit("families/haswell/", device)
    table = by_benchmark(page)
    rows, on_the_page = table.locator("tbody tr").count(), page.locator("tbody tr:visible").count()
    shown = found(table, "ATLAS")
    assert 0 < len(shown) < rows
    page.reload()
    assert browsing.names(table) == shown
    assert filter_of(table).locator("output").inner_text().startswith(f"Showing {len(shown)} of {rows} rows")
    assert page.locator("tbody tr:visible").count() == on_the_page - rows + len(shown)

    filter_of(table).get_by_label("Verdict").select_option("slower")
    assert "+3.7% [+2.2, +5.2] slower provisional" in words(table.locator("tbody tr:visible").inner_text())
    filter_of(table).get_by_label("Hide marked").check()
    assert browsing.names(table) == []


def test_an_address_that_names_no_table_holds_for_each(visit):
    page = visit("families/haswell/?class=Builds&sort=-cost&verdict=slower&marked=hide&filter=build")
    assert {name.partition("/")[0] for name in browsing.names(by_benchmark(page))} == {"build"}
    assert set(browsing.names(page.get_by_role("table", name="All mitigations, by class"))) == {"Builds"}


def test_the_contents_keep_the_filters(visit):
    page = visit("families/haswell/")
    flaws, benchmarks = found(page.get_by_role("table", name="Flaws"), "meltdown"), found(by_benchmark(page), "fio")
    page.get_by_role("navigation", name="Contents").get_by_role("link", name="Flaws").click()
    assert page.inner_text(":target").startswith("Flaws")
    assert browsing.names(page.get_by_role("table", name="Flaws")) == flaws == ["Meltdown"]
    assert browsing.names(by_benchmark(page)) == benchmarks


@pytest.mark.parametrize("path", ["", "families/haswell/", "benchmarks/"])
def test_every_class_in_a_menu_narrows_the_table_below_it(visit, path):
    menus = visit(path).locator("main form.filters:has(select[name=class])").all()
    assert menus
    for form in menus:
        rows = form.locator("xpath=following-sibling::table[1]").locator("tbody tr:visible")
        for name in form.locator("[name=class] option").all_inner_texts()[1:]:
            form.get_by_label("Class").select_option(name)
            assert set(rows.evaluate_all("rows => rows.map(row => row.dataset.class)")) == {name}


@pytest.mark.parametrize("path", ["", "families/haswell/", "families/haswell/history.html", "benchmarks/", "studies/"])
def test_every_word_that_a_row_shows_finds_that_row(visit, path):
    missed, tried = visit(path).evaluate(TYPE_WHAT_IS_SHOWN)
    assert (missed, tried > 30) == ([], True)


@pytest.mark.parametrize("typed", ["zen 3", "Zen3", "amd ZEN-3", "EPYC 7543"])
def test_a_number_stays_with_its_word(visit, typed):
    table = published(visit(""))
    assert "AMD Zen 2" in found(table, "zen")
    assert set(found(table, typed)) == {"AMD Zen 3"}


def test_a_year_a_model_and_a_figure_are_found_as_whole_numbers(visit):
    table = published(visit(""))
    found(table, "2018")
    assert set(browsing.column(table, "Year")) == {"2018"}
    assert set(found(table, "haswell 2018")) == {"Intel Haswell"}
    assert set(found(table, "6142")) == {"Intel Skylake"}
    assert found(table, "+33%") != []
    assert found(table, "33") == []


def test_a_kernel_series_does_not_find_a_later_one(visit):
    table = visit("history/").get_by_role("table", name="CPU families")
    assert "Intel Haswell" in found(table, "6.0")
    assert "Intel Comet Lake" in found(table, "5.10")
    assert found(table, "5.1") == []


def test_small_print_is_found(visit):
    table = visit("families/haswell/").get_by_role("table", name="All mitigations, by class")
    assert found(table, "HS06") == ["High-energy physics"]


def test_published_rows_stay_when_a_verdict_is_chosen_and_the_table_says_why(visit, device):
    table = visit("families/haswell/", device).locator("form + table:has(tr.reported)").first
    reported = table.locator("tr.reported:visible").count()
    filter_of(table).get_by_label("Verdict").select_option("no-change")
    assert table.locator("tr.reported:visible").count() == reported > 0
    assert table.locator("tr.slower:visible").count() == 0
    assert "Published figures have no verdict" in filter_of(table).locator("output").inner_text()


def test_medians_sort_as_numbers(visit, device):
    table = visit("studies/mitpack-developers/ssbd-zen3/", device).get_by_role("table", name="Every trial")
    table.get_by_role("button", name="Median").click()
    nanoseconds = {"ns": 1, "us": 1e3, "ms": 1e6}
    medians = [text.replace(",", "").split() for text in browsing.column(table, "Median", "tr:not([data-under])")]
    times = [float(number) * nanoseconds[unit] for number, unit in medians]
    assert times == sorted(times) != sorted(times, key=str)
