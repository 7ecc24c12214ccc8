"""`estimate --pid` and `--unit`, and what is said of a command that may be only a client."""

import subprocess
from contextlib import contextmanager

import pytest

from mitpack.compare.usage import may_be_client
from mitpack.errors import InputError
from mitpack.estimate import watching
from mitpack.host import processes
from mitpack.host.processes import TICK, CpuTime
from mitpack.records.run import Usage
from support import words, write_tree

IN_THE_KERNEL = "dd if=/dev/zero of=/dev/null bs=1M count=2000 status=none"
IN_USER_CODE = "awk 'BEGIN { for (i = 0; i < 2e6; i++) sum += i }'"


@contextmanager
def serving(work):
    """A parent that uses next to no time itself, and whose short-lived children do the work."""
    with subprocess.Popen(["sh", "-c", f"while :; do {work}; done"]) as server:
        try:
            yield server.pid
        finally:
            server.kill()


@pytest.mark.parametrize(("work", "low", "high"), [(IN_THE_KERNEL, 80, 100), (IN_USER_CODE, 0, 20)])
def test_the_share_is_that_of_the_work_of_the_services_children(mitpack, work, low, high):
    with serving(work) as pid:
        found = mitpack.json("estimate", "--pid", pid, "--for", "5s", "--family", "haswell")
    (row,) = found["estimates"]
    assert (found["by"], row["name"]) == ("service", f"sh ({pid})")
    assert low <= row["system_share_pct"] <= high
    assert row["high_pct"] == pytest.approx(2 + 2.1 * row["system_share_pct"])


def test_the_answer_comes_first_and_names_the_service(mitpack):
    with serving(IN_THE_KERNEL) as pid:
        text = words(mitpack("estimate", "--pid", pid, "--for", "5 seconds", "--family", "zen3").stdout)
    assert text.startswith(f"The mitigations probably cost sh ({pid}) 0 to +")
    assert "It was watched for" in text


def test_an_idle_service_gets_no_estimate(mitpack):
    with serving("sleep 1") as pid:
        assert "too little for an estimate" in words(mitpack.refusal("estimate", "--pid", pid, "--for", "1s"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--pid", 2**22 + 1], "no such process"),
        (["--unit", "no-such-unit"], "no process belongs"),
        (["--for", "30s"], "either --pid PID or --unit NAME"),
        (["--pid", 1, "--unit", "nginx"], "either --pid PID or --unit NAME"),
        (["--pid", 1, "--for", "30"], "with its unit"),
        (["--pid", 1, "--", "true"], "Give no command"),
        (["--pid", 1, "--family", "old=haswell"], "a partition is for --sacct"),
    ],
)
def test_what_cannot_be_watched_is_refused(mitpack, arguments, cause):
    assert cause in words(mitpack.refusal("estimate", *arguments))


def stat(pid, parent=1, user=0, system=0, of_children=0):
    return f"{pid} (a (b) c) S {parent} 0 0 0 0 0 0 0 0 0 {user} {system} {of_children} 0 20 0"


GROUPS = {
    10: "0::/system.slice/nginx.service",
    11: "0::/system.slice/nginx.service/workers",
    12: "0::/system.slice/nginx-exporter.service",
    20: "0::/system.slice/system-postgresql.slice/postgresql@17-main.service",
    21: "0::/system.slice/system-postgresql.slice/postgresql@15-old.service",
    30: "3:cpu,cpuacct:/\n1:name=systemd:/system.slice/redis.service",
    40: "0::/../../system.slice/docker-1234.scope",
}


@pytest.fixture
def proc(tmp_path):
    write_tree(tmp_path, {f"{pid}/cgroup": f"{lines}\n" for pid, lines in GROUPS.items()})
    return write_tree(tmp_path, {f"{pid}/stat": stat(pid) for pid in GROUPS})


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("nginx", {10, 11}),
        ("nginx.service", {10, 11}),
        ("postgresql", {20, 21}),
        ("postgresql@17-main", {20}),
        ("redis", {30}),
        ("docker-1234.scope", {40}),
    ],
)
def test_a_units_processes_are_found_by_their_control_groups(proc, name, members):
    assert set(watching.of_unit(name, proc).choose(processes.running(proc))) == members


def test_a_misspelt_unit_gets_a_suggestion(proc):
    with pytest.raises(InputError, match="Did you mean 'nginx'"):
        watching.of_unit("ngnix", proc)


def test_a_worker_that_takes_its_time_with_it_spoils_only_that_second(proc, monkeypatch):
    def end_worker():
        (proc / "11/stat").unlink()

    def work(user, system):
        return lambda: (proc / "10/stat").write_text(stat(10, user=user, system=system))

    (proc / "11/stat").write_text(stat(11, parent=10, user=9000))
    events = [work(10, 30), end_worker, work(20, 60)]
    monkeypatch.setattr(watching.time, "sleep", lambda _: events.pop(0)())
    monkeypatch.setattr(watching.time, "monotonic", lambda: 3 - len(events))
    used = watching.watch(watching.of_pid(10, proc), 3, proc).used
    assert (used.user, used.system) == pytest.approx((20 * TICK, 60 * TICK))


def test_a_child_that_ends_during_a_reading_is_not_lost(proc):
    def choose(running):
        """The parent was read before it had its child's time, and the child was gone by its turn."""
        (proc / "10/stat").write_text(stat(10, of_children=500))
        return processes.tree(10, running)

    assert processes.time_so_far(choose, proc) == CpuTime(500 * TICK, 0)


def used(cpu_seconds, waits):
    counts = {"peak_memory_bytes": 0, "minor_faults": 0, "major_faults": 0, "involuntary_switches": 0}
    return Usage(user_seconds=cpu_seconds, system_seconds=0, voluntary_switches=waits, **counts)


@pytest.mark.parametrize(
    ("usage", "other_load", "expected"),
    [
        (used(10, 5), 0, False),
        (used(80, 50), None, False),
        (used(3, 5), 0, True),
        (used(10, 5), 0.9, True),
        (used(30, 100_000), 0, True),
    ],
    ids=["computes", "has threads", "waits", "has a busy server beside it", "has threads and a distant server"],
)
def test_the_signs_of_a_client(usage, other_load, expected):
    assert may_be_client(10, usage, other_load) == expected


def test_the_estimate_of_a_client_says_what_it_lacks(mitpack):
    text = words(mitpack("estimate", "--", "sh", "-c", f"{IN_THE_KERNEL}; sleep 0.5").stdout)
    assert "Only the client was timed" in text
    assert "estimate --pid PID" in text
