"""A new workload class is one row, and its role means the same to every command."""

import re
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

import labs
from invented import save
from mitpack.compare.compare import compare
from mitpack.estimate.calibration import calibrated
from mitpack.records import classes
from mitpack.report import answer
from support import GOOD, SUITE_HEAD, Cli

JOBS = ("hpc/hpl", "hpc/solver", "apps/lammps", "apps/nwchem", "hep/reconstruction", "geant4/full-simulation")
WITH_ANOTHER_TABLE = """
import runpy
from mitpack.records import classes
exec(open("classes.py").read(), vars(classes))
runpy.run_module("mitpack", run_name="__main__")
"""


def with_row(folder, row):
    """mitpack as it would be if this row were the only change to its source."""
    source = Path(classes.__file__).read_text()
    (folder / "classes.py").write_text(source.replace("CLASSES = {\n", f"CLASSES = {{\n    {row},\n"))
    return Cli(folder, [sys.executable, "-c", WITH_ANOTHER_TABLE])


def study_of(name):
    """A study whose benchmarks are all of one class."""
    return [
        replace(run, benchmarks=tuple(replace(each, workload_class=name) for each in run.benchmarks))
        for run in labs.study_runs(1, names=JOBS, costs={"compute": 10, "hep": 20})
    ]


def test_a_new_class_is_one_row(tmp_path):
    save(tmp_path / "runs", *study_of("queues"))
    assert "'queues'" in Cli(tmp_path).refusal("compare", "runs")

    mitpack = with_row(tmp_path, '"queues": ClassFacts("Message queues", "application")')
    suite = mitpack.suite(f"{SUITE_HEAD}\n[benchmarks.a]\nclass = 'queues'\ncommand = ['sh', '-c', '{GOOD}']")
    assert [each["class"] for each in mitpack.json("list", *suite)["benchmarks"]] == ["queues"]

    found = mitpack.json("compare", "runs", "--fail-above", "1", "--fail-above", "queues=50")
    assert found["gate"]["outcome"] == "pass"
    (applications,) = found["comparisons"][0]["applications"]
    assert set(applications["benchmarks"]) == set(JOBS)

    mitpack("report", "runs", "--output", "report")
    assert "Message queues" in (tmp_path / "report/index.html").read_text()


@pytest.mark.parametrize(("name", "stands_for_jobs"), [("compute", True), ("mpi", False), ("kernel", False)])
def test_the_answer_and_the_estimate_agree_on_what_a_microbenchmark_is(name, stands_for_jobs):
    comparisons = compare(study_of(name))
    assert bool(comparisons[0].applications) == stands_for_jobs
    assert bool(calibrated(comparisons, None).calibration) == stands_for_jobs


def test_servers_get_a_figure_of_their_own_and_calibrate_the_estimate():
    names = (*JOBS, "services/postgres-read", "services/nginx")
    comparisons = compare(labs.study_runs(1, names=names, costs={"compute": 0, "hep": 0, "services": 40}))
    assert set(comparisons[0].applications[0].benchmarks) == set(JOBS)
    assert re.search(r"server work takes (39|40|41)[.\d]*% more time", answer.lead(comparisons))
    assert calibrated(comparisons, None).calibration.benchmarks == len(names)
