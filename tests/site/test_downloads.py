"""The site's downloads: easy to find, explained, and with each result once."""

import csv
import json
import shutil
import zipfile
from collections import Counter

import pytest

import labs
from mitpack.report.report import FIGURES
from reading_pages import text_of

PROVENANCE = ("date", "cpu", "kernel", "lab")


def lines_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def sheets(public):
    """By their sections of the Downloads page."""
    return {
        "figures": public / "figures.csv",
        "submission": public / "studies/lab-0/study-0/comparisons.csv",
        "machine": min(public.glob("history/*/*/*.csv")),
    }


def test_every_line_has_its_date_cpu_kernel_and_lab(public, sheets):
    figures = json.loads((public / "figures.json").read_text())
    assert all(line[name] for line in figures["pooled"] for name in PROVENANCE)
    for lines in [*map(lines_of, sheets.values()), figures["results"]]:
        assert all(line[name] for line in lines for name in PROVENANCE)
        first = next(line for line in lines if line["lab"] == "Invented lab-0")
        assert [first[name] for name in PROVENANCE[:3]] == ["2026-01-01", "A haswell CPU", "6.0.0"]
    own = json.loads(sheets["submission"].with_name(FIGURES).read_text())
    side = own["comparisons"][0]["sides"][0]
    found = [side["dates"], side["models"], side["kernels"], own["lab"]]
    assert found == [["2026-01-01"], ["A haswell CPU"], ["6.0.0"], "Invented lab-0"]


def test_every_column_is_explained(visit, sheets):
    page = visit("downloads/")
    for section, path in sheets.items():
        explained = page.locator(f"#{section} ~ dl.facts").first.locator("dt").all_inner_texts()
        assert explained == list(lines_of(path)[0])


def test_no_result_is_there_twice(public, sheets):
    def repeated(lines):
        counts = Counter((line["cost_pct"], line["low_pct"]) for line in lines if line["low_pct"])
        return [figure for figure, count in counts.items() if count > 1]

    figures = json.loads((public / "figures.json").read_text())
    assert len(lines_of(sheets["figures"])) == len(figures["results"]) + len(figures["pooled"])
    assert repeated(lines_of(sheets["figures"])) == []
    means = [line for line in lines_of(sheets["submission"]) if line["kind"].endswith("mean")]
    assert len(means) > 6
    assert repeated(means) == []


@pytest.mark.parametrize(
    ("path", "link"),
    [("", "Downloads"), ("downloads/", "CSV"), ("studies/lab-1/study-1/", "Costs (CSV)"), ("machine", "(CSV)")],
)
def test_a_download_is_on_the_first_screen(visit, path, link):
    assert visit(path).get_by_role("link", name=link).first.bounding_box()["y"] < 700


def test_a_submission_with_too_many_trials_says_how_to_see_them(mitpack):
    labs.add(mitpack.folder / "site/submissions", "lab/whole", labs.study_runs(1, names=labs.WHOLE_PACK))
    mitpack("site")
    public = mitpack.folder / "public"
    text = text_of(public, "studies/lab/whole/index.html")
    assert text.endswith("apptainer run mitpack.sif report whole")
    with zipfile.ZipFile(public / "studies/lab/whole/data.zip") as archive:
        archive.extractall(mitpack.folder)
    shutil.rmtree(public)
    mitpack("report", "whole")
    assert "Every trial" in text_of(mitpack.folder, "report/index.html")
