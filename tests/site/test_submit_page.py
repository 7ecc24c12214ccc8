"""The Submit page's commands, typed as the page gives them, on a node that has no Apptainer yet.

mitpack, git and the pull request's check are real. Stand-ins take the place of root, the package managers, the network,
the image, the host's /proc and /sys, and the reboots.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import CHECKOUT, Cli, words, write_tree

REPOSITORY = "https://example.org/owner/mitpack"
FORK = "ADDRESS-OF-YOUR-FORK"
PYTHON = shlex.quote(sys.executable)
REBOOTING = shlex.quote(str(Path(__file__).parent / "stand_ins/rebooting_stand_in.py"))
STAND_INS = {
    "bin/sudo": f"""
        case $1 in
            dnf | apt) case " $* " in *" install "*"apptainer "*) cp "$NODE/packages/apptainer" "$NODE/bin" ;; esac ;;
            add-apt-repository) ;;
            tee) cat >"$NODE$2" ;;
            sh)
                echo "$3" >>"$NODE/root/commands"
                PATH=$PATH_IN_THE_IMAGE {PYTHON} {REBOOTING} "$NODE$2" "$3"
                ;;
            *) echo "There is no stand-in for sudo $1." >&2 && exit 1 ;;
        esac""",
    "bin/curl": f"""
        for address; do :; done
        [ "$address" = {REPOSITORY}/releases/latest/download/mitpack.sif ]
        echo "an image" >mitpack.sif""",
    "bin/make": """
        grep -q "^$1:" Makefile
        echo "an image" >mitpack.sif""",
    "packages/apptainer": f"""
        [ "$1" = run ]
        APPTAINER_CONTAINER=$(readlink -e "$2")
        export APPTAINER_CONTAINER PATH="$PATH_IN_THE_IMAGE"
        shift 2
        [ "$1 $2" != "study plan" ] || set -- "$@" --root "$NODE/host"
        exec {PYTHON} -m mitpack "$@"
        """,
}
# A protected host, whatever the machine that runs the test is.
HOST = {
    "host/proc/cpuinfo": "processor: 0\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 63\nstepping: 2\n",
    "host/proc/cmdline": "quiet",
    "host/sys/devices/system/cpu/vulnerabilities/meltdown": "Mitigation: PTI",
}
HOSTS_PROGRAMS = ("git", "cp", "cat", "grep", "readlink", "sh")


class Node:
    def __init__(self, folder):
        self.folder = folder
        write_tree(folder, {name: f"#!/bin/sh -e{text}\n" for name, text in STAND_INS.items()})
        for name in STAND_INS:
            (folder / name).chmod(0o755)
        for name in HOSTS_PROGRAMS:
            (folder / "bin" / name).symlink_to(shutil.which(name))
        write_tree(folder, HOST)
        (folder / "root").mkdir()
        identity = {f"GIT_{who}_{what}": "a@b" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        places = {"NODE": folder, "HOME": folder, "PATH": folder / "bin", "PYTHONPATH": CHECKOUT / "tests"}
        self.variables = os.environ | identity | places | {"PATH_IN_THE_IMAGE": os.environ["PATH"]}

    def type(self, lines, where, **variables):
        """In one shell, as `cd` must last."""
        shell = [shutil.which("bash"), "-e", "-o", "pipefail", "-c", "\n".join(lines)]
        done = subprocess.run(
            shell, cwd=self.folder / where, env=self.variables | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def node(tmp_path):
    node = Node(tmp_path / "node")
    fork = node.folder / FORK
    shutil.copytree(CHECKOUT / "site/submissions/oak-ridge", fork / "site/submissions/oak-ridge")
    shutil.copy(CHECKOUT / "Makefile", fork)
    shutil.copy(CHECKOUT / ".gitignore", fork)
    node.type(["git init -b main", "git add .", "git commit -m first"], FORK)
    return node


@pytest.fixture
def submit_page(browser, tmp_path):
    page = browser.new_page()

    def built_for(repository):
        (tmp_path / "none").mkdir()
        Cli(tmp_path)("site", "--submissions", "none", env={"MITPACK_REPOSITORY": repository})
        page.goto((tmp_path / "public/submit/index.html").as_uri())
        return page

    yield built_for
    page.close()


@pytest.mark.parametrize("repository", [REPOSITORY, ""])
def test_the_commands_lead_to_a_pull_request_that_passes_its_check(node, submit_page, repository):
    page = submit_page(repository)
    assert ("Fork" in page.inner_text("main")) == bool(repository)
    if not repository:
        node.type([f"git clone {FORK} mitpack"], ".")
    said = node.type(page.locator("pre").all_inner_texts(), "." if repository else "mitpack")
    assert (node.folder / "root/commands").read_text().split() == ["check", "start", "abort", "status"]
    assert (node.folder / "mitpack/study/report/index.html").exists()
    assert (node.folder / ".config/mitpack/pseudonym.key").exists()
    node.type([line for line in said.splitlines() if line.startswith("  git ")], "mitpack")

    check = shlex.quote(str(CHECKOUT / "site/check-pull-request.sh"))
    lines = ["git switch submit/your-lab/a-name", f"{check} main"]
    summary = node.folder / "summary.md"
    assert "from 2 submissions" in node.type(lines, FORK, PATH=os.environ["PATH"], GITHUB_STEP_SUMMARY=summary)
    assert "kernel/null-syscall" in summary.read_text()
    assert "Two-socket" in (node.folder / FORK / "site/submissions/your-lab/a-name/study.toml").read_text()


def test_what_the_node_needs_and_its_check_come_before_it_is_drained(submit_page):
    before, drained, after = words(submit_page(REPOSITORY).inner_text("main")).partition("Now take the node out")
    assert drained
    for subject in ("systemd", "watchdog", "Apptainer that root installed", "study.sh check", "--old-kernel"):
        assert subject in before
    for subject in ("study.sh start", "pseudonym.key", "CC BY 4.0"):
        assert subject in after


def test_the_words_that_the_page_tells_to_wait_for_are_the_scripts(submit_page):
    sentence = "The host is protected and open."
    assert sentence in words(submit_page("").inner_text("main"))
    assert f'open_host "{sentence}"' in (CHECKOUT / "runner/mitpack/study/driver/host.sh").read_text()
