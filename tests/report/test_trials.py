"""From a row of costs to the trials that it was computed from."""

import re

import pytest

import browsing
from browsing import filter_of
from mitpack.compare.compare import compare
from mitpack.render import wording
from reported import STUDIES
from support import words

# For each row of costs: its name, and the name and the values of each line at the place that its link leads to.
FOLLOW_EVERY_LINK = """rows => rows.map(row => {
  const link = row.querySelector("th a");
  link.click();
  const lines = [document.querySelector("tr:target")];
  while (lines.at(-1).nextElementSibling?.hasAttribute("data-under")) lines.push(lines.at(-1).nextElementSibling);
  const box = lines[0].getBoundingClientRect();
  const values = lines.map(line => [line.cells[1].textContent.trim(), line.querySelector("p").textContent]);
  return {
    name: link.textContent,
    target: lines[0].cells[0].textContent.trim(),
    inView: box.height > 0 && box.top >= 0 && box.top < innerHeight,
    values: Object.fromEntries(values),
  };
})"""


def followed(page):
    return page.get_by_role("table", name="Cost of each benchmark").locator("tbody tr").evaluate_all(FOLLOW_EVERY_LINK)


def by_boot(text):
    """The values of each line, such as "cn0, boot 2: 1.5; 1.6 s"."""
    boots = re.findall(r"^(.*): (.*) \S+$", text, re.MULTILINE)
    return {boot: [float(value.replace(",", "")) for value in values.split("; ")] for boot, values in boots}


def test_every_row_of_a_whole_pack_leads_to_its_own_metrics_values(visit):
    runs = STUDIES["whole pack"]()
    (comparison,) = compare(runs)
    found = {each["name"]: each for each in followed(visit("whole pack"))}
    assert len(found) == len(comparison.rows)
    assert sum(not row.headline for row in comparison.rows) > 30
    for row in comparison.rows:
        each = found[wording.row_name(row)]
        assert (each["target"], each["inView"]) == (each["name"], True)
        factor = wording.unit_for(row.baseline_value, row.unit).factor
        for number, run in enumerate(runs, 1):
            trials = [trial for trial in run.trials if trial.benchmark == row.benchmark and not trial.warmup]
            stored = [factor * one.value for trial in trials for one in trial.samples if one.metric == row.metric]
            condition = "unprotected" if run.conditions[0].observed.boot_flags else "full"
            assert by_boot(each["values"][condition])[f"cn0, boot {number}"] == pytest.approx(stored, rel=1e-3)


def test_a_node_a_size_and_a_live_run_each_lead_to_their_own_trials(visit):
    found = [(each["name"], by_boot(each["values"]["off"])) for each in followed(visit("by node"))]
    assert found == [
        ("work, a", {"a, boot 2": [0.99, 0.995, 1, 1.005, 1.01]}),
        ("work, b", {"b, boot 1": [2.97, 2.985, 3, 3.015, 3.03]}),
        ("work, node", {"node, boot 1": [10, 10, 10]}),
        ("work, node", {"node, boot 1": [50, 50, 50]}),
    ]


def test_a_link_works_after_either_table_was_filtered(visit, device):
    page = visit("all", device)
    costs, trials = (page.get_by_role("table", name=name) for name in ("Cost of each benchmark", "Every trial"))
    filter_of(costs).get_by_label("Filter").fill("hpl")
    filter_of(trials).get_by_label("Filter").fill("fio")
    costs.get_by_role("link", name="hpc/hpl").click()
    row = page.locator("tr:target")
    assert row.locator("th").inner_text() == "hpc/hpl"
    assert 0 <= row.bounding_box()["y"] < 800
    assert browsing.names(costs) == ["hpc/hpl"]

    assert row.locator(".dots").get_attribute("d").count("M") == int(row.locator("summary").inner_text()) == 15
    closed = row.locator("summary").bounding_box()
    row.locator("summary").click()
    assert device == "phone" or row.locator("summary").bounding_box() == closed
    assert list(by_boot(row.locator("p").inner_text())) == ["cn0, boot 1", "cn0, boot 4", "cn0, boot 5"]
    assert not browsing.overflows(page)


def test_the_first_pages_own_job_leads_to_its_trials(visit):
    page = visit("all")
    page.get_by_role("table", name="Your own jobs").get_by_role("link").click()
    assert words(page.inner_text("tr:target th")) == "weather-model"


def test_medians_sort_by_their_true_time_and_a_metrics_conditions_stay_together(visit, device):
    trials = visit("mixed", device).get_by_role("table", name="Every trial")
    trials.get_by_role("button", name="Median").click()
    assert browsing.column(trials, "Median")[-4:] == ["9.00 s", "8.10 s", "10.0 s", "10.0 s"]


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (9.98e-08, "s", "99.8 ns"),
        (0.0123, "s", "12.3 ms"),
        (0.5, "s", "0.500 s"),
        (86400, "s", "86,400 s"),
        (2.5e6, "ns/op", "2.50 ms/op"),
        (0.02, "ns", "0.0200 ns"),
        (0.0123, "MiB/s", "0.0123 MiB/s"),
    ],
)
def test_a_time_gets_a_unit_that_needs_few_zeros(value, unit, shown):
    assert wording.amount(value, unit) == shown
