"""The user's own command, started by mitpack itself and through the wrapper. The image's tests repeat the latter."""

import json
import os
import shlex
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from commands import SECRET, program
from mitpack.errors import InputError
from mitpack.records.command import OwnCommand
from mitpack.run import environment, own_command, wrapper
from support import GOOD, wait_for


def test_it_has_the_users_words_folder_and_variables_and_leaks_no_secret(either):
    program(either.folder, "bin/solver", 'printf "%s|" "$MODE" "$@" >>got; env; echo "rate: $(cat input)"')
    words = ["--help", "--", "a  b\n", "$(touch ran)", "", f"--token={SECRET}"]
    options = [
        "--name=solver",
        "--prepare=echo 42 >input",
        r"--pattern=rate: (\S+)",
        "--unit=ns/day",
        "--better=higher",
    ]
    variables = {"MODE": "fast", "API_TOKEN": SECRET, "PATH": f"{either.folder}/bin:{os.environ['PATH']}"}
    done = either("run", "--json", "--trials=2", *options, "--", "solver", *words, env=variables)
    (line,) = json.loads(done.stdout)["benchmarks"]
    assert (line["name"], line["median"], line["unit"], line["trials"]) == ("solver", 42, "ns/day", 2)
    assert (either.folder / "got").read_text().split("|")[:-1] == ["fast", *words] * 3
    run = either.stored()
    assert run["benchmarks"][0]["own"]
    assert {trial["usage_covers"] for trial in run["trials"]} == {"program"}
    stored = "".join(path.read_text() for path in either.folder.glob("results/**/*.*") if path.is_file())
    assert "API_TOKEN=[hidden]" in stored
    assert SECRET not in stored
    assert not list(either.folder.glob(".mitpack*"))


def test_a_command_has_a_rate_and_a_latency_and_the_printed_study_keeps_both(mitpack):
    figures = [r"--pattern=rate (\d+)", "--unit=tps", "--better=higher"]
    figures += [r"--pattern=p99 (?P<latency>\d+)", "--unit=ms", "--better=lower"]
    done = mitpack("run", "--trials=1", *figures, "--", "echo", "rate 42 p99 7")
    run = mitpack.stored()
    assert [tuple(metric.values()) for metric in run["benchmarks"][0]["metrics"]] == [
        ("figure_1", "tps", "higher"),
        ("latency", "ms", "lower"),
        ("wall_time", "s", "lower"),
    ]
    assert [sample["value"] for sample in run["trials"][-1]["samples"]][:2] == [42, 7]
    assert shlex.join(figures) in done.stdout


def test_the_wrapper_passes_on_failures_and_prints_commands_that_use_it(wrapped):
    assert "no-such-program is not on PATH" in wrapped.refusal("run", "--", "no-such-program")
    assert "passed the time limit" in wrapped("run", "--time-limit=0.2", "--", "sleep", 60, status=1).stderr
    done = wrapped("run", "--trials=1", "--", "true")
    assert " wrapper) study plan all -- true\n" in done.stdout


def test_a_signal_ends_the_command_on_the_host_and_the_run_can_be_resumed(wrapped):
    script = "[ -e pid ] || { echo $$ >pid; exec sleep 60; }"
    with wrapped.start("run", "--trials=1", "--name=a", "--", "sh", "-c", script) as process:
        wait_for(lambda: (wrapped.folder / "pid").exists() and (wrapped.folder / "pid").read_text())
        process.send_signal(signal.SIGTERM)
        said = process.communicate()[1]
    assert process.returncode == 130
    wait_for(lambda: not Path("/proc", (wrapped.folder / "pid").read_text().strip()).exists(), seconds=20)
    wrapped(*shlex.split(said.splitlines()[-1].partition(" wrapper) ")[2]))
    assert wrapped.stored()["finished"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--name=a/b", "--", "true"], "--name 'a/b'"),
        (["--name=a", "kernel"], "no command after"),
        (["--pattern=x", "--better=lower", "--", "true"], "exactly one (group)"),
        (["--pattern=(x)", "--", "true"], "which way is better"),
        (["--pattern=(x)", "--pattern=(y)", "--better=lower", "--", "true"], "With each --pattern"),
        ([*["--pattern=(x)", "--better=lower"] * 2, "--unit=s", "--", "true"], "one --unit for each"),
        ([*["--pattern=(?P<a>x)", "--better=lower"] * 2, "--", "true"], "a name of its own"),
        (["--", "./absent"], "./absent is no executable file"),
    ],
)
def test_bad_options_are_refused(mitpack, arguments, cause):
    assert cause in mitpack.refusal("run", *arguments)


def test_a_study_tries_the_command_without_secrets_and_records_the_rest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"MODE": "fast", "LICENCE_KEY": SECRET, "SLURM_JOB_ID": "7"}.items():
        monkeypatch.setenv(name, value)
    command = OwnCommand(argv=("sh", "-c", 'echo "${LICENCE_KEY:?is needed}"'))
    with pytest.raises(InputError, match=r"(?s)is needed.*ran without .*LICENCE_KEY.*--keep-env"):
        own_command.record_for_study(command, tmp_path / "refused", None)
    assert not (tmp_path / "refused").exists()

    own_command.record_for_study(replace(command, kept_variables=("LICENCE_KEY",)), tmp_path / "study", None)
    file = tmp_path / "study" / own_command.ENVIRONMENT_FILE
    recorded = json.loads(file.read_text())
    assert (recorded["MODE"], recorded["LICENCE_KEY"], "SLURM_JOB_ID" in recorded) == ("fast", SECRET, False)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("AWS_SECRET_ACCESS_KEY", "x", True),
        ("MYSQL_PWD", "x", True),
        ("https_proxy", "http://me:word@proxy:3128", True),
        ("https_proxy", "http://proxy:3128", False),
        ("PWD", "/home/me", False),
        ("LD_LIBRARY_PATH", "/sw/keyutils/lib", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
    ],
)
def test_what_counts_as_a_secret(name, value, secret):
    assert environment.is_secret(name, value) == secret


@pytest.mark.parametrize(
    ("command", "covers"),
    [
        ("./solver in.dat", "program"),
        ("./solver --plot flux", "program"),
        ("env A=1 ./solver flux.dat", "program"),
        ("/sw/bin/mpiexec.hydra -n 2 ./solver", "program-and-launcher"),
        ("sh -c 'module load x; srun ./solver'", "launcher"),
    ],
)
def test_times_say_when_they_are_a_launchers(command, covers):
    assert own_command.usage_covers(shlex.split(command)) == covers


@pytest.mark.parametrize("runtime", ["apptainer run 'my pack.sif'", 'docker run --rm -v "$PWD:/work" mitpack'])
def test_the_wrapper_passes_shellcheck(runtime):
    # The runtime is also stored as text, in which $PWD must stay as it is.
    done = subprocess.run(["shellcheck", "-e", "SC2016,SC2043", "-"], input=wrapper.script(runtime), text=True)
    assert done.returncode == 0


def test_a_run_ends_with_an_estimate_and_the_command_that_plans_a_study(mitpack):
    work = "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done"
    arguments = [*mitpack.scripts(a=f"{work}; {GOOD}"), "--trials=1", "--name=solver", "--", "sh", "-c", work]
    rows = mitpack.json("run", *arguments)["estimate"]["estimates"]
    assert {row["name"] for row in rows} == {"solver", "compute"}
    assert all(row["cost_pct"] is None and row["low_pct"] < row["high_pct"] for row in rows)

    _, closing = mitpack("run", *arguments).stdout.split("Estimated cost of the mitigations")
    assert closing.splitlines()[-1] == f"  mitpack study plan all lab --suites=lab --name=solver -- sh -c '{work}'"
