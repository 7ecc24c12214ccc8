"""ACTS and Pythia give the right physics, and the checks catch wrong or unfinished work."""

import re

import pytest

from workloads import SMOKE, altered, failure, log_of

ON_DISK = ("--scratch", "/var/tmp")


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "reason"),
    [
        ("fast-simulation", "jobs/tracker.py", "0, TESLA * Units.T", "0, 1.8 * Units.T", "field_tesla is 1.8"),
        ("fast-simulation", "suite.toml", 'simulation.py", "{events}"', 'simulation.py", "1"', "events is 1, not 2"),
        ("generation", "jobs/generation.py", "Top:gg2ttbar = on", "Top:gg2ttbar = off", "picobarns is"),
        ("generation", "jobs/generation.py", "isFinal()]", "isFinal() and each.id() != 22]", "momentum_imbalance"),
        ("generation", "jobs/generation.py", "range(2 * events)", "range(events - 1)", "events is"),
        ("generation", "jobs/generation.py", "sys.stdin.read()", "os.kill(os.getpid(), 9)", "exit status 1"),
    ],
)
def test_wrong_or_unfinished_work_fails(packed, name, file, old, new, reason):
    altered(packed, "hep", old, new, file)
    assert reason in failure(packed, name) + log_of(packed)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (
            "tracker.field,",
            "reconstruction.acts.ConstantBField(reconstruction.acts.Vector3(0, 0, Units.T)),",
            "efficiency is",
        ),
        ("    flush_output()\n", '    os.truncate("output/event000000009-hits.csv", 4000)\n', "missing or cut short"),
    ],
)
def test_wrong_or_cut_short_tracks_fail(packed, old, new, reason):
    altered(packed, "hep", old, new, "jobs/reconstruction.py")
    assert "its check ended" in failure(packed, "reconstruction", *ON_DISK)
    assert reason in log_of(packed)


def test_reconstruction_reads_from_the_device(packed):
    packed("run", "hep/reconstruction", *SMOKE, *ON_DISK)
    facts = {name: float(value) for name, value in re.findall(r"fact (\w+) (\S+)", log_of(packed))}
    assert facts["fetched_bytes"] >= facts["input_bytes"] > 0
