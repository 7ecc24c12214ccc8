"""fio's `--output-format=json`, with the messages that fio prints around it."""

import json
import re

import msgspec
from msgspec import Struct

from mitpack.parsers.result import OutputError, Reading, Result


class _Direction(Struct):
    bw: float = 0
    """KiB/s in every version. Only 3.x has `bw_bytes`, and `io_bytes` was in KiB before it had `io_kbytes`."""
    bw_bytes: float | None = None
    iops: float = 0
    io_bytes: int = 0
    io_kbytes: int | None = None
    short_ios: int = 0


class _Job(Struct):
    jobname: str
    read: _Direction
    write: _Direction
    error: int = 0


class _Report(Struct):
    jobs: list[_Job] = []
    client_stats: list[_Job] = []


def parse(text: str) -> list[Result]:
    # An interrupted fio still prints a well-formed report with error 0.
    if signal := re.search(r"fio: terminating on signal \d+", text):
        raise OutputError(f"fio was interrupted ({signal[0]})")
    start = re.search(r'\{\s*"fio version"', text)
    if not start:
        raise OutputError("fio printed no JSON report")
    try:
        report = msgspec.convert(json.JSONDecoder().raw_decode(text, start.start())[0], _Report)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise OutputError(f"fio's JSON report is cut short or damaged ({error})") from error
    jobs = report.jobs or report.client_stats
    if failed := next((job for job in jobs if job.error), None):
        raise OutputError(f"fio's job {failed.jobname} ended with error {failed.error}")
    # Under client and server, one more entry holds the total of the others.
    jobs = [job for job in jobs if job.jobname == "All clients"] or jobs
    if not jobs:
        raise OutputError("fio's report has no job")
    return [_result(job) for job in jobs]


def _result(job: _Job) -> Result:
    readings: list[Reading] = []
    facts: dict[str, float] = {"short_ios": job.read.short_ios + job.write.short_ios}
    for name, moved in (("read", job.read), ("write", job.write)):
        facts[f"{name}_bytes"] = moved.io_bytes * (1024 if moved.io_kbytes is None else 1)
        if moved.io_bytes:
            bandwidth = moved.bw * 1024 if moved.bw_bytes is None else moved.bw_bytes
            readings += [
                Reading(f"{name}_bandwidth", bandwidth / 2**20, "MiB/s"),
                Reading(f"{name}_iops", moved.iops, "IOPS"),
            ]
    return Result(configuration=job.jobname, readings=tuple(readings), facts=facts)
