"""A benchmark's daemon runs for its trials alone, and never outlives them."""

import json
import signal
from pathlib import Path

import pytest

from support import GOOD, SUITE_HEAD, wait_for

SERVE = "touch up; echo listening; exec sleep 600"


def suite(mitpack, service=SERVE, trial=f"test -e service/up && {GOOD}"):
    """The daemon leaves a child in a session of its own, as a JVM's start script may, and notes its process id."""
    pids = mitpack.folder / "pids"
    daemon = ["sh", "-c", f"setsid sleep 600 & echo $! >>{pids}; {service}"]
    return mitpack.suite(
        f"""{SUITE_HEAD}
        [benchmarks.served]
        service = {{ command = {json.dumps(daemon)}, ready = '^listening$' }}
        command = {json.dumps(["sh", "-c", trial])}
        [benchmarks.plain]
        command = {json.dumps(["sh", "-c", f"test ! -e {pids} && {GOOD}"])}
        """
    )


def started_and_left(mitpack):
    pids = (mitpack.folder / "pids").read_text().split()
    return len(pids), sum(Path("/proc", pid).exists() for pid in pids)


def test_its_trials_run_together_on_one_daemon(mitpack):
    mitpack("run", *suite(mitpack), "--trials", 2)
    assert [trial["benchmark"] for trial in mitpack.stored()["trials"]] == ["lab/plain"] * 3 + ["lab/served"] * 3
    assert started_and_left(mitpack) == (1, 0)


def test_each_side_of_a_live_run_has_its_own(mitpack):
    mitpack("live", *suite(mitpack), "--toggle", "none", "--pairs", 2)
    assert started_and_left(mitpack) == (2, 0)


@pytest.mark.parametrize(
    ("service", "trial", "reason"),
    [
        ("echo no port; exit 3", GOOD, "ended before it was ready"),
        ("echo no port; sleep 600", GOOD, "not ready within 2 s"),
        (f"echo no port; echo $$ >pid; {SERVE}", f"kill $(cat service/pid); sleep 1; {GOOD}", "before the trial did"),
        (f"echo no port; {SERVE}", "exit 1", "exit status 1"),
    ],
)
def test_a_failure_keeps_the_daemons_log_and_stops_it(mitpack, service, trial, reason):
    mitpack("run", *suite(mitpack, service, trial), "--profile", "smoke", "--time-limit", 2, status=1)
    run = mitpack.stored()
    failed = run["trials"][-1]
    assert (failed["samples"], reason in failed["reason"]) == ([], True)
    assert "no port" in (mitpack.folder / "results" / run["id"] / failed["log"]).read_text()
    assert started_and_left(mitpack) == (1, 0)


@pytest.mark.parametrize("waits", ["service", "trial"])
def test_a_signal_stops_it(mitpack, tmp_path, waits):
    arguments = suite(mitpack, **{waits: f"touch {tmp_path}/waiting; sleep 600"})
    with mitpack.start("run", *arguments, "--profile", "smoke", "--scratch", "scratch") as process:
        wait_for((tmp_path / "waiting").exists)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert (process.returncode, started_and_left(mitpack), list((tmp_path / "scratch").iterdir())) == (130, (1, 0), [])
