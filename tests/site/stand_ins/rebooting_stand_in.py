"""Stands in for `sudo sh SCRIPT COMMAND`, which would reboot this machine: rebooting_stand_in.py SCRIPT COMMAND

Only the plan at the top of the script is run. `start` stores an invented run for each of its boots, and their report.
"""

import re
import subprocess
import sys
from pathlib import Path

import labs
from invented import save


def main(script_path, command):
    script = Path(script_path).read_text()
    if not re.search(rf"^ +{command}\) ", script.partition("\nmain() {")[2], re.M):
        raise SystemExit(f"The script has no command {command}.")
    plan, marker, _ = script.partition("\nBASE=/var/lib/")
    assert marker
    question = 'echo "$STUDY"; echo "$ORDER"'
    folder, order = subprocess.check_output(["sh", "-c", f"{plan}\n{question}"], text=True).splitlines()
    if command == "start":
        save(Path(folder), *labs.study_runs(1, boots=len(order.split()) // 2))
        report = ["report", folder, "--output", f"{folder}/report"]
        subprocess.run([sys.executable, "-m", "mitpack", *report], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
