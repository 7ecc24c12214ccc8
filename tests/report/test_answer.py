"""The sentences that a report opens with, and the parts of a page that need no browser."""

import csv
import io
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import labs
import reported
from invented import OFF, ON, around, boot_run, live_run
from mitpack.compare import gate
from mitpack.compare.compare import compare
from mitpack.estimate.impact import impacts, read_centre
from mitpack.records.comparison import Limits, Method, with_steps
from mitpack.render import plot
from mitpack.render.document import Paragraph, Table, plain
from mitpack.report import answer, headline, machine, summary
from mitpack.report.gate import of_page
from mitpack.report.local_paths import Shortener
from mitpack.report.spreadsheet import as_csv
from mitpack.report.summary import node_hours
from support import DATA
from views import as_markdown


def opening(runs, fail_above=None, **options):
    """The text of each paragraph."""
    comparisons = compare(runs, **options)
    blocks = answer.opening(comparisons, of_page(comparisons, fail_above and Limits(fail_above)))
    texts = {}
    for block in blocks:
        if isinstance(block, Paragraph):
            name = next((name for name in ("answer", "next", "outcome") if name in block.style), "key")
            texts[name] = plain(block.spans)
    return texts


def sentences(runs, **options):
    return re.split(r"(?<=\.) (?=[A-Z])", opening(runs, **options)["answer"])


def test_three_sentences_give_the_costs_what_was_switched_and_how_sure_they_are():
    runs = reported.study()
    (comparison,) = compare(runs)
    applications = [
        row for row in comparison.rows if row.headline and row.workload_class in ("compute", "hep", "build")
    ]
    expected = 100 * (math.prod(1 + row.cost_pct / 100 for row in applications) ** (1 / len(applications)) - 1)
    costs, switched, certainty = sentences(runs)
    assert switched.startswith("On cn0, all CPU mitigations against Spectre")
    assert f"application work takes {expected:.1f}% more time, storage work takes 11.9% more time" in costs
    assert "the worst case outside microbenchmarks is fio/" in costs
    assert certainty.startswith("This rests on 3 boots per side; the 95% interval is +2.4 to +3.2% for application")
    assert "next" not in opening(runs)


def test_microbenchmarks_do_not_move_the_answer():
    dearer = labs.COSTS | {"kernel": 400, "mpi": 90}
    assert sentences(reported.study(costs=dearer))[0] == sentences(reported.study())[0]


def test_what_was_not_measured_is_not_called_free():
    costs, _, _ = sentences(reported.study(names=["kernel/read", "kernel/page-fault"]))
    assert "only microbenchmarks were found slower" in costs
    assert costs.endswith("application work and storage work were not measured.")


def test_an_inconclusive_cost_is_neither_slower_nor_no_change():
    runs = [boot_run(label, around(value)) for label, value in zip("abbaab", (1, 1.2, 0.9, 1.1, 0.9, 1.1), strict=True)]
    said = opening(runs)
    assert "the benchmark (work) is inconclusive at +6.3%" in said["answer"]
    assert "mitigations were not observed" in said["answer"]
    assert "needs more measuring" in said["next"]


def test_the_answer_follows_a_baseline_that_the_user_chose():
    costs, _, _ = sentences(reported.study(), baseline="full")
    assert costs.startswith("In 'unprotected', against 'full', application work takes 2.7% less time")


@pytest.mark.parametrize("baseline", [None, "protected", "off", "pti=off"])
def test_with_four_conditions_no_other_pair_passes_for_the_default_mitigations(baseline):
    switches = {flag: reported.EACH[flag] for flag in ("pti=off", "mds=off")}
    runs = reported.switched_one_at_a_time(switches | {"mitigations=off": (reported.LINES, 1)})
    label = "mitigations=off" if baseline == "off" else baseline
    runs = [replace(run, plan=replace(run.plan, study=None)) for run in runs]
    comparisons = compare(runs, label)
    leading = headline.leading(comparisons)
    assert leading.baseline == (label or "mitigations=off")
    assert "site-default" not in {comparison.contrast for comparison in with_steps(comparisons)}
    (switched,) = (sentence for sentence in sentences(runs, baseline=label) if sentence.startswith("On cn0"))
    assert "default" not in switched
    if baseline != "pti=off":
        assert {leading.baseline, leading.candidate} == {"protected", "mitigations=off"}
        assert "all CPU mitigations" in switched


def test_against_a_protected_baseline_the_costliest_is_what_gains_most():
    comparisons = compare(reported.switched_one_at_a_time(reported.EACH), baseline="protected")
    assert headline.leading(comparisons).candidate == "pti=off"


@pytest.mark.parametrize("boots", [1, 5])
@pytest.mark.parametrize(("clock", "leads"), [(1.1, True), (1.01, False)])
def test_a_control_that_clearly_moved_leads_the_answer_and_no_mitigation_is_blamed(boots, clock, leads):
    runs = [
        boot_run(None, {"control": around(speed + boot / 1000), "work": around(speed + boot / 1000)}, observed=observed)
        for boot in range(boots)
        for observed, speed in ((OFF, 1), (ON, clock))
    ]
    said = opening(runs)["answer"]
    assert said.startswith("The control loop moved by +10.0% from 'unprotected' to 'full'") == leads
    assert ("With all CPU mitigations on" in said) != leads
    assert ("mitigations cost" in answer.title(compare(runs))) != leads
    assert as_markdown(compare(runs)).split("\n\n")[1].startswith("The control loop moved by +10.0%") == leads


def test_a_provisional_answer_gives_its_own_reason():
    few = opening(reported.study(boots=1))
    assert "rests on 1 boot per side, and is provisional because that is too few" in few["answer"]
    runs = [
        boot_run(None, around(1 + boot / 1000 + busy), observed=ON if busy else OFF, other_load=3.0 * busy)
        for boot, busy in enumerate((0, 1, 1, 0, 0, 1))
    ]
    loaded = opening(runs)
    assert "3 boots per side, and is provisional because other processes kept one side busier" in loaded["answer"]
    assert "nothing else runs" in loaded["next"]
    assert "five boots" not in loaded["next"]


def test_grave_cautions_are_in_the_answer():
    runs = [
        boot_run(None, around(1), observed=OFF, settings={"BIOS": "1"}),
        boot_run(None, around(2), observed=ON, settings={"BIOS": "2"}),
    ]
    assert "the costs include what else differed (BIOS)" in opening(runs)["answer"]
    assert "virtual machine" in opening(reported.study(names=labs.FEW, virtual=True))["answer"]


def test_a_live_run_is_not_taken_for_all_mitigations():
    _, switched, certainty = sentences([live_run([(1, 2), (1, 2.1), (1, 2.05)])])
    assert "one opt-in mitigation" in switched
    assert "3 pairs of trials" in certainty
    assert "set at boot were not measured" in certainty


def test_a_fleet_counts_its_nodes_and_not_all_their_boots():
    runs = [run for node in range(4) for run in reported.study(node, names=labs.FEW, boots=2, first=node)]
    _, switched, certainty = sentences(runs)
    assert switched.startswith("On 4 nodes (cn[0-3]),")
    assert certainty.startswith("This rests on 4 nodes per side")
    assert machine.boots(compare(runs)[0].sides[0]) == "2 a node on this side, 8 in all"


@pytest.mark.parametrize(
    ("costs", "boots", "limit", "finding"),
    [
        ({"io": 5}, 3, None, "The update fails."),
        ({"io": 5}, 3, 3, "The update fails."),
        ({"io": 5}, 3, 8, "The update passes."),
        ({"kernel": 20}, 3, 8, "The update fails."),
        ({}, 1, 8, "The update passes provisionally."),
        ({}, 1, 1, "The update is undecided."),
    ],
)
def test_an_update_passes_or_fails_as_the_gate_does(costs, boots, limit, finding):
    runs = reported.update(costs, boots=boots)
    assert opening(runs, limit)["outcome"].startswith(finding)
    assert gate.judge(compare(runs), Limits(limit or 2)).outcome in finding


def test_with_several_groups_the_answer_names_the_costliest():
    runs = []
    for node, (family, cost) in enumerate([("zen3", 4), ("icelake", 12)]):
        runs += labs.study_runs(node, family=family, names=labs.TWENTY[-3:], costs={"io": cost}, first=node)
    costs, _, _ = sentences(runs, by="family")
    assert re.search(r"storage work at its costliest \(icelake\) takes 1[12]\.\d% more time", costs)


def test_node_hours_from_accounting_are_called_an_estimate():
    runs = reported.study()
    centre = read_centre(None, DATA / "sacct-parsable.txt", ["900"])
    heading, _, limits = node_hours(impacts(runs, centre, None, Method()))
    assert heading.text == "An estimate for your 900 nodes"
    assert "Your jobs were not measured" in plain(limits.spans)


def test_a_vectors_study_says_whom_each_choice_exposes():
    runs = reported.switched_one_at_a_time(reported.VECTORS)
    (table,) = (block for block in summary.choices(compare(runs)) if isinstance(block, Table))
    rows = [[cell.spans[0].text for cell in line.cells] for line in table.lines]
    assert [float(row[2].rstrip("%")) for row in rows] == pytest.approx([10.7, 6.9], abs=0.5)
    assert "kernel" in rows[1][-1]
    assert len(rows[0][-1]) > len(rows[1][-1])
    assert "costliest of 2 comparisons" in sentences(runs)[1]


def test_against_a_protected_baseline_the_exposed_side_is_named():
    comparisons = compare(reported.switched_one_at_a_time(reported.EACH), baseline="protected")
    (table,) = (block for block in summary.choices(comparisons) if isinstance(block, Table))
    exposures = {plain(line.cells[0].spans): plain(line.cells[-1].spans) for line in table.lines}
    assert re.fullmatch("In 'pti=off': .*Meltdown.*", exposures["'pti=off' against 'protected'"])


def test_each_line_of_a_download_says_when_where_and_who():
    sheet = as_csv(compare(reported.update({})), lab="A lab")
    found = {(line["date"], line["cpu"], line["kernel"], line["lab"]) for line in csv.DictReader(io.StringIO(sheet))}
    assert found == {("2026-01-03", reported.MODEL, "6.12.48, 6.17.2", "A lab")}


@given(st.lists(st.floats(-100, 1e300), max_size=4), st.floats(0.01, 1000))
def test_an_axis_has_a_tick_at_zero_and_beyond_every_cost(costs, margin):
    axis = plot.axis_for(costs, margin)
    ticks = plot.scale(axis, margin).ticks
    assert "0" in [tick.label for tick in ticks]
    assert all(0 < ticks[0].x <= axis.x(cost) <= ticks[-1].x < 100 for cost in costs)


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("tool: /opt/a/bin/ior -> /home/bob/ior", "tool: …/ior -> …/ior (2)"),
        ("solver --input=/data/bob/in.dat '~/runs/x' ../up/y", "solver --input=…/in.dat '…/x' …/y"),
        ("kernel/read in MiB/s; Enhanced / Automatic IBRS; https://example.org/a/b", None),
    ],
)
def test_paths_are_shortened_and_stay_distinct(text, short):
    (comparison,) = compare([boot_run("a", around(1)), boot_run("b", around(2))])
    assert Shortener().within([replace(comparison, warnings=(text,))])[0].warnings == (short or text,)
