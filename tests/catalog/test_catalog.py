"""Suite files, and choosing and sizing benchmarks."""

import re

import pytest

from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Sizing, plan, select
from mitpack.catalog.templates import fill
from mitpack.errors import InputError
from support import CHECKOUT, GOOD, SUITE_HEAD, Cli, words

ONE = SUITE_HEAD + '[benchmarks.one]\ncommand = ["echo"]\n'
SIZING = Sizing(profile="quick", cores=4, cpus=8)


def jobs(*patterns, overrides=(), sizing=SIZING):
    return {job.name: job for job in plan(select(load_catalog(), patterns), sizing, overrides)}


def test_names_select_suites_benchmarks_and_globs():
    assert list(jobs("hpc")) == list(jobs("HPC/")) == list(jobs("hpc/*", "hpc/hpl")) == ["hpc/hpl", "hpc/solver"]
    assert list(jobs("*/pipe-*")) == ["kernel/pipe-processes", "kernel/pipe-threads"]


@pytest.mark.parametrize(("name", "meant"), [("kernal", "kernel"), ("hpc/hlp", "hpc/hpl"), ("hpl", "hpc/hpl")])
def test_a_mistyped_name_gets_a_suggestion(mitpack, name, meant):
    assert f"Did you mean '{meant}'?" in mitpack.refusal("run", name)


def test_ranks_follow_the_cores_and_sizes_follow_only_the_parameters():
    assert jobs("hpc/hpl")["hpc/hpl"].params == {"ranks": 4, "n_per_rank": 3000, "nb": 192, "n": 6000}
    job = jobs("hpc", overrides=["hpc/*.ranks=1", "hpc/hpl.nb=64"])["hpc/hpl"]
    assert (job.ranks, job.command) == (1, ("mitpack-hpl", "3000", "64"))


def test_switching_smt_off_leaves_every_benchmark_comparable():
    with_smt, without = jobs("*"), jobs("*", sizing=Sizing(profile="quick", cores=4, cpus=4))
    assert [job.params for job in with_smt.values()] == [job.params for job in without.values()]
    assert with_smt["build/compile"].command != without["build/compile"].command


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("nb=1", "write BENCHMARK.PARAM=VALUE"),
        ("hpc/hpl.nbb=1", "Did you mean 'nb'?"),
        ("fio/fsync.mib=1", "not among the chosen"),
        ("hpc/hpl.nb=big", "does not fit"),
        ("hpc/hpl.nb=1.5", "does not fit"),
        ("hpc/hpl.ranks=0", "does not fit"),
    ],
)
def test_a_bad_override(override, message):
    with pytest.raises(InputError, match=re.escape(message)):
        jobs("hpc", overrides=[override])


def test_a_value_is_filled_in_once_and_other_braces_stay():
    assert fill("{a} ${a} {{a}} { a } {b}", {"a": "{b}", "b": True}) == "{b} ${a} {a} { a } true"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + "time_limt = 3", "Did you mean 'time_limit'?"),
        (ONE + "needs.disk = 3", "Did you mean 'disk_mib'?"),
        (ONE + "pin = 'yes'", "Expected `bool`, got `str` in `pin`"),
        (ONE + "oops", "line 9"),
        (ONE + "params.n = { smoke = 1 }", "missing required field `quick`"),
        (ONE + "parser = 'hlp'", "Did you mean 'hpl'?"),
        (ONE + "check.output = '('", "no regular expression"),
        (ONE + "needs.disk_mib = '2 * size'", "size is no parameter"),
        (ONE + "needs.disk_mib = '9 ** 9 ** 9'", "cannot calculate"),
        (ONE + "needs.disk_mib = 'open(1)'", "cannot calculate"),
        (ONE + "x = " + "[" * 50_000, "not valid TOML"),
        (ONE + "a." * 400_000 + "b = 1", "limit of 16 parts"),
        (ONE + "#" * 2**20, "limit of 1 MiB"),
        (ONE + "[programs.x]\nsources = ['gone.c']", "there is no gone.c"),
        (ONE.replace('["echo"]', '["echo", "{sute}"]'), "Did you mean 'suite'?"),
        (ONE.replace('["echo"]', "[]"), "length >= 1"),
        (ONE.replace("check.output", "#"), "no result check"),
        (ONE.replace("(\\S+)", "x"), "exactly one (group)"),
        (ONE.replace("format = 1", "format = 2"), "has 2"),
        (ONE.replace("format = 1", "format = '1'"), "has '1'"),
        (ONE.replace(".one", '."../x"'), "this name is not allowed"),
        ("", "format = 1"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_broken_suite_file_is_named_with_its_fault(mitpack, text, message):
    refusal = mitpack.refusal("run", *mitpack.suite(text))
    assert "lab/suite.toml" in refusal
    assert message in refusal
    assert not (mitpack.folder / "results").exists()


def test_a_suite_file_saved_on_windows_reads_the_same(mitpack):
    arguments = mitpack.suite(ONE)
    clean = mitpack.json("list", *arguments)
    (mitpack.folder / "lab/suite.toml").write_text(ONE, encoding="utf-8-sig", newline="\r\n")
    assert mitpack.json("list", *arguments) == clean
    (mitpack.folder / "lab/suite.toml").write_text(ONE, encoding="utf-16")
    assert "Save the file as UTF-8" in mitpack.refusal("list", *arguments)


def test_suite_folders(mitpack):
    mitpack.suite(ONE)
    for place in (".", "lab", "lab/suite.toml"):
        assert [entry["name"] for entry in mitpack.json("list", "lab", "--suites", place)["benchmarks"]] == ["lab/one"]
    assert "no suite.toml" in mitpack.refusal("list", "--suites", "nowhere")
    (mitpack.folder / "lab").rename(mitpack.folder / "kernel")
    assert "already is a suite 'kernel'" in mitpack.refusal("list", "--suites", "kernel")


def test_list_names_stand_ins_and_missing_programs(mitpack):
    listed = {entry["name"]: entry for entry in mitpack.json("list")["benchmarks"]}
    assert all(entry["stands_for"] for entry in listed.values())
    assert (listed["kernel/read"]["available"], listed["hpc/hpl"]["available"]) == (True, False)
    assert "not on PATH" in listed["hpc/hpl"]["reason"]
    assert "a stand-in for HPCG" in words(mitpack("list", "--verbose").stdout)
    assert list(mitpack.folder.iterdir()) == []


def test_the_documented_suite_runs(mitpack):
    example = re.search(r"```toml\n(.*?)```", (CHECKOUT / "docs/workloads.md").read_text(), re.S)[1]
    (line,) = mitpack.json("run", *mitpack.suite(example), "--profile", "smoke")["benchmarks"]
    assert (line["trials"], line["failed"]) == (1, 0)


@pytest.mark.parametrize(
    ("study", "suites"),
    [
        ("atlas", "build geant4 hep"),
        ("firmware", "hadoop iozone"),
        ("oak-ridge", "apps combustion hpc io lattice mpi plasma upstream"),
        ("Los-Alamos", "build io mpi upstream"),
    ],
)
def test_a_study_selects_its_workloads_and_the_control(study, suites):
    assert {name.split("/")[0] for name in jobs(study).keys() - {"kernel/control"}} == set(suites.split())
    assert "kernel/control" in jobs(study)


@pytest.mark.parametrize("cores", [1, 2, 7, 48, 256])
def test_every_benchmark_fits_in_2_gib_a_core(cores):
    for job in jobs("*", sizing=Sizing(profile="standard", cores=cores, cpus=2 * cores)).values():
        assert job.memory_mib + job.shm_mib <= 2048 * cores, job.name
        assert (job.ranks or 1) <= max(cores, 2), job.name  # A message needs two ends.


@pytest.mark.parametrize(("printed", "status"), [("-76.41", 0), ("-76.3", 1), ("nan", 1), ("", 1)])
def test_a_fact_from_a_pattern_is_held_to_its_tolerance(mitpack, printed, status):
    keys = "fact_patterns.energy = '^E (\\S+)'\ncheck.facts.energy = -76.4\ncheck.tolerance.energy = 1e-3"
    arguments = mitpack.scripts(keys, a=f"echo E 0; echo E {printed}; {GOOD}")
    assert mitpack.json("run", *arguments, "--profile", "smoke", status=status)["benchmarks"][0]["failed"] == status


@pytest.mark.parametrize(
    ("words_given", "chosen"),
    [
        ("core", "build fio hpc kernel python"),
        ("Core, -fio hep", "build hep hpc kernel python"),
        ("-geant4", ""),
        ("../suites/fio", ""),
    ],
)
def test_choosing_an_images_suites(tmp_path, words_given, chosen):
    choose = Cli(tmp_path, [CHECKOUT / "image/choose-suites.sh"])
    assert choose(words_given, status=0 if chosen else 2).stdout.strip() == chosen
