"""hyperfine's `--export-json`."""

import re

import msgspec
from msgspec import Struct

from mitpack.parsers.result import OutputError, Reading, Result

SIGNATURE = re.compile(r'"results" ?:\s{0,20}\[\s{0,20}\{\s{0,20}"(?:command|name)"|^ +Time \(mean ± \S\):', re.M)


class _Command(Struct):
    command: str
    times: list[float]
    exit_codes: list[int | None] = []


class _Export(Struct):
    results: list[_Command]


def parse(text: str) -> list[Result]:
    if not text.lstrip().startswith("{"):
        raise OutputError("hyperfine's summary has no single times. Run it with --export-json")
    try:
        commands = msgspec.json.decode(text, type=_Export).results
    except (msgspec.DecodeError, RecursionError) as error:
        raise OutputError(f"hyperfine's JSON is cut short or damaged ({error})") from error
    if not commands:
        raise OutputError("hyperfine timed no command")
    for command in commands:
        if failures := [status for status in command.exit_codes if status != 0]:
            raise OutputError(f"the command ended with exit status {failures[0]}")
    return [
        Result(configuration=command.command, readings=tuple(Reading("wall_time", t, "s") for t in command.times))
        for command in commands
    ]
