"""What the runner itself takes: for each trial, during one, and to start.

Usage: python benchmarks/overhead.py IMAGE

A tool's time for each trial is the difference between many trials and few of `echo 1`, which leaves its start out.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from statistics import median

from measuring import in_image

_SUITE = """format = 1
[defaults]
class = "compute"
metrics = [{ name = "one", unit = "s", better = "lower", pattern = '(1)' }]
check.output = "1"
[benchmarks]
empty.command = ["echo", "1"]
asleep.command = ["sh", "-c", "touch \\"$0\\"; sleep 8; echo 1", "STARTED"]
"""
_REFRAME = """import reframe
import reframe.utility.sanity as sanity

@reframe.simple_test
class Empty(reframe.RunOnlyRegressionTest):
    valid_systems = valid_prog_environs = ["*"]
    executable = "/bin/echo 1"
    sanity_patterns = sanity.assert_true(1)
"""
_MITPACK = [sys.executable, "-m", "mitpack"]
_TOOLS: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "mitpack": (500, lambda n: [*_MITPACK, "run", "lab/empty", "--suites=lab", f"--trials={n}"]),
    "hyperfine": (500, lambda n: ["hyperfine", "--shell=none", f"--runs={n}", "/bin/echo 1"]),
    "pyperf": (100, lambda n: ["pyperf", "command", "-p1", f"-n{n}", "-l1", "-w0", "/bin/echo", "1"]),
    "ReFrame": (30, lambda n: ["reframe", "-c", "empty.py", "--run", "--exec-policy=serial", f"--repeat={n}"]),
}


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"HOME": str(Path.cwd())})
    return time.perf_counter() - start


def _for_each_trial() -> None:
    times: dict[str, list[float]] = {name: [] for name in _TOOLS}
    _seconds(_TOOLS["mitpack"][1](1))  # It builds its launchers.
    for _ in range(3):
        for name, (count, command) in _TOOLS.items():
            times[name].append((_seconds(command(count + 2)) - _seconds(command(2))) / count)
    for name, own in times.items():
        print(f"| One trial, {name} | {1000 * median(own):.1f} ms |")


def _during_a_trial(mitpack: list[str]) -> None:
    def used() -> tuple[int, int]:
        status = dict(line.split(":") for line in (runner / "status").read_text().splitlines() if line.count(":") == 1)
        return int((runner / "schedstat").read_text().split()[0]), int(status["VmRSS"].split()[0])

    command = [*mitpack, "run", "lab/asleep", "--suites=lab", "--profile=smoke", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.1)
        runner = Path(
            "/proc", subprocess.check_output(["pgrep", "-f", "python.* -m mitpack run lab/asleep"], text=True).strip()
        )
        before = used()[0]
        time.sleep(5)
        after, kib = used()
        assert json.loads(process.communicate()[0])["benchmarks"][0]["trials"] == 1
    print(f"| The runner during a trial | {(after - before) / 1e6:.1f} ms of CPU in 5 s; {kib * 1024 / 1e6:.0f} MB |")


def main() -> None:
    enter = in_image(sys.argv[1])
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, chdir(folder):
        Path("lab").mkdir()
        Path("lab/suite.toml").write_text(_SUITE.replace("STARTED", f"{folder}/started"))
        Path("empty.py").write_text(_REFRAME)
        _for_each_trial()
        _during_a_trial([*enter, "mitpack"])
        for word in ("--help", "host", "list"):
            timing = ["hyperfine", "--shell=none", "--runs=20", "--export-json=start.json", f"mitpack {word}"]
            subprocess.run([*enter, *timing], check=True, capture_output=True)
            seconds = json.loads(Path("start.json").read_text())["results"][0]["median"]
            print(f"| `{word}`, within the image | {seconds:.2f} s |")


if __name__ == "__main__":
    main()
