"""The upstream programs' command lines and checks, with executables that replay the real programs' logs."""

import re

import pytest

from workloads import SMOKE, TWO_CPUS

pytestmark = TWO_CPUS

# Rank 0 notes its arguments, and how much of IOR's file a read fetches from the device.
REPLAY = """#!/bin/sh
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0
echo "$*" >>"{tools}/calls"
case "{name} $* " in
*ior*" -w "*) head -c 8388608 /dev/urandom >data ;;
*ior*" -R "*) cat "{tools}/verdict" ;;
*ior*" -r "*) cksum data && grep ^read_bytes /proc/$$/io >"{tools}/fetched" ;;
*xhpcg*) exec >HPCG-Benchmark_3.1_today.txt ;;
esac
cat "{tools}/log"
"""
PER_RANK = ("ior-posix-per-rank", "ior/v4.0.0-posix-fpp.txt", "mib=64")
HPCG = ("hpcg", "hpcg/v3.1-two-ranks-64.txt", "n=64")
MDTEST = ("mdtest-shared", "mdtest/v4.0.0-shared-dir.txt", "files=2000")


@pytest.fixture
def replay(packed, corpus):
    def run(name, log, size, *, edit=str, verdict="", status=0):
        tools = packed.folder / "tools"
        tools.mkdir()
        (tools / "log").write_text(edit((corpus / "logs" / log).read_text()))
        (tools / "verdict").write_text(verdict)
        program = tools / name.partition("-")[0].replace("hpcg", "xhpcg")
        program.write_text(REPLAY.format(tools=tools, name=program.name))
        program.chmod(0o755)
        sizes = ["--set", "upstream/*.ranks=2", "--set", f"upstream/*.{size}"]
        packed("run", f"upstream/{name}", *SMOKE, *sizes, "--tools", tools, "--scratch", "/var/tmp", status=status)
        (trial,) = packed.stored()["trials"]
        return trial, (tools / "calls").read_text().splitlines()

    return run


def options(command):
    """IOR's or mdtest's options with their values, in bytes, and without the path."""
    plain = re.sub(r"(\d+)m\b", lambda size: str(int(size[1]) * 2**20), command.replace("'", ""))
    return set(re.findall(r"-(?![od])\w(?: [^-\s]+)?", plain))


def recorded_options(corpus, log):
    return options(re.search(r"^Command line.*?: (.*)", (corpus / "logs" / log).read_text(), re.M)[1])


@pytest.mark.parametrize(
    ("pattern", "log", "size", "operation", "figure"),
    [
        (*PER_RANK, "read", 52332),
        ("ior-posix-shared-small", "ior/v4.0.0-posix-shared-small.txt", "segments=1000", "write", 1173.14),
        ("ior-mpiio", "ior/v4.0.0-mpiio-collective.txt", "mib=32", "write", 1589.64),
    ],
)
def test_ior_gets_the_recorded_options_in_separate_runs(replay, packed, corpus, pattern, log, size, operation, figure):
    trial, calls = replay(f"{pattern}-{operation}", log, size)
    assert [sample["value"] for sample in trial["samples"]] == [figure]
    common = recorded_options(corpus, log) - {"-w", "-r", "-e", "-s 1"} | {"-G 27", "-k"}
    steps = [{"-w", "-e"}, *[{"-r"}] * (operation == "read"), {"-r", "-R"}]
    assert [options(call) - {"-s 1"} for call in calls] == [common | step for step in steps]
    if operation == "read":
        assert int((packed.folder / "tools/fetched").read_text().split()[1]) >= 2**23


def test_mdtest_gets_the_recorded_options(replay, corpus):
    trial, (call,) = replay(*MDTEST)
    assert [sample["value"] for sample in trial["samples"]] == [29370.283, 260791.146, 57829.337]
    assert options(call) == recorded_options(corpus, MDTEST[1]) | {"-F", "-X"}


def test_hpcgs_report_is_read_from_its_file(replay):
    trial, calls = replay(*HPCG)
    assert ([sample["value"] for sample in trial["samples"]], calls) == ([3.41103], ["--nx=64 --ny=64 --nz=64 --rt=0"])


WRITE = (f"{PER_RANK[0]}-write", *PER_RANK[1:])


@pytest.mark.parametrize(
    ("case", "fault", "reason"),
    [
        (WRITE, {"verdict": "WARNING: Incorrect data on read (256 errors found).\n"}, "its check ended"),
        (WRITE, {"edit": lambda log: log.replace("0      2   2", "0      1   1")}, "ranks is 1, not 2"),
        (WRITE, {"edit": lambda log: log.partition("Summary of")[0]}, "ends before it finished"),
        (MDTEST, {"edit": lambda log: log.replace("2 tasks, 4000", "1 tasks, 2000")}, "ranks is 1, not 2"),
        (HPCG, {"edit": lambda log: log.partition("103\nFinal Summary::HPCG 2.4")[0]}, "cut short"),
    ],
)
def test_wrong_or_cut_short_output_fails_the_trial(replay, case, fault, reason):
    trial, _ = replay(*case, **fault, status=1)
    assert reason in trial["reason"]
