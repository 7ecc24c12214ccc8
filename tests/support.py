"""Driving the command line as a user does."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import printed_commands

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = CHECKOUT / "tests" / "data"

SUITE_HEAD = """\
format = 1

[defaults]
class = "compute"
metrics = [{ name = "time", unit = "s", better = "lower", pattern = '^took (\\S+)' }]
check.output = '^done$'
"""
GOOD = "echo took 2; echo done"


class Cli:
    """Calls mitpack in a folder, and holds it to an exit status, to no traceback and to next commands that parse."""

    def __init__(self, folder, program=(sys.executable, "-m", "mitpack"), **process_options):
        self.folder, self.program, self.process_options = folder, list(map(str, program)), process_options

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [*self.program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | self.process_options | options,
        )

    def __call__(self, *arguments, status=0, **options):
        with self.start(*arguments, **options) as process:
            out, err = process.communicate()
        assert "Traceback" not in err, err
        assert process.returncode == status, out + err
        if "--help" not in arguments:
            for suggestion in printed_commands.suggested(out + err):
                printed_commands.check(suggestion)
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, command, *arguments, **options):
        return json.loads(self(command, "--json", *arguments, **options).stdout)

    def refusal(self, *arguments, **options):
        done = self(*arguments, status=2, **options)
        assert done.stdout == ""
        return done.stderr

    def stored(self):
        """The one run in the default output folder."""
        (path,) = self.folder.glob("results/*/run.json")
        return json.loads(path.read_text())

    def suite(self, text):
        """Write the suite `lab`, and return the arguments that select it."""
        (self.folder / "lab").mkdir(exist_ok=True)
        (self.folder / "lab/suite.toml").write_text(text)
        return ["lab", "--suites", "lab"]

    def scripts(self, extra="", **scripts):
        """A suite with one benchmark for each shell script. `extra` adds to its defaults."""
        tables = [f"[benchmarks.{name}]\ncommand = {json.dumps(['sh', '-c', text])}" for name, text in scripts.items()]
        return self.suite("\n".join([SUITE_HEAD, extra, *tables]))


def wait_for(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def words(text):
    """Text without its line wrapping."""
    return " ".join(text.split())


def lost(stored, read, place="$"):
    """The places of the stored values that reading dropped or changed. Keys that were added since don't matter."""
    if isinstance(stored, dict) and isinstance(read, dict):
        for key, value in stored.items():
            yield from lost(value, read.get(key, "the key is gone"), f"{place}.{key}")
    elif isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        for index, pair in enumerate(zip(stored, read, strict=True)):
            yield from lost(*pair, f"{place}[{index}]")
    elif stored != read:
        yield place
