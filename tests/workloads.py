"""Running the pack's suites with a fault put in."""

import os
import shutil

import pytest

from support import CHECKOUT

TWO_CPUS = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="two ranks need two CPUs")
SMOKE = ("--profile", "smoke")


def log_of(mitpack):
    run = mitpack.stored()
    return (mitpack.folder / "results" / run["id"] / run["trials"][0]["log"]).read_text()


def altered(mitpack, suite, old, new, file="suite.toml"):
    """A copy of one of the pack's suites as the suite `lab`, with one more fault put in at each call."""
    if not (mitpack.folder / "lab").exists():
        shutil.copytree(CHECKOUT / "suites" / suite, mitpack.folder / "lab")
    path = mitpack.folder / "lab" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    suite_file = mitpack.folder / "lab/suite.toml"
    suite_file.write_text(suite_file.read_text().replace("{share}", f"/opt/mitpack/share/mitpack/{suite}"))


def failure(mitpack, name, *options):
    mitpack("run", f"lab/{name}", "--suites", "lab", *SMOKE, *options, status=1)
    (trial,) = mitpack.stored()["trials"]
    assert (trial["status"], trial["samples"]) == ("failed", [])
    return trial["reason"]
