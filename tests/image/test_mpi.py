"""OSU uses the transport that its name says, on loopback only, and the checks of the suite catch wrong results."""

import os
import re

import pytest

from support import DATA
from workloads import SMOKE, TWO_CPUS, altered, failure, log_of

pytestmark = [TWO_CPUS, pytest.mark.skipif(os.uname().machine != "x86_64", reason="OSU is pinned for x86-64 only")]
OSU = 'command = ["{share}/osu/{test}"'


def compiled(inside, name, *flags):
    (inside.folder / f"{name}.c").write_text((DATA / "mpi" / f"{name}.c").read_text())
    inside("cc", *flags, f"{name}.c", "-o", name)
    return inside.folder / name


@pytest.mark.parametrize(
    ("name", "iterations", "in_kernel"),
    [("latency-shm", 20_000, False), ("latency-tcp", 5000, True), ("bandwidth-shm", 2, False)],
)
def test_only_tcp_enters_the_kernel(packed, inside, name, iterations, in_kernel):
    altered(packed, "mpi", OSU, OSU.replace("[", f'["{compiled(inside, "calls")}", '))
    packed("run", f"lab/{name}", "--suites", "lab", *SMOKE, "--set", f"lab/*.iterations={iterations}")
    ranks = re.findall(r"calls=(\d+) copies=(\d+)", log_of(packed))
    assert [copies for _, copies in ranks] == ["0", "0"]
    # Starting takes a few thousand calls. Over TCP, each round trip adds at least a send and a receive.
    for calls, _ in ranks:
        assert int(calls) > 10_000 if in_kernel else 0 < int(calls) < 5000


@pytest.mark.parametrize("name", ["latency-tcp", "jitter"])
def test_the_launcher_listens_on_loopback_only(packed, name):
    (packed.folder / "sockets.sh").write_text(
        'for pid in $PPID $(cut -d" " -f4 /proc/$PPID/stat); do ls -l /proc/$pid/fd; done\n'
        'cat /proc/net/tcp*\nexec "$@"\n'
    )
    altered(packed, "mpi", "\ncommand = [", f'\ncommand = ["sh", "{packed.folder}/sockets.sh", ')
    packed("run", f"lab/{name}", "--suites", "lab", *SMOKE, "--set", "lab/*.ranks=2")
    log = log_of(packed)
    listening = re.findall(r": (\w+):\w+ \w+:\w+ 0A(?: +\S+){5} +(\d+)", log)
    own = {address for address, inode in listening if f"socket:[{inode}]" in log}
    assert own
    assert own <= {"0100007F", "0" * 24 + "01000000"}


@pytest.mark.parametrize("name", ["latency-shm", "allreduce-tcp"])
def test_spoilt_messages_fail_the_check(packed, inside, name):
    altered(packed, "mpi", 'LD_PRELOAD = "', f'LD_PRELOAD = "{compiled(inside, "corrupt", "-shared", "-fPIC")} ')
    assert "its check ended" in failure(packed, name)
    assert "Fail" in log_of(packed)


def test_a_figure_that_is_cut_short_is_refused(packed):
    altered(packed, "mpi", OSU, OSU.replace("[", """["sh", "-c", '"$@" | head -c -4', "sh", """))
    assert "in the middle of a line" in failure(packed, "latency-shm")


def test_a_latency_has_enough_digits_to_show_a_small_cost(packed):
    packed("run", "mpi/latency-shm", *SMOKE)
    assert re.search(r"^8 +\d+\.\d{5}$", log_of(packed), re.M)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("step < steps", "step < steps - 1", "wrong work on 2 ranks"),
        ("MPI_UINT64_T, MPI_SUM", "MPI_UINT64_T, MPI_MAX", "wrong work on 0 ranks, wrong sums on 2"),
        ('puts("mitpack check passed")', "fflush(stdout)", "ends before its own check"),
    ],
)
def test_wrong_jitter_fails_the_check(packed, old, new, reason):
    altered(packed, "mpi", old, new, "src/jitter.c")
    assert reason in failure(packed, "jitter-allreduce", "--set", "lab/*.ranks=2")
