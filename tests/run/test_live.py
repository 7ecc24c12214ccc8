import os
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from mitpack.cli.progress import carry_out
from mitpack.compare.compare import compare
from mitpack.errors import InputError
from mitpack.run import programs
from mitpack.run.options import Workplace
from mitpack.run.preparing import chosen_jobs, make_plan, request_for
from support import GOOD, words

STATUS = Path("/proc/self/status").read_text()
SWITCHABLE = {
    "ssbd": re.search(r"Store_Bypass:\s+thread (vulnerable|mitigated)", STATUS),
    "indirect-branch": re.search(r"IndirectBranch:\s+conditional (enabled|disabled)", STATUS),
}

# Takes mitpack-enter's place. It reports what `state` says, and tells the benchmark which side it is on.
FAKE_ENTER = """#!/bin/sh
report=$1 switch=$2
shift 3
case $switch in *=on) state='thread mitigated' ;; *) state='thread vulnerable' ;; esac
{fault}
printf 'Speculation_Store_Bypass: %s\\n\\n' "$state" >>"$report"
SWITCH=$switch exec "$@"
"""


@pytest.fixture
def fake_live(mitpack, monkeypatch):
    def run(fault="", extra=""):
        enter = mitpack.folder / "enter"
        enter.write_text(FAKE_ENTER.format(fault=fault))
        enter.chmod(0o755)
        tools = replace(programs.launchers(), enter=enter)
        monkeypatch.setattr(programs, "launchers", lambda: tools)
        mitpack.scripts(
            extra,
            hit='[ "$SWITCH" = ssbd=on ] && echo took 3.00$$ || echo took 2.00$$; echo done',
            spared="echo took 2.00$$; echo done",
        )
        options = Workplace(output=mitpack.folder / "results", suites=(mitpack.folder / "lab",), seed=3)
        plan = make_plan("quick", 10, options, "ssbd")
        return carry_out(request_for(chosen_jobs(["lab"], "quick", options), plan, None, options))[0]

    return run


def test_pairs_are_adjacent_and_in_random_order(fake_live):
    run = fake_live()
    pairs = list(zip(run.trials[::2], run.trials[1::2], strict=True))
    assert len(pairs) == 2 * (1 + 10)
    assert all((a.benchmark, a.pair) == (b.benchmark, b.pair) for a, b in pairs)
    assert {(a.condition, b.condition) for a, b in pairs} == {("off", "on"), ("on", "off")}
    (comparison,) = compare([run])
    hit, spared = comparison.rows
    assert (hit.cost_pct, hit.trials, hit.provisional) == (pytest.approx(50, abs=1), (10, 10), False)
    assert spared.cost_pct == pytest.approx(0, abs=0.5)
    assert [(d.baseline, d.candidate) for d in comparison.mitigations] == [("thread vulnerable", "thread mitigated")]
    assert "one opt-in mitigation (ssbd), not all of them" in comparison.warnings[0]


def test_a_trial_that_reads_back_the_wrong_state_fails(fake_live):
    run = fake_live(fault="""[ "$1" != sh ] || state='thread vulnerable'""")
    outcomes = {(trial.condition, trial.status) for trial in run.trials}
    assert outcomes == {("off", "ok"), ("on", "failed")}
    assert all("read back" in trial.reason for trial in run.trials if trial.condition == "on")
    assert compare([run])[0].rows == ()


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("state='thread vulnerable'", "prctl succeeds, without effect"),
        ("state='thread force mitigated'", "seccomp=unconfined"),
        ("state=vulnerable; [ $switch = none ] || { echo cannot set: ENXIO >&2; exit 127; }", "switched off at boot"),
    ],
)
def test_a_switch_that_does_not_work_is_refused(fake_live, mitpack, fault, why):
    with pytest.raises(InputError, match=f"can't switch ssbd live.*{why}.*--toggle none"):
        fake_live(fault)
    assert not list(mitpack.folder.glob("results/*"))


@pytest.mark.parametrize(("toggle", "when_on"), [("ssbd", "thread mitigated"), ("indirect-branch", "l disabled")])
def test_the_real_switch_reaches_the_users_command(mitpack, toggle, when_on):
    arguments = ["--toggle", toggle, "--pairs", 3, "--", "sh", "-c", "grep Spec /proc/self/status | xargs >>seen"]
    if not SWITCHABLE[toggle]:
        refusal = mitpack.refusal("live", *arguments)
        assert f"can't switch {toggle} live" in refusal
        assert "--toggle none" in refusal
        return
    mitpack("live", *arguments)
    seen = [when_on in line for line in (mitpack.folder / "seen").read_text().splitlines()]
    assert seen == [trial["condition"] == "on" for trial in mitpack.stored()["trials"]]


@pytest.mark.skipif(not SWITCHABLE["ssbd"], reason="this machine cannot switch SSBD for one process")
def test_a_command_that_sleeps_half_as_long_again_under_ssbd(mitpack):
    script = "if grep -q 'thread mitigated' /proc/self/status; then sleep 0.3; else sleep 0.2; fi"
    (row,) = mitpack.json("live", "--pairs", 10, "--", "sh", "-c", script)["comparisons"][0]["rows"]
    assert row["verdict"] == "slower"
    assert 35 < row["cost_pct"] < 52  # Starting the processes takes a little from the 50%.


@pytest.mark.skipif(not SWITCHABLE["ssbd"], reason="this machine cannot switch SSBD for one process")
def test_a_command_that_waits_for_a_server_is_told_that_only_the_client_was_switched(mitpack):
    assert "Only the client was switched" in words(mitpack("live", "--pairs", 3, "--", "sleep", "0.1").stdout)


def test_a_service_that_is_not_in_its_sides_state_fails_the_trial(fake_live):
    service = "service = { command = ['env', 'sh', '-c', 'echo up; sleep 600'], ready = 'up' }\nhost_network = true"
    run = fake_live(fault="""[ "$1" != env ] || state='thread vulnerable'""", extra=service)
    assert {trial.status for trial in run.trials if trial.condition == "on"} == {"failed"}
    assert all("read back" in trial.reason for trial in run.trials if trial.condition == "on")


def test_toggle_none_is_named_as_the_noise_floor(mitpack):
    text = mitpack("live", *mitpack.scripts(a=GOOD), "--toggle", "none", "--pairs", 3).stdout
    assert text.startswith("Noise floor")
    assert "Nothing was switched" in words(text)
    assert mitpack.json("compare", "results")["comparisons"][0]["contrast"] == "live:none"


def test_the_users_command_keeps_its_words_folder_and_variables(mitpack):
    script = mitpack.folder / "my script"
    script.write_text('#!/bin/sh\nprintf "%s|" "$MINE" "$@" >got\n')
    script.chmod(0o755)
    arguments = ["--help", "--", "a  b", "$(touch ran)", "{name}", ""]
    mitpack("live", "--toggle", "none", "--pairs", 2, "--", f".{os.sep}my script", *arguments, env={"MINE": "x"})
    assert (mitpack.folder / "got").read_text().split("|")[:-1] == ["x", *arguments]


def test_a_command_that_fails_or_is_missing(mitpack):
    (comparison,) = mitpack.json("live", "--toggle", "none", "--", "false", status=1)["comparisons"]
    assert comparison["rows"] == []
    assert "no-such-program is not on PATH" in mitpack.refusal("live", "--", "no-such-program")
    assert "no command after" in mitpack.refusal("live", "--")
