"""A benchmark's daemon runs for its trials alone, is closed to other users, and never outlives the trials."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Sizing, plan
from mitpack.slurm.leading import with_reachable_services
from support import GOOD, SUITE_HEAD, Cli, wait_for, words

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


BURN = "sh -c 'ulimit -t 1; while :; do :; done'"
"""One second of CPU time, however busy the machine is."""


def test_a_trials_cpu_time_covers_what_the_service_and_its_ended_children_used_meanwhile(mitpack):
    service = f"mkfifo asked answered; {BURN}; echo listening; while cat asked; do {BURN}; echo >answered; done"
    trial = f"echo >service/asked; cat service/answered; {GOOD}"
    mitpack("run", "lab/served", *suite(mitpack, service, trial)[1:], "--trials", 1)
    for usage in (trial["usage"] for trial in mitpack.stored()["trials"]):
        assert usage["service_seconds"] == pytest.approx(1, abs=0.15)
        assert usage["user_seconds"] + usage["system_seconds"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("pinned", [True, False])
def test_a_service_can_share_the_core_of_its_client(mitpack, pinned):
    note = f"grep Cpus_allowed_list /proc/self/status >>{mitpack.folder}/cpus"
    arguments = suite(mitpack, f"{note}; {SERVE}", f"{note}; {GOOD}")
    path = mitpack.folder / "lab/suite.toml"
    path.write_text(
        path.read_text().replace("[defaults]", f"[defaults]\npin = true\npin_service = {str(pinned).lower()}")
    )
    mitpack("run", *arguments, "--profile", "smoke")
    of_service, of_client = (mitpack.folder / "cpus").read_text().splitlines()
    assert of_service == of_client if pinned else of_service in Path("/proc/self/status").read_text().splitlines()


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


SERVER = """
import socket
server = socket.create_server(("127.0.0.1", {port}))
open("port", "w").write(str(server.getsockname()[1]))
print("listening", flush=True)
while True:
    server.accept()[0].sendall(b"took 2\\ndone\\n")
"""
CLIENT = """
import socket
print(socket.create_connection(("127.0.0.1", int(open("service/port").read()))).recv(99).decode())
"""
STEPS = ("setup", "service", "prepare", "trial", "check")
AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
AS_ROOT = ["unshare", "--map-root-user"]
AS_ROOT_WITHOUT_PRIVILEGES = [*AS_ROOT, "setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def without_namespaces(*network_commands):
    """In a user namespace of the test's own that allows no further ones, as Docker's seccomp filter doesn't."""
    script = "; ".join([*network_commands, "echo 0 >/proc/sys/user/max_net_namespaces", 'exec "$@"'])
    return [*AS_ROOT, *(["--net"] if network_commands else []), "sh", "-ec", script, "sh"]


ONLY_LOOPBACK = without_namespaces("ip link set lo up")
CONNECTED = without_namespaces("ip link set lo up", "ip link add one type veth peer name two", "ip link set one up")


def networked_suite(mitpack, port=0, extra=""):
    """A real server and client. Each of the benchmark's commands notes the network that it is in."""

    def noting(step, program=""):
        script = f'readlink /proc/self/ns/net >>{mitpack.folder}/{step}; exec "$@"'
        return json.dumps(["sh", "-c", script, "sh", sys.executable, "-ISc", program])

    return mitpack.suite(
        f"""{SUITE_HEAD}
        [benchmarks.served]
        {extra}
        setup = {noting("setup")}
        service = {{ command = {noting("service", SERVER.format(port=port))}, ready = '^listening$' }}
        prepare = {noting("prepare", CLIENT)}
        command = {noting("trial", CLIENT)}
        check.command = {noting("check", CLIENT)}
        """
    )


def networks(mitpack):
    return {step: set((mitpack.folder / step).read_text().split()) for step in STEPS}


def own_network():
    return str(Path("/proc/self/ns/net").readlink())


def recorded_networks(mitpack):
    return {trial["settings"]["service network"] for trial in mitpack.stored()["trials"]}


@pytest.mark.parametrize("who", [AS_ROOT, AS_A_USER, AS_ROOT_WITHOUT_PRIVILEGES], ids=["root", "user", "no-privs"])
def test_a_service_and_its_clients_share_a_network_that_is_not_the_hosts(mitpack, who):
    Cli(mitpack.folder, [*who, *mitpack.program])("run", *networked_suite(mitpack), "--profile", "smoke")
    seen = networks(mitpack)
    assert seen["service"] == seen["prepare"] == seen["trial"] == seen["check"]
    assert own_network() not in seen["service"] | seen["setup"]
    assert recorded_networks(mitpack) == {"private"}


def test_the_sides_of_a_live_run_can_use_one_port(mitpack):
    arguments = networked_suite(mitpack, port=5432)
    Cli(mitpack.folder, [*AS_ROOT, "--net", *mitpack.program])("live", *arguments, "--toggle=none", "--pairs=2")
    seen = networks(mitpack)
    assert (len(seen["service"]), seen["trial"]) == (2, seen["service"])


@pytest.mark.parametrize(
    "place",
    [CONNECTED, without_namespaces()],
    ids=["a container with a network", "the host"],
)
def test_without_a_private_network_it_is_skipped_and_never_started(mitpack, place):
    if place != CONNECTED and not Path("/proc/sys/net/core/netdev_max_backlog").exists():
        pytest.skip("the tests run in a container's network")
    confined = Cli(mitpack.folder, [*place, *mitpack.program])
    confined("run", *suite(mitpack), "--profile", "smoke", env={"MITPACK_HOST_CLOSED": "0"})
    (skip,) = mitpack.stored()["skipped"]
    assert (skip["benchmark"], skip["kind"]) == ("lab/served", "host-feature")
    assert "open to the node's other users" in words(skip["reason"])
    assert not (mitpack.folder / "pids").exists()


@pytest.mark.parametrize(
    ("place", "closed", "extra", "network"),
    [
        (CONNECTED, "1", "", "the host's"),
        (CONNECTED, "", "host_network = true", "the host's"),
        (ONLY_LOOPBACK, "", "", "the container's"),
        (AS_A_USER, "1", "", "private"),
    ],
)
def test_where_the_present_network_will_do(mitpack, place, closed, extra, network):
    confined = Cli(mitpack.folder, [*place, *mitpack.program])
    confined("run", *networked_suite(mitpack, extra=extra), "--profile", "smoke", env={"MITPACK_HOST_CLOSED": closed})
    assert recorded_networks(mitpack) == {network}


def test_a_killed_runner_leaves_neither_the_service_nor_its_network(mitpack, tmp_path):
    arguments = suite(mitpack, trial=f"touch {tmp_path}/waiting; sleep 600")
    with mitpack.start("run", *arguments, "--profile", "smoke") as process:
        wait_for((tmp_path / "waiting").exists)
        found = subprocess.check_output(["pgrep", "--parent", str(process.pid), "-x", "mitpack-network"], text=True)
        (holder,) = found.split()
        process.kill()
    wait_for(lambda: not Path("/proc", holder, "ns/net").exists())
    wait_for(lambda: started_and_left(mitpack) == (1, 0))


@pytest.mark.parametrize(("extra", "runs"), [("", False), ("host_network = true", True)])
def test_ranks_under_srun_need_a_service_on_the_hosts_network(mitpack, extra, runs):
    networked_suite(mitpack, extra=f'launcher = "mpi"\n{extra}')
    entries = [entry for entry in load_catalog([mitpack.folder / "lab"]) if entry.suite.name == "lab"]
    jobs, skipped = with_reachable_services(plan(entries, Sizing(profile="smoke", cores=1, cpus=1)))
    assert (len(jobs), len(skipped)) == ((1, 0) if runs else (0, 1))
