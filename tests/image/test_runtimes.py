"""The image under Apptainer, Docker and Podman."""

import html
import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

import labs
from invented import save
from mitpack import __version__
from support import CHECKOUT, GOOD, Cli, words, write_tree

CORE = {"build", "fio", "hpc", "kernel", "python"}
BUNDLED = {path.parent.name for path in CHECKOUT.glob("suites/*/suite.toml")} - {"upstream"}


def assert_all_that_can_run_passed(summary, suites=CORE):
    assert {line["name"].split("/")[0] for line in summary["benchmarks"]} == suites
    assert all(line["trials"] and not line["failed"] for line in summary["benchmarks"])
    reasons = [skip["reason"] for skip in summary["skipped"] if not skip["benchmark"].startswith("upstream/")]
    assert all(re.match("the CPU lacks|io_uring is not allowed", reason) for reason in reasons)


def assert_owned(folder, user):
    assert {(path.stat().st_uid, path.stat().st_gid) for path in folder.rglob("*")} == {(user.pw_uid, user.pw_gid)}


@pytest.fixture
def ordinary(user, users_folder, monkeypatch):
    """mitpack in an image, as an ordinary user with no network."""
    monkeypatch.setenv("HOME", str(users_folder))
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
    program = ["apptainer", "--silent", "run", "--unsquash", "--net", "--network", "none"]
    return lambda image: Cli(users_folder, [*program, image], **identity)


def test_every_benchmark_passes_for_an_ordinary_user_with_no_network(ordinary, image, user, users_folder):
    mitpack = ordinary(image)
    assert_all_that_can_run_passed(mitpack.json("all", "--profile", "smoke"), BUNDLED)
    assert_owned(users_folder, user)
    assert [path.name for path in (users_folder / "results").iterdir()] == [mitpack.stored()["id"]]
    settings = mitpack.stored()["hosts"][0]["settings"]
    assert (settings["container runtime"], settings["image mount"]) == ("apptainer", "unpacked folder")


def test_runs_of_two_users_compare_and_report(ordinary, slim, slim_image, users_folder):
    work = ["kernel", "hpc/hpl", "fio/seq-*", "--profile", "quick", "--trials", 2]
    slim("run", *work, "--label", "first", "--scratch", "/var/tmp")
    ordinary(slim_image)("run", *work, "--label", "second")
    both = ["results", users_folder / "results"]
    (comparison,) = slim.json("compare", *both)["comparisons"]
    assert len(comparison["rows"]) > 25
    assert all(row["provisional"] and row["low_pct"] < row["cost_pct"] < row["high_pct"] for row in comparison["rows"])
    assert any(warning.startswith("Nothing differed") for warning in comparison["warnings"])
    slim("report", *both)
    assert "hpc/hpl" in (slim.folder / "report/index.html").read_text()


def test_the_image_submits_and_builds_the_site_with_its_own_hugo(slim):
    shutil.copytree(CHECKOUT / "site/submissions", slim.folder / "site/submissions")
    slim("live", "kernel/read", "--toggle", "none", "--pairs", 5)
    about = ["--lab", "A", "--study", "b", "--key-file", "key"]
    assert "don't differ in any mitigation" in slim.refusal("submit", "results", *about)
    slim("submit", save(slim.folder / "boots", *labs.study_runs(1, nodes=2)), *about)
    slim("site")
    assert "+3.7%" in html.unescape((slim.folder / "public/families/haswell/index.html").read_text())


def test_a_release_has_checksums_and_the_digest(slim, slim_image):
    release, (_, version, _, digest) = (
        Cli(slim.folder, [CHECKOUT / "image/release.sh"]),
        slim("--version").stdout.split(),
    )
    assert f"must be v{version}" in release.refusal("v0.0.0", "dist", slim_image)
    release(f"v{version}", "dist", slim_image)
    assert f"{digest} v{version}" in (slim.folder / "dist/notes.md").read_text()
    Cli(slim.folder / "dist", ["sha256sum"])("--check", "SHA256SUMS")


def test_the_slim_image_says_what_it_lacks(slim):
    assert {entry["name"].split("/")[0] for entry in slim.json("list")["benchmarks"]} == CORE
    assert "not in this image" in slim.refusal("run", "hep")
    assert "geant4/full-simulation" in {skip["benchmark"] for skip in slim.json("run", "atlas", "--dry-run")["skipped"]}


def test_the_images_are_small_enough_and_gzipped(image, slim_image, tmp_path):
    assert Path(slim_image).stat().st_size < 260e6
    assert Path(image).stat().st_size < 750e6
    start = re.search(r"(\d+)-\d+ *\|FS", Cli(tmp_path, ["apptainer"])("sif", "list", image).stdout)[1]
    assert "Compression gzip" in Cli(tmp_path, ["unsquashfs"])("-stat", "-offset", start, image).stdout


@pytest.fixture(params=["docker", "podman"])
def container(request, users_folder):
    command = os.environ.get(f"MITPACK_{request.param.upper()}")
    if not command:
        pytest.skip(f"{request.param} is tested only by `make test` as root")

    def with_options(*options):
        run = ["run", "--rm", "--read-only", "--network", "none", "--volume", f"{users_folder}:/work", *options]
        # Podman's default limits are higher than a root without CAP_SYS_RESOURCE can set.
        limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"] if request.param == "podman" else []
        return Cli(users_folder, [*shlex.split(command), *run, *limits, "mitpack-test"])

    with_options.name = request.param
    return with_options


def test_a_smoke_run_leaves_results_that_the_caller_owns(container, user, users_folder):
    mitpack = container()
    assert_all_that_can_run_passed(mitpack.json("all", "--profile", "smoke"))
    run = mitpack.stored()
    assert run["hosts"][0]["settings"]["container runtime"] == container.name
    assert run["hosts"][0]["name"] == "unnamed-container-host"
    assert run["conditions"][0]["observed"]["process"]["seccomp"] == "filter"

    named = container("--uts", "host", "--user", f"{user.pw_uid}:{user.pw_gid}")
    assert "seccomp=unconfined" in named("run", "hpc/solver", "--profile", "smoke", "--label", "named").stderr
    mitpack("report", "results")
    assert os.uname().nodename in (users_folder / "report/index.html").read_text()
    assert_owned(users_folder, user)


def test_the_wrapper_runs_a_command_on_the_host(container, users_folder):
    runtime = shlex.join(container().program)
    (users_folder / "wrapper").write_text(container("--env", f"MITPACK_COMMAND={runtime}")("wrapper").stdout)
    command = ["sh", "-c", "uname -n >node"]
    Cli(users_folder, ["bash", "wrapper"])("run", "--trials", 1, "--", *command)
    assert (users_folder / "node").read_text() == f"{os.uname().nodename}\n"


def test_a_small_dev_shm_gets_the_flag_that_fixes_it(container):
    assert "--shm-size=" in container("--shm-size", "1m").refusal("run", "hpc", "--profile", "smoke")


def test_a_full_output_folder(container):
    mitpack = container("--tmpfs", "/small:size=64k")
    assert "/small: the disk is full" in mitpack.refusal("run", "kernel/read", "--output", "/small")


def test_both_recipes_give_the_same_pack(container, slim):
    assert container()("--version").stdout == slim("--version").stdout


def test_both_recipes_pin_the_same_base():
    digests = [re.findall(r"sha256:\w+", (CHECKOUT / name).read_text()) for name in ("Containerfile", "apptainer.def")]
    assert digests[0] == digests[1] != []


def test_the_image_says_what_it_is(packed, inside, image):
    pack = json.loads(inside("cat", "/opt/mitpack/pack.json").stdout)
    assert packed("--version").stdout.split() == ["mitpack", __version__, "(image)", pack["digest"]]
    assert pack["manifest"].keys() >= {"debian/fio", "debian/libc6", "python/scipy", "source/hpcc", "source/dash"}
    assert inside("cat", "/opt/mitpack/NOTICE").stdout == (CHECKOUT / "NOTICE").read_text()
    apptainer = Cli(packed.folder, ["apptainer"])
    assert pack["digest"] in apptainer("inspect", image).stdout
    assert "apptainer run mitpack.sif all" in words(apptainer("inspect", "--helpfile", image).stdout)
    assert inside("sh", "-c", "ls -A /mnt /opt").stdout.split() == ["/mnt:", "/opt:", "mitpack"]


def test_the_hosts_variables_and_home_do_not_get_in(image, flags, tmp_path):
    poison = "raise SystemExit('the host got in')"
    home = write_tree(
        tmp_path / "home",
        {
            "path/msgspec.py": poison,
            "path/libm.so.6": "no library",
            "path/sh": "#!/bin/false",
            ".local/lib/python3.13/site-packages/usercustomize.py": poison,
            ".openmpi/mca-params.conf": "coll = nonsense",
        },
    )
    (home / "path/sh").chmod(0o755)
    (tmp_path / "mitpack.py").write_text(poison)
    passed_on = {"PYTHONPATH": f"{home}/path", "PYTHONHOME": str(home), "OMP_NUM_THREADS": "9", "OMPI_MCA_coll": "no"}
    forced = {"APPTAINERENV_LD_LIBRARY_PATH": f"{home}/path", "APPTAINERENV_PREPEND_PATH": f"{home}/path"}
    hostile = Cli(tmp_path, ["apptainer", "--silent", "run", *flags, "--home", home, "--pwd", tmp_path, image])
    lab = hostile.scripts(env=f'[ "$OMP_NUM_THREADS$LD_LIBRARY_PATH$PYTHONPATH" = 1 ] || exit; {GOOD}')
    summary = hostile.json("run", "hpc/hpl", *lab, "--profile", "smoke", env=passed_on | forced)
    assert [line["trials"] for line in summary["benchmarks"]] == [1, 1]
