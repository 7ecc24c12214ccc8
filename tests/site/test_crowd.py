"""A site with many labs, opened from the disk: every study is in its charts, and every lab behind its pooled figure."""

import json
from statistics import geometric_mean

import pytest
from msgspec.structs import replace

import browsing
import labs
from invented import ON
from mitpack.site.building import build_site
from site_pages import assert_whole, first_numbers
from support import words

NAMES = (*labs.FEW, "kernel/read")
RHEL = ("5.14.0-70.13.1.el9_0.x86_64", "5.14.0-362.8.1.el9_3.x86_64", "5.14.0-427.13.1.el9_4.x86_64")


def study(seed, family, cost, kernel, **options):
    runs = labs.study_runs(seed, family=family, names=NAMES, costs=labs.COSTS | {"kernel": cost}, **options)
    return [labs.with_kernel(run, kernel) for run in runs]


def update(seed, family, old, new):
    runs = labs.study_runs(seed, family=family, names=NAMES)
    kernels = [new if run.conditions[0].observed == ON else old for run in runs]
    conditions = [(replace(runs[1].conditions[0], label="new" if kernel == new else "old"),) for kernel in kernels]
    return [
        replace(labs.with_kernel(run, kernel), conditions=condition)
        for run, kernel, condition in zip(runs, kernels, conditions, strict=True)
    ]


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Eight labs on each of six families. On Haswell, the cost rises with each lab, and one more lab has a guest."""
    root = tmp_path_factory.mktemp("crowd") / "submissions"
    for number in range(48):
        family = labs.FAMILIES[number // 8]
        labs.add(root, f"lab-{number}/first", study(number, family, 20 + 5 * (number % 8) + number // 8, "6.1.0"))
    labs.add(root, "lab-0/second", study(50, "haswell", 70, "6.2.0", nodes=2))
    labs.add(root, "guest/first", study(51, "haswell", 10, "6.2.0", virtual=True))
    for seed, (cost, kernel) in enumerate([(20, "6.1.0-10-amd64"), (80, "6.1.0-30-amd64")], 60):
        labs.add(root, f"debian/{cost}", study(seed, "zen3", cost, kernel))
    for seed, kernel in enumerate(RHEL, 70):
        labs.add(root, f"rhel/{seed}", study(seed, "zen4", seed, kernel))
    labs.add(root, "rhel/update", update(80, "zen4", "6.12.9", "6.12.10"))
    assert build_site(root, root.parent / "public").validated.problems == []
    return root.parent / "public"


@pytest.fixture
def open_page(browser, crowd):
    with browsing.tab(browser, "desktop", crowd.as_uri()) as page:

        def opened(path):
            page.goto((crowd / path).as_uri())
            return page

        yield opened


# For each chart: its dots' labels and places, and the rows of the table that follows it.
_CHARTS = """() => [...document.querySelectorAll("figure:has(title)")].map((figure) => {
  let table = figure.parentElement;
  while (!table.matches("table")) table = table.nextElementSibling;
  const dots = [...figure.querySelectorAll("path:has(> title)")].map((dot) => {
    const [x, y] = dot.getAttribute("d").match(/[\\d.]+/g).map(Number);
    return { label: dot.textContent, x, y };
  });
  const rows = [...table.tBodies[0].rows].map((row) => row.cells[0].innerText.split("\\n"));
  return { title: figure.querySelector("figcaption").innerText, dots, rows };
})"""


def test_every_chart_has_each_study_of_its_table_in_the_same_order(open_page, crowd):
    pages = [*crowd.glob("families/*/history.html"), *crowd.glob("history/lab-0/*/index.html")]
    pages += crowd.glob("history/rhel/*/index.html")
    charts = {path: open_page(path).evaluate(_CHARTS) for path in pages}
    for family in labs.FAMILIES:
        titles = [chart["title"] for chart in charts[crowd / f"families/{family}/history.html"]]
        assert titles == ["Compute", "Kernel microbenchmarks"]
    for chart in (chart for of_page in charts.values() for chart in of_page):
        latest_first = sorted(chart["dots"], key=lambda dot: -dot["x"])
        drawn = dict.fromkeys(dot["label"].split(",")[0] for dot in latest_first)
        assert list(drawn) == [f"{lab}: {name}" for _, lab, name, *_ in chart["rows"]]


def test_a_machines_benchmark_charts_have_each_of_its_dates(open_page, crowd):
    page = open_page(min(crowd.glob("history/debian/*/index.html")))
    dates = browsing.names(page.get_by_role("table", name="Dates"))
    charts = page.locator("figure:not(:has(title))")
    assert (len(dates), charts.count() >= len(NAMES)) == (2, True)
    for chart in charts.all():
        assert chart.locator("tspan").all_text_contents() == dates
        assert [path.get_attribute("d").count("M") for path in chart.locator("g path:not(.line)").all()] == [2, 2]


def test_two_kernels_of_one_series_are_two_steps_and_a_rise_is_drawn_as_one(open_page):
    page = open_page("families/zen3/history.html")
    earlier, later = page.evaluate(_CHARTS)[-1]["dots"]
    assert [round(cost, -1) for cost in first_numbers(dot["label"].split(", ")[-1] for dot in (earlier, later))] == [
        20,
        80,
    ]
    assert earlier["x"] < later["x"]
    assert earlier["y"] > later["y"] + 50
    assert {"6.1.0-10", "6.1.0-30"} <= set(page.locator("figure tspan").all_text_contents())


def test_no_line_joins_two_labs_or_two_node_counts(open_page):
    compute = open_page("families/haswell/history.html").locator("figure").first
    lines = compute.locator(".line").evaluate_all("lines => lines.map(line => line.getAttribute('d')).join('')")
    assert (lines.count("M"), lines.count("L")) == (1, 1)
    assert compute.locator(".key li").count() == 2


def test_an_update_goes_from_the_old_kernel_to_the_new(open_page, crowd):
    page = open_page("families/zen4/history.html")
    assert browsing.column(page.get_by_role("table", name="update"), "Kernel and microcode") == ["6.12.9 → 6.12.10"]
    assert ",6.12.9 → 6.12.10," in (crowd / "figures.csv").read_text()
    assert not browsing.overflows(page)


def test_every_pooled_figure_leads_to_all_its_labs_and_studies(open_page, crowd):
    pools = json.loads((crowd / "figures.json").read_text())["pooled"]
    page = open_page("families/haswell/index.html")
    links = page.get_by_role("link", name="Pooled", exact=True).evaluate_all("links => links.map(link => link.href)")
    assert len(links) == 5
    studies = next(set(pool["submissions"]) for pool in pools if pool["family"] == "haswell")
    for link in links:
        page.goto(link)
        table = page.get_by_role("table", name="Pooled labs")
        assert browsing.names(table) == [f"Invented lab-{number}" for number in range(8)]
        linked = table.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
        assert set(linked) == {f"studies/{name}/index.html" for name in studies}
        mean = geometric_mean(1 + cost / 100 for cost in first_numbers(browsing.column(table, "Cost")))
        assert first_numbers([page.inner_text(".lead")]) == [pytest.approx(100 * mean - 100, abs=0.11)]
        assert "Invented guest virtual" in words(page.get_by_role("table", name="Not pooled").inner_text())


def test_the_front_page_leads_to_the_labs_in_one_click(open_page):
    page = open_page("index.html")
    page.locator(".matrix tr", has_text="Intel Broadwell").get_by_role("link", name="8 labs, 2 benchmarks").click()
    assert page.inner_text("h1").startswith("Kernel microbenchmarks on Intel Broadwell")
    assert len(browsing.names(page.get_by_role("table", name="Pooled labs"))) == 8


def test_a_sorted_benchmark_page_has_its_pooled_families_first_and_together(open_page):
    page = open_page("benchmarks/kernel/read/index.html")
    table = page.locator("table").first
    table.get_by_role("button", name="Cost").click()
    assert browsing.column(table, "Lab") == ["Pooled"] * 6
    costs = first_numbers(browsing.column(table, "Cost"))
    assert costs == sorted(costs)
    assert "8 labs 1 more result, not pooled" in words(table.inner_text())
    others = page.get_by_role("table", name="All mitigations, not pooled")
    assert set(browsing.names(others)) == {"AMD Zen 3", "AMD Zen 4"}


def test_from_the_disk_the_site_has_its_style_and_no_broken_link(open_page, crowd):
    assert open_page("families/haswell/index.html").evaluate("getComputedStyle(document.body).maxWidth") != "none"
    assert_whole(crowd)
