"""Run one command under mitpack-supervise, and read what mitpack-enter reported."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from mitpack.host.cpu import Fields, first, split_fields
from mitpack.parsers.result import OutputError
from mitpack.records.run import Usage


class Ending(Struct, frozen=True):
    ending: Literal["finished", "timed-out", "stopped"]
    status: int
    seconds: float
    usage: Usage


def supervise(
    supervisor: Path, argv: Sequence[str], *, limit: float, log: Path, cwd: Path | None, env: Mapping[str, str]
) -> Ending:
    """Sleeps until the command's whole tree is gone, also when an interrupt cuts it short."""
    with subprocess.Popen(
        [str(supervisor), str(limit), str(log), *argv],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            report, complaint = process.communicate()
        finally:
            process.terminate()
            process.wait()
    if process.returncode:
        raise OutputError(f"its supervisor failed: {complaint.decode(errors='replace').strip() or 'it was killed'}")
    return msgspec.json.decode(report, type=Ending)


def reported_statuses(report: str) -> list[Fields]:
    """One for each measured process, by rank."""
    statuses = [split_fields(paragraph) for paragraph in report.split("\n\n") if paragraph.strip()]
    return sorted(statuses, key=lambda status: int(first(status, "rank") or 0))
