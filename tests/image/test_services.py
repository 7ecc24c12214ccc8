"""The suites `services` and `python`, with the real servers."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from descriptors import listeners
from support import Cli, wait_for, words
from workloads import SMOKE, altered, failure, log_of

NAMELESS = 54321
SERVERS = {"postgres-read": "postgres", "valkey": "valkey-server", "nginx": "nginx"}
PACKAGES = "/opt/mitpack/share/mitpack/python/packages"
LONG = {"postgres-read": "duration=600", "valkey": "requests=2000000000", "nginx": "duration=600"}


def assert_all_passed(summary):
    assert [(line["trials"], line["failed"]) for line in summary["benchmarks"]] == [(1, 0)] * 9
    assert summary["skipped"] == []


def test_as_root_under_apptainer_the_times_cover_server_and_client(packed, tmp_path):
    scratch = tmp_path / ("a long $name, 100% " * 6).strip()
    assert_all_passed(packed.json("run", "services", "python", *SMOKE, "--scratch", scratch))
    for trial in packed.stored()["trials"]:
        if trial["benchmark"].startswith("services/"):
            used = trial["usage"]
            assert [sample["metric"] for sample in trial["samples"]] == ["rate", "latency_p99"]
            assert 0 < used["service_seconds"] < used["user_seconds"] + used["system_seconds"]
    assert list(scratch.iterdir()) == []


@pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
def test_under_apptainer_as_a_user_who_is_not_in_the_containers_passwd(image, user, users_folder, monkeypatch):
    """Apptainer itself needs a name on the host, and would copy that into the container."""
    monkeypatch.setenv("HOME", str(users_folder))
    (users_folder / "passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    enter = ["apptainer", "--silent", "exec", "--unsquash", "--bind", "passwd:/etc/passwd", image]
    inside = Cli(users_folder, enter, user=user.pw_uid, group=user.pw_gid, extra_groups=[])
    script = "! whoami && exec mitpack run services python --profile smoke --json"
    assert_all_passed(json.loads(inside("sh", "-c", script).stdout))


@pytest.fixture(scope="module")
def docker(image, tmp_path_factory):
    """The tests' Containerfile builds only the slim image, so Docker gets the files of the full one."""
    if not os.environ.get("MITPACK_DOCKER"):
        pytest.skip("Docker is tested only by `make test` as root")
    command = shlex.split(os.environ["MITPACK_DOCKER"])
    root = tmp_path_factory.mktemp("full") / "root"
    start = re.search(r"(\d+)-\d+ *\|FS", subprocess.check_output(["apptainer", "sif", "list", image], text=True))[1]
    large = [f"opt/mitpack/share/mitpack/{name}" for name in ("combustion", "geant4", "hadoop", "hep", "plasma")]
    unpack = ["unsquashfs", "-quiet", "-no-progress", "-offset", start, "-dest", root, "-excludes", image, *large]
    subprocess.run(unpack, check=True)
    with subprocess.Popen(["tar", "-C", root, "--exclude=./.singularity.d", "-c", "."], stdout=subprocess.PIPE) as tar:
        settings = ["--change", 'ENTRYPOINT ["/opt/mitpack/bin/as-caller"]', "--change", "WORKDIR /work"]
        subprocess.run([*command, "import", *settings, "-", "mitpack-full"], stdin=tar.stdout, check=True)
    shutil.rmtree(root)
    return command


@pytest.mark.parametrize("uid", [0, NAMELESS], ids=["root", "not in passwd"])
def test_under_docker(docker, tmp_path, uid):
    os.chown(tmp_path, uid, uid)
    options = ["--rm", "--read-only", "--network", "none", "--user", f"{uid}:{uid}", "--volume", f"{tmp_path}:/work"]
    mitpack = Cli(tmp_path, [*docker, "run", *options, "mitpack-full"])
    assert_all_passed(mitpack.json("run", "services", "python", *SMOKE))
    assert {path.stat().st_uid for path in tmp_path.rglob("*")} == {uid}


def processes(folder):
    """The names of all that runs for a benchmark, by pid. Servers overwrite their variables, but not their folder."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def named(folder, name):
    return [pid for pid, own in processes(folder).items() if own == name]


def status(pid, field):
    return re.search(rf"^{field}:\s+(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def shared_memory_made_by(pids):
    rows = map(str.split, Path("/proc/sysvipc/shm").read_text().splitlines()[1:])
    return [row for row in rows if int(row[4]) in pids]


@contextmanager
def running(packed, scratch, *arguments):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with packed.start(*arguments, *SMOKE, "--scratch", scratch, preexec_fn=heed_ctrl_c) as mitpack:
        try:
            yield mitpack
        finally:
            mitpack.terminate()


def runner_of(scratch):
    """Apptainer's own process is not the runner, and would pass on no SIGKILL."""
    return int(status(named(scratch, "mitpack-supervi")[0], "PPid"))


@pytest.mark.parametrize("name", SERVERS)
@pytest.mark.parametrize("end", ["Ctrl-C", "time limit", "SIGKILL"])
def test_no_server_is_left(packed, tmp_path, name, end):
    scratch = tmp_path / "scratch"
    limit = 10 if end == "time limit" else 600
    arguments = ["run", f"services/{name}", "--set", f"services/{name}.{LONG[name]}", "--time-limit", limit]
    with running(packed, scratch, *arguments) as mitpack:
        wait_for(lambda: named(scratch, SERVERS[name]) and any(scratch.glob("*/trial-*/states")))
        servers = named(scratch, SERVERS[name])
        if end != "time limit":
            os.kill(runner_of(scratch), signal.SIGINT if end == "Ctrl-C" else signal.SIGKILL)
        said = mitpack.communicate()[1]
    wait_for(lambda: not processes(scratch) and not any(Path(f"/proc/{pid}/cwd").exists() for pid in servers), 20)
    assert shared_memory_made_by(servers) == []
    assert ("passed the time limit" in words(said)) == (end == "time limit")


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_is_closed_to_other_users(packed, tmp_path, name):
    scratch = tmp_path / "scratch"
    with running(packed, scratch, "run", f"services/{name}", "--set", f"services/{name}.{LONG[name]}"):
        wait_for(lambda: any(scratch.glob("*/trial-*/states")))
        server = min(named(scratch, SERVERS[name]))
        if Path(f"/proc/{server}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
            assert listeners(server) == []
            (socket,) = (path for path in scratch.glob("*/service-*/**/*") if path.is_socket())
            assert any(folder.stat().st_mode & 0o077 == 0 for folder in socket.parents if scratch in folder.parents)
        else:
            assert [address.split(":")[0] for address in listeners(server)] == ["0100007F"]


@pytest.mark.skipif(
    "conditional enabled" not in Path("/proc/self/status").read_text(),
    reason="this machine cannot switch indirect branches for one process",
)
@pytest.mark.parametrize("name", SERVERS)
def test_live_switches_every_process_of_the_server(packed, tmp_path, name):
    scratch = tmp_path / "scratch"
    states = {}

    def has_ended():
        for pid in named(scratch, SERVERS[name]):
            with suppress(OSError):
                service = Path(f"/proc/{pid}/cwd").readlink().relative_to(scratch).parts[1]
                states.setdefault(service, set()).add(status(pid, "SpeculationIndirectBranch"))
        return mitpack.poll() is not None

    with running(packed, scratch, "live", f"services/{name}", "--toggle", "indirect-branch", "--pairs", 1) as mitpack:
        wait_for(has_ended, seconds=120, pause=0.1)
        said = mitpack.stdout.read()
    assert mitpack.returncode == 0
    assert sorted(map(list, states.values())) == [["conditional disabled"], ["conditional enabled"]]
    assert "Only the client" not in words(said)


MEASURE_POSTGRES = 'pgbench --no-vacuum --protocol=prepared --log "$@"'
MEASURE_VALKEY = 'valkey-benchmark -s "$socket"'


def before_pgbench(sql):
    return "postgres.sh", MEASURE_POSTGRES, f"ask --command '{sql}'; {MEASURE_POSTGRES}"


def before_valkey(command):
    return "valkey.sh", MEASURE_VALKEY, f"ask {command} >/dev/null; {MEASURE_VALKEY}"


@pytest.mark.parametrize(
    ("name", "fault", "cause"),
    [
        ("postgres-read", before_pgbench("DELETE FROM pgbench_accounts WHERE aid = 7"), "accounts are missing"),
        ("postgres-write", before_pgbench("UPDATE pgbench_tellers SET tbalance = 1"), "balances do not add up"),
        (
            "postgres-write",
            before_pgbench("CREATE RULE lose AS ON INSERT TO pgbench_history DO INSTEAD NOTHING"),
            "history does not have the transactions",
        ),
        ("postgres-write", before_pgbench("DROP TABLE pgbench_tellers"), "Run was aborted"),
        ("valkey", before_valkey("FLUSHALL"), "Not every request found its key"),
        ("valkey-pipelined", before_valkey("SET key:000000000007 wrong"), "does not answer with the values"),
        ("nginx", ("nginx.conf", "root pages;", "root elsewhere;"), "Non-2xx"),
        ("nginx-connect", ("nginx.conf", "root pages;", "return 200 short;"), "answer_bytes is"),
        ("nginx", ("nginx.conf", "root pages;", "root pages; rewrite ^/7$ /8;"), "not answer with the file 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors_and_wrong_answers_fail(packed, name, fault, cause):
    file, old, new = fault
    altered(packed, "services", old, new, file)
    assert cause in failure(packed, name) + log_of(packed)


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "cause"),
    [
        ("import", "imports.py", "sys.path.insert(0, str(folder))", f"sys.path.append({PACKAGES!r})", "did not come"),
        (
            "loader",
            "loader.py",
            "place(number)).read_bytes()",
            "place(number % 499)).read_bytes()",
            "content was wrong",
        ),
        ("interpreter", "queens.py", " and row - column not in falling", "", "placements is"),
    ],
)
def test_python_that_does_other_work_fails(packed, name, file, old, new, cause):
    altered(packed, "python", old, new, file)
    assert cause in failure(packed, name) + log_of(packed)
