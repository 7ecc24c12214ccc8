"""The site's pages, as a reader finds them in a browser."""

import json
import re
import zipfile
from urllib.parse import urldefrag

import pytest

import browsing
from site_pages import assert_whole, by_benchmark
from support import words

KINDS = [
    *("", "contrasts/microcode/", "families/haswell/", "families/zen3/", "benchmarks/", "benchmarks/hpc/hpl/"),
    *("studies/", "studies/lab-1/study-1/", "studies/oak-ridge/cug-2018/", "studies/mitpack-developers/ssbd-zen3/"),
    "studies/atlas/hs06-2018/",
    *("side-by-side/", "families/zen5/", "downloads/", "pool"),
    *("history/", "machine", "method/", "submit/", "families/cascadelake/", "families/haswell/history.html"),
]


def test_no_link_is_broken(public):
    assert len(assert_whole(public)) > 60


def test_the_released_addresses_still_work(public):
    released = [
        *("contrasts/microcode", "contrasts/live-ssbd", "families/haswell", "families/zen3", "benchmarks"),
        *("benchmarks/kernel/read", "studies", "studies/atlas/hs06-2018", "history", "method", "submit"),
    ]
    files = ["figures.json", "figures.csv", "schema/run.json", "schema/study.json"]
    files += [f"studies/mitpack-developers/ssbd-zen3/{name}" for name in ("data.zip", "comparisons.json")]
    assert [name for name in [*released, *files] if not (public / name).exists()] == []
    assert len(list(public.glob("history/mitpack-developers/node-*-zen3/index.html"))) == 1


@pytest.mark.parametrize(
    ("typed", "title", "expected"),
    [
        ("Xeon Gold 6248", "Intel Cascade Lake", "gather_data_sampling=off"),
        ("EPYC 7763", "AMD Zen 3", "+11%"),
        ("Graviton3", "Arm Neoverse V1", "Spectre v2"),
        ("Intel(R) Xeon(R) CPU E5-2680 v3 @ 2.50GHz", "Intel Haswell", "pooled from 5 labs"),
        ("a64fx", "Fujitsu A64FX", "not recorded"),
    ],
)
def test_a_products_name_reaches_its_figures_or_the_command_in_two_actions(visit, device, typed, title, expected):
    page = visit("", device)
    page.get_by_role("searchbox", name="Find your CPU").fill(typed)
    page.keyboard.press("Enter")
    page.wait_for_url("**/families/*/index.html")
    assert page.inner_text("h1").startswith(f"What mitigations cost on {title}")
    assert expected in page.inner_text("main")
    assert "study plan all" in page.inner_text("main")


@pytest.mark.parametrize("scripts", [True, False])
def test_two_clicks_lead_to_a_benchmarks_cost_on_a_cpu(visit, public, scripts):
    figures = json.loads((public / "figures.json").read_text())["pooled"]
    (pooled,) = (each for each in figures if each["benchmark"] == "build/compile")
    page = visit("", scripts=scripts)
    assert "Spectre" in page.inner_text("h1")
    assert "5 labs" in page.locator(".matrix [data-name=Builds]").inner_text()
    assert page.get_by_role("link", name="Arm Neoverse V1").is_visible() != scripts
    page.locator(".matrix").get_by_role("link", name="Intel Haswell").click()
    assert page.url.endswith("/sub/path/families/haswell/index.html")
    page.get_by_role("link", name="build/compile").first.click()
    expected = "Intel Haswell Pooled 5 labs {cost_pct:+.1f}% [{low_pct:+.1f}, {high_pct:+.1f}] slower".format(**pooled)
    assert words(page.locator("tr.pooled").inner_text()) == expected


def test_a_figure_on_the_front_page_leads_to_its_own_class(visit, device, public, address):
    page = visit("", device)
    links = page.locator("a.figure").evaluate_all("""links => links.map(link => [
        link.href, link.closest("tr").dataset.class ?? link.closest("td").dataset.name,
    ])""")
    assert len({name for _, name in links}) == 7
    for href, name in links:
        path, place = urldefrag(href.removeprefix(address))
        line = re.search(rf'<tr id="{re.escape(place)}"[^>]* data-class="(.*?)"', (public / path).read_text())
        assert line[1] == name
    page.locator(".matrix [data-name=Builds] a.figure").click()
    target = page.locator("tr:target")
    assert target.inner_text().startswith("Builds")
    assert 0 <= target.bounding_box()["y"] < 800


def test_a_figure_that_is_not_pooled_has_its_interval(visit, device):
    cell = visit("contrasts/live-ssbd/", device).locator(".matrix td")
    assert re.match(r"\+[\d.]+% \[\+[\d.]+, \+[\d.]+\] slower", words(cell.inner_text()))
    published = visit("", device).locator("table.published")
    assert "+3.7% [+2.2, +5.2] slower provisional boots and nodes not stated" in words(published.inner_text())


def test_a_labs_figure_says_how_many_boots_stand_on_each_side(visit, device):
    line = by_benchmark(visit("families/haswell/", device)).locator("tr", has_text="Invented lab-1").first
    assert "3 boots per side" in line.inner_text()


def test_under_a_path_prefix_every_page_of_the_menu_opens_with_its_style_and_scripts(visit, address):
    page = visit("families/haswell/")
    page.get_by_role("link", name="Pooled", exact=True).first.click()
    menu = page.get_by_role("navigation", name="Site").get_by_role("link")
    for name in menu.all_inner_texts():
        menu.get_by_text(name, exact=True).click()
        page.locator("nav [aria-current]", has_text=name).wait_for()
        page.wait_for_load_state()
        assert page.url.startswith(address)
        assert page.evaluate("getComputedStyle(document.body).maxWidth") != "none"
        assert page.evaluate("typeof plainWords") == "function"
    page = visit("downloads/")
    for name in ("CSV", "JSON"):
        link = page.locator("main").get_by_role("link", name=name).evaluate("link => link.href")
        assert page.request.get(link).ok


def test_a_kernel_that_a_publication_states_is_in_the_history(visit):
    row = visit("families/icelake/history.html").locator("tr", has_text="ice-lake-2021")
    assert row.locator("[data-name='Kernel and microcode']").inner_text().strip() == "5.11"


def test_a_publication_stands_under_its_authors_name_with_its_address(visit):
    page = visit("studies/phoronix/three-years-2021/")
    assert page.locator("main a[href^='https://www.phoronix.com/']").count() == 1
    assert "Michael Larabel" in page.inner_text("h1")
    assert "published elsewhere" in page.inner_text("main")
    assert "CPU of Titan AMD Opteron 6274" in words(visit("studies/oak-ridge/cug-2018/").inner_text("main"))


@pytest.mark.parametrize("path", KINDS)
def test_each_kind_of_page_fits_and_is_accessible(visit, device, path):
    page = visit(path, device)
    assert not browsing.overflows(page)
    assert browsing.accessibility_faults(page) == []
    # On the Submit page, the address of the image is longer than a line of a phone.
    assert browsing.broken_words(page) == [] or path == "submit/"


def test_a_submissions_page_has_every_trial_its_trends_and_its_data(visit, public):
    page = visit("studies/lab-1/study-1/")
    with zipfile.ZipFile(public / "studies/lab-1/study-1/data.zip") as data:
        runs = [json.loads(data.read(name)) for name in data.namelist() if name.endswith("run.json")]
    dots = "".join(page.locator(".dots").evaluate_all("paths => paths.map(path => path.getAttribute('d'))"))
    assert dots.count("M") == sum(not trial["warmup"] for run in runs for trial in run["trials"]) == 750
    titles = [title.partition(":")[0] for title in page.locator("figcaption").all_inner_texts()]
    assert titles == ["hpc/hpl by node count", "hpc/solver by node count", "sizes by size"]


def test_a_machines_history_spans_its_labs_submissions(visit):
    page = visit("machine")
    assert re.findall(r"study-\d", page.get_by_role("table", name="Dates").inner_text()) == ["study-1", "study-6"]
    titles = page.locator("figcaption").all_inner_texts()
    assert {"Compute", "kernel/read: ns, lower is better", "kernel/read: allocations"} <= set(titles)


def test_published_words_and_ranges_get_no_verdict(visit):
    page = visit("families/knightslanding/")
    assert "+2 to +16% 2% to 16% worse" in words(page.locator("tr", has_text="milc").inner_text())
    assert page.locator("tr.slower, tr.pooled, circle").count() == 0


def test_a_family_with_no_measurement_has_an_estimate_and_names_what_is_missing(visit):
    text = words(visit("families/graniterapids/").locator("main").inner_text())
    assert "Builds with 25% of its time in the kernel 0 to +7% estimate" in text
    assert "Nobody has measured these classes on it with all mitigations: Compute, High-energy physics, Builds" in text
    assert "has run. guests vmscape=off" in text


def test_the_keyboards_focus_stays_visible(visit, device):
    page = visit("families/haswell/", device)
    assert browsing.focus_stays_visible(page, by_benchmark(page), steps=50)


@pytest.mark.parametrize(("term", "said"), [("inconclusive", "neither a cost"), ("provisional", "an assumption")])
def test_a_verdicts_meaning_is_one_click_away_and_the_method_covers_pairs(visit, device, term, said):
    page = visit("families/haswell/", device)
    page.get_by_role("link", name=term).first.click()
    meaning = page.locator("dt:target + dd").inner_text()
    assert said in meaning
    assert "the pairs are what is counted" in words(page.inner_text("main"))
