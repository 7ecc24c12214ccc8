"""Other tools' logs, read as one boot of one node."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from mitpack.errors import InputError
from mitpack.files import MIB, read_limited
from mitpack.host.models import from_name
from mitpack.importing.sheets import LIMIT_MIB
from mitpack.importing.units import read_unit
from mitpack.parsers import PARSERS, TOOLS, recognise
from mitpack.parsers.result import OutputError, Reading, Result
from mitpack.records.host import Condition, Host
from mitpack.records.run import (
    FORMAT,
    UNNAMED,
    Benchmark,
    Metric,
    Run,
    Sample,
    Source,
    Trial,
    WorkloadClass,
    boot_number,
)

_BEGINS_WITHIN = 2 * MIB
_CLASSES: dict[str, WorkloadClass] = {
    **dict.fromkeys(("hpl", "hpcc", "hpcg", "lammps", "nwchem", "lsms", "milc"), "compute"),
    **dict.fromkeys(("ior", "mdtest", "iozone", "dfsio", "fio"), "io"),
    "osu": "mpi",
    "hepscore": "hep",
}


class Origin(Struct, frozen=True, kw_only=True):
    """What logs don't say of themselves."""

    label: str | None
    node: str | None
    boot: str | None
    cpu: str | None


class Logs(Struct, frozen=True):
    files: list[str] = []
    results: list[tuple[str, Result]] = []
    """Each with its tool."""
    notes: list[str] = []


def _text(path: Path) -> str:
    # A crash leaves NULs in a file, and launchers pass on bytes of any encoding. No figure has either.
    text = read_limited(path, LIMIT_MIB).decode("utf-8-sig", "replace").replace("\0", "").replace("\r\n", "\n")
    if not text.strip():
        raise InputError(f"{path}: the file is empty. Check that the job wrote it.")
    return text


def _usable(reading: Reading) -> bool:
    return 0 < reading.value < math.inf


def _results(path: Path, text: str) -> list[tuple[str, Result]]:
    # Looking for every tool is slow, so a large file that is no log is refused by its start.
    tools = recognise(text) if len(text) <= _BEGINS_WITHIN or recognise(text[:_BEGINS_WITHIN]) else []
    if not tools:
        raise InputError(
            f"{path}: not recognised as the log of a benchmark that ran. These are read: {', '.join(TOOLS)}. "
            "A CSV table goes straight to `mitpack compare`."
        )
    try:
        results = [(tool, result) for tool in tools for result in PARSERS[tool](text)]
    except OutputError as error:
        raise InputError(f"{path}: {error}. A failed or unfinished run gives no figure: leave it out.") from error
    if not any(_usable(reading) for _, result in results for reading in result.readings):
        raise InputError(f"{path}: it has no figure above zero. Leave it out.")
    return results


def read_logs(paths: Sequence[Path]) -> Logs:
    """All of them or none, so that a boot is never stored in part."""
    logs, problems = Logs(), []
    seen: dict[bytes, Path] = {}
    for path in paths:
        try:
            text = _text(path)
            digest = hashlib.sha256(text.encode()).digest()
            if digest in seen:
                logs.notes.append(f"{path}: the same as {seen[digest]}, so it counts once.")
                continue
            seen[digest] = path
            results = _results(path, text)
        except InputError as error:
            problems.append(str(error))
            continue
        logs.files.append(path.name)
        logs.results.extend(results)
        if zeros := sum(not _usable(reading) for _, result in results for reading in result.readings):
            logs.notes.append(f"{path}: figures that are printed as zero are left out: {zeros}.")
    if problems:
        raise InputError("\n".join([*problems, *["Nothing was imported."] * (len(paths) > 1)]))
    return logs


def _name(tool: str, result: Result) -> str:
    return f"{tool}/{result.configuration}".removesuffix("/")


def _benchmarks(logs: Logs) -> Iterator[Benchmark]:
    units: dict[tuple[str, str], dict[str, str]] = {}
    for tool, result in logs.results:
        own = units.setdefault((tool, name := _name(tool, result)), {})
        for reading in result.readings:
            if own.setdefault(reading.metric, reading.unit) != reading.unit:
                both = f"{own[reading.metric]} and in {reading.unit}"
                raise InputError(f"{name}: the logs give {reading.metric} in {both}. Import one kind only.")
    for (tool, name), own in units.items():
        metrics = (Metric(name=key, unit=unit, better=read_unit(unit).better or "higher") for key, unit in own.items())
        if own:
            yield Benchmark(name=name, metrics=tuple(metrics), workload_class=_CLASSES.get(tool))


def as_run(logs: Logs, origin: Origin, now: datetime) -> Run:
    """Its id follows from its content, so that importing the same logs again adds no evidence."""
    cpu = from_name(origin.cpu) if origin.cpu else None
    host = Host(name=origin.node or UNNAMED, boot=f"{origin.label or ''}:{origin.boot or ''}", cpu=cpu)
    trials = [
        Trial(
            benchmark=_name(tool, result),
            condition="imported",
            hosts=(host.name,),
            boots=(host.boot,),
            boot_number=boot_number(origin.boot or ""),
            status="ok",
            samples=samples,
        )
        for tool, result in logs.results
        if (samples := tuple(Sample(metric=r.metric, value=r.value) for r in result.readings if _usable(r)))
    ]
    return Run(
        format=FORMAT,
        id=hashlib.sha256(b"".join(sorted(map(msgspec.json.encode, trials)))).hexdigest()[:12],
        kind="imported",
        hosts=(host,),
        conditions=(Condition(id="imported", label=origin.label),),
        benchmarks=tuple(_benchmarks(logs)),
        started=now,
        finished=now,
        trials=tuple(trials),
        source=Source(title=", ".join(logs.files)),
    )
