"""What the release bb56c0a stored still opens whole, and the commands still work on it.

That release's own command line wrote the files in data/bb56c0a, in /srv/lab on a virtual machine that was called node1.
Never write them again with later code.

    suites/lab     Written for this test, with every key. The release ran it.
    boot           run lab/work --profile smoke --trials 2, with --label before and then --label after
    live           live lab/work --toggle none --pairs 2
    command        run --trials 2 --name solver --prepare true --pattern ... -- echo rate 42
    cut-short      run lab/slow --trials 9, killed with SIGKILL
    import         import data/hpl.txt --label off
    study-command  study plan all --name solver --keep-env SOLVER_MODE -- sh -c ..., then study run
    study-update   study plan update lab/work --through-firmware ..., then study next
    study-fleet    study plan all lab/work and batch --study --nodelist 'cn[1-2]', then study next and run as each node
    submissions    submit, of the invented runs of labs.study_runs
"""

import json
import shutil
import tomllib

import msgspec
import pytest

from mitpack.catalog.loading import load_suite
from mitpack.records.encoding import to_json
from mitpack.run.own_command import shell_for
from mitpack.storage.reading import read_events, read_run
from mitpack.storage.studies import read_boots, read_plan, read_study
from mitpack.submit.validation import check_submission
from support import DATA, lost, words

RELEASED = DATA / "bb56c0a"
SUBMISSION = RELEASED / "submissions/invented-lab/first"
RUNS = sorted(path.parent for path in RELEASED.glob("*/*/run.json"))
JOURNALS = sorted(RELEASED.glob("*/*/journal"))


def assert_whole(stored, record):
    assert list(lost(stored, json.loads(to_json(record)))) == []


def stored_in(path):
    return json.loads(path.read_text())


@pytest.fixture
def copied(tmp_path):
    """Some commands write into a study's folder."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def test_the_files_are_all_there_and_a_loss_would_be_noticed():
    assert (len(RUNS), len(JOURNALS)) == (7, 7)
    assert list(lost({"a": None, "b": [1, 2], "c": 3}, {"b": [1, 0], "c": 3, "d": 4})) == ["$.a", "$.b[1]"]


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.parent.name)
def test_a_run_opens_whole(folder):
    assert_whole(stored_in(folder / "run.json"), read_run(folder))


@pytest.mark.parametrize("journal", JOURNALS, ids=lambda journal: journal.parents[1].name)
def test_a_journal_opens_whole(journal):
    lines = [line for path in sorted(journal.iterdir()) for line in path.read_text().splitlines()]
    assert_whole(list(map(json.loads, lines)), read_events(journal))


def test_a_run_that_was_cut_short_keeps_its_trials():
    (folder,) = (RELEASED / "cut-short").iterdir()
    run = read_run(folder)
    assert not (folder / "run.json").exists()
    assert run.finished is None
    assert [trial.samples[0].value for trial in run.trials] == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "runs", "hosts"),
    [("study-command", 1, ["node1"]), ("study-update", 0, ["node1"]), ("study-fleet", 1, ["cn1", "cn2"])],
)
def test_a_study_opens_whole(name, runs, hosts):
    folder = RELEASED / name
    study, its_runs = read_study(folder)
    assert_whole(stored_in(folder / "study.json"), study)
    assert len(its_runs) == runs
    boots = read_boots(folder)
    assert_whole([stored_in(path) for path in sorted(folder.glob("boots/*"))], boots)
    assert [boot.host for boot in boots] == hosts
    assert study.through_firmware == (name == "study-update")


def test_a_studys_command_gets_the_variables_that_were_recorded():
    folder = RELEASED / "study-command"
    command = read_plan(folder).work.command
    assert command.argv == ("sh", "-c", 'echo "$SOLVER_MODE"')
    path = folder / command.environment_file
    surroundings = shell_for(msgspec.structs.replace(command, environment_file=str(path))).surroundings
    assert surroundings.folder == "/srv/lab"
    assert surroundings.variables.items() >= stored_in(path).items()


def test_a_submission_opens_whole_and_is_still_valid():
    checked = check_submission(SUBMISSION)
    assert checked.problems == []
    assert_whole(tomllib.loads((SUBMISSION / "study.toml").read_text()), checked.submission.description)
    assert_whole([stored_in(path) for path in sorted(SUBMISSION.glob("*/run.json"))], checked.submission.runs)


def test_a_suite_opens_whole():
    folder = RELEASED / "suites/lab"
    stored = tomllib.loads((folder / "suite.toml").read_text())
    entries = list(load_suite("lab", folder))
    assert_whole(stored["programs"], entries[0].suite.programs)
    benchmarks = {f"lab/{name}": stored["defaults"] | keys for name, keys in stored["benchmarks"].items()}
    assert_whole(benchmarks, {entry.name: entry.spec for entry in entries})


def test_the_suite_still_runs(mitpack, copied):
    found = mitpack.json("run", "lab/work", "--suites", "suites", "--profile", "smoke")
    assert [(line["name"], line["median"]) for line in found["benchmarks"]] == [("lab/work", 4)]


def test_runs_are_compared_and_reported(mitpack, copied, tmp_path):
    boots, live = mitpack.json("compare", "boot", "live")["comparisons"]
    assert (boots["baseline"], boots["candidate"], live["contrast"]) == ("before", "after", "live:none")
    assert [(row["benchmark"], row["baseline_value"], row["cost_pct"]) for row in boots["rows"]] == [
        ("lab/work", pytest.approx(4), 0)
    ]
    mitpack("report", "boot", "live")
    assert "lab/work" in (tmp_path / "report/index.html").read_text()


def test_an_old_import_is_compared_with_a_new_one(mitpack, copied, tmp_path):
    (tmp_path / "on.txt").write_text((DATA / "hpl.txt").read_text().replace("e+0", "1e+0"))
    mitpack("import", "on.txt", "--label", "on", "--output", "import")
    (comparison,) = mitpack.json("compare", "import", "--baseline", "off")["comparisons"]
    assert comparison["rows"][0]["cost_pct"] == pytest.approx(0, abs=0.1)


def test_a_run_that_was_cut_short_is_compared_with_a_new_one(mitpack, copied):
    mitpack("run", "lab/slow", "--suites", "suites", "--profile", "smoke", "--label", "new")
    (comparison,) = mitpack.json("compare", "cut-short", "results")["comparisons"]
    assert [(row["benchmark"], row["cost_pct"]) for row in comparison["rows"]] == [("lab/slow", 0)]


def test_a_run_of_an_own_command_is_compared_with_a_new_one(mitpack, copied):
    figure = ["--pattern", r"rate (\S+)", "--unit", "ops/s", "--better", "higher"]
    mitpack("run", "--trials=2", "--label=new", "--name=solver", "--prepare=true", *figure, "--", "echo", "rate", "42")
    (comparison,) = mitpack.json("compare", "command", "results")["comparisons"]
    assert [(row["benchmark"], row["cost_pct"]) for row in comparison["rows"] if row["headline"]] == [("solver", 0)]


@pytest.mark.parametrize(
    ("name", "condition"), [("study-command", "unprotected"), ("study-update", "old"), ("study-fleet", "unprotected")]
)
def test_a_study_is_followed_and_extended(mitpack, copied, tmp_path, name, condition):
    assert condition in words(mitpack("study", "status", name).stdout)
    mitpack("study", "extend", name, "--boots", 2)
    assert read_plan(tmp_path / name) == msgspec.structs.replace(read_plan(RELEASED / name), boots=2)


def test_a_submission_is_compared(mitpack):
    (comparison,) = mitpack.json("compare", SUBMISSION)["comparisons"]
    assert (comparison["contrast"], comparison["rows"][0]["cost_pct"]) == ("all", pytest.approx(60, abs=2))
