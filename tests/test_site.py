"""The site, built by real Hugo, served under a sub-path and opened in a real browser."""

import csv
import json
import re
import shutil
import threading
import zipfile
from functools import partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urldefrag, urljoin

import pytest

import labs
from support import CHECKOUT, Cli, words

HOSTILE = "=1+1 <script>alert(1)</script><img src=x> {{< x >}} {{% x %}} {{ .Site }} **b** ../../up"
KINDS = [
    *("", "contrasts/microcode/", "families/haswell/", "families/zen3/", "benchmarks/", "benchmarks/hpc/hpl/"),
    *("studies/", "studies/lab-1/study-1/", "studies/oak-ridge/cug-2018/", "studies/mitpack-developers/ssbd-zen3/"),
    *("history/", "machine", "method/", "submit/"),
]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.base, self.links, self.ids, self.tags = path.as_uri(), set(), set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(tag)
        self.ids.add(attributes.get("id"))
        if tag == "base":
            self.base = urljoin(self.base, attributes["href"])
        elif tag != "link" and (target := attributes.get("href", attributes.get("src"))):
            self.links.add(urljoin(self.base, target))


def assert_whole(public):
    """Every link leads to a file and a place within the site, and every page is linked to."""
    pages = {path.as_uri(): Links(path) for path in public.rglob("*.html")}
    files = {path.as_uri() for path in public.rglob("*.*")}
    links = {urldefrag(link) for page in pages.values() for link in page.links}
    assert {url for url, place in links if url not in files or (place and place not in pages[url].ids)} == set()
    assert set(pages) <= {url for url, _ in links}
    return pages


@pytest.fixture(scope="module")
def public(tmp_path_factory):
    """The real content, and five invented labs with two studies each."""
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(CHECKOUT / "site/submissions", folder / "site/submissions")
    labs.generate(folder / "site/submissions", 10, labs=5, families=["haswell"])
    Cli(folder)("site", "--output", "www/sub/path")
    return folder / "www/sub/path"


@pytest.fixture(scope="module")
def address(public):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=public.parents[1])) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/sub/path/"
        server.shutdown()


@pytest.fixture
def visit(browser, public, address):
    contexts, faults = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(
            address + (str(min(public.glob("history/lab-1/*")).relative_to(public)) if path == "machine" else path)
        )
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def by_benchmark(page):
    return page.get_by_role("table", name="All mitigations, by benchmark")


def test_no_link_is_broken(public):
    assert len(assert_whole(public)) > 60


@pytest.mark.parametrize("scripts", [True, False])
def test_two_clicks_lead_to_a_benchmarks_cost_on_a_cpu(visit, public, scripts):
    figures = json.loads((public / "figures.json").read_text())["pooled"]
    (pooled,) = (each for each in figures if each["benchmark"] == "build/compile")
    page = visit("", java_script_enabled=scripts)
    assert "5 labs" in page.locator("tr", has_text="haswell").locator("[data-name=Builds]").inner_text()
    assert page.locator("form").is_visible() == scripts
    page.get_by_role("link", name="haswell", exact=True).click()
    assert page.url.endswith("/sub/path/families/haswell/index.html")
    page.get_by_role("link", name="build/compile").first.click()
    expected = "haswell Pooled 5 labs {cost_pct:+.1f}% [{low_pct:+.1f}, {high_pct:+.1f}] slower".format(**pooled)
    assert words(page.locator("tr.pooled").inner_text()) == expected


def test_sorting_works_by_keyboard_and_lives_in_the_address(visit):
    def costs():
        cells = by_benchmark(page).locator("[data-name=Cost]")
        return cells.evaluate_all("cells => cells.map(cell => Number(cell.dataset.key))")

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
    assert "+3.7% [+2.2, +5.2] slower" in words(rows.inner_text())
    page.get_by_label("Hide marked").check()
    assert rows.count() == 0


@pytest.mark.parametrize("path", KINDS)
def test_each_kind_of_page_fits_and_is_accessible(visit, path):
    for width, scheme in [(360, "dark"), (1280, "light")]:
        page = visit(path, viewport={"width": width, "height": 800}, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        # Rows repeat each other, and axe takes seconds for each hundred.
        page.evaluate("document.querySelectorAll('tbody tr:nth-child(n+13)').forEach(row => row.remove())")
        page.evaluate((CHECKOUT / ".tools/axe/node_modules/axe-core/axe.min.js").read_text())
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")] == []


def test_a_studys_page_has_every_trial_its_trends_and_its_data(visit, public):
    page = visit("studies/lab-1/study-1/")
    with zipfile.ZipFile(public / "studies/lab-1/study-1/data.zip") as data:
        runs = [json.loads(data.read(name)) for name in data.namelist() if name.endswith("run.json")]
    dots = "".join(page.locator(".dots").evaluate_all("paths => paths.map(path => path.getAttribute('d'))"))
    assert dots.count("M") == sum(not trial["warmup"] for run in runs for trial in run["trials"]) == 750
    titles = [title.partition(":")[0] for title in page.locator("figcaption").all_inner_texts()]
    assert titles == ["hpc/hpl by node count", "hpc/solver by node count", "sizes by size"]


def test_a_machines_history_spans_its_labs_studies(visit):
    page = visit("machine")
    assert re.findall(r"study-\d", page.get_by_role("table", name="Dates").inner_text()) == ["study-1", "study-6"]
    titles = page.locator("figcaption").all_inner_texts()
    assert titles[:3] == [
        "ns, lower is better",
        "Peak memory, MiB",
        "Allocations",
    ]


def test_published_words_and_ranges_get_no_verdict(visit):
    page = visit("families/knightslanding/")
    assert "+2 to +16% 2% to 16% worse as reported" in words(page.locator("tr", has_text="milc").inner_text())
    assert page.locator("tr.slower, tr.pooled, circle").count() == 0


def test_a_new_build_replaces_only_its_own_files(mitpack):
    root = mitpack.folder / "site/submissions"
    study = labs.add(root, "lab/study", labs.study_runs(1))
    mitpack("site")
    (mitpack.folder / "public/CNAME").write_text("mine")
    shutil.rmtree(study)
    mitpack("site")
    assert (mitpack.folder / "public/CNAME").exists()
    assert list(mitpack.folder.glob("public/studies/lab/*/*")) == []
    (mitpack.folder / "index.html").write_text("mine")
    assert "no file of a mitpack site" in mitpack.refusal("site", "--output", ".")


# The values that the schema or a rule holds to a form.
FORMAL = {"kind", "status", "better", "workload_class", "profile", "toggle", "started", "finished", "licence"}


def hostile(value, key=None):
    """Every free text, and every name in a mapping, with HOSTILE before it."""
    if isinstance(value, dict):
        prefix = HOSTILE if key in ("settings", "params", "vulnerabilities", "manifest") else ""
        return {prefix + name: hostile(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [hostile(inner, key) for inner in value]
    return HOSTILE + value if isinstance(value, str) and key not in FORMAL and not value.startswith("node-") else value


def test_every_submitted_field_stays_text(mitpack, browser):
    root = mitpack.folder / "site/submissions"
    labs.add(root, "a/measured", labs.study_runs(1, names=(*labs.FEW, *labs.SIZES), nodes=2))
    shutil.copytree(CHECKOUT / "site/submissions/oak-ridge", root / "b")
    shutil.copytree(CHECKOUT / "site/submissions/atlas/hs06-2018", root / "b/samples")
    for path in root.glob("*/*/*/run.json"):
        path.write_text(json.dumps(hostile(json.loads(path.read_text())) | {"id": path.parent.name}))
    for path in root.glob("*/*/study.toml"):
        texts = "".join(f"{key} = '{HOSTILE}'\n" for key in ("lab", "system", "notes"))
        path.write_text(f"format = 1\nlicence = 'CC0-1.0'\n{texts}")
    mitpack("site", "--output", "out/er/public")
    public = mitpack.folder / "out/er/public"
    assert all(path.is_relative_to(public) for path in mitpack.folder.glob("out/**/*.*"))
    page = browser.new_page()
    for url, parsed in assert_whole(public).items():
        assert (parsed.tags.count("script"), {"img", "b"} & set(parsed.tags)) == (1, set())
        page.goto(url)
        assert HOSTILE in page.inner_text("main") or url.split("/")[-2] in ("method", "submit")
    for path in public.rglob("*.csv"):
        cells = [cell for line in csv.reader(path.read_text().splitlines()) for cell in line]
        assert any(cell.startswith(f"'{HOSTILE}") for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
    assert not re.search(r"(?<!\\)[<*]", mitpack("validate", "--format", "markdown").stdout)
