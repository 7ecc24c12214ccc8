"""The user's own command as a benchmark: from its options to a record, to a job, and back to its options."""

import re
from collections.abc import Collection, Sequence
from itertools import zip_longest
from pathlib import Path

from mitpack.catalog.planning import Job, Place
from mitpack.catalog.schema import WALL_TIME, BenchmarkSpec, Suite
from mitpack.errors import InputError
from mitpack.parsers.described import MetricSpec
from mitpack.records.command import DEFAULT_NAME, HIDDEN, OutputFigure, OwnCommand, without
from mitpack.records.run import Better, normal_name

_TIME_LIMIT = 24 * 3600
_FIGURE = "figure"
# With no slash, it can't be taken for one of the pack's benchmarks.
_NAME = re.compile(r"\w[\w.+ -]{0,63}")


def checked_name(name: str | None) -> str:
    name = normal_name(name or DEFAULT_NAME).strip()
    if not _NAME.fullmatch(name):
        raise InputError(f"--name {name!r}: use up to 64 letters, digits, spaces, '-', '_', '+' and '.'.")
    return name


def check_words(words: Sequence[str]) -> None:
    if any(HIDDEN in word for word in words):
        raise InputError(f"The command has {HIDDEN} where mitpack left out a secret. Put the secret back in its place.")


def _check_pattern(pattern: str) -> None:
    try:
        groups = re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"--pattern is no regular expression: {error}. Use Python's syntax, in quotes.") from error
    if groups != 1:
        raise InputError("--pattern needs exactly one (group), around the number, as in 'Loop time: (\\S+)'.")


def checked_figures(patterns: Sequence[str], units: Sequence[str], better: Sequence[Better]) -> list[OutputFigure]:
    """The first unit and direction belong to the first pattern, and so on."""
    if not patterns and (units or better):
        raise InputError("--unit and --better describe the figure that --pattern finds. Give --pattern too.")
    for pattern in patterns:
        _check_pattern(pattern)
    if len(better) != len(patterns):
        raise InputError(
            "With each --pattern, say which way is better: --better lower for a time, or higher for a rate."
        )
    if units and len(units) != len(patterns):
        raise InputError("Give one --unit for each --pattern, in the same order, or none at all.")
    figures = [
        OutputFigure(pattern=pattern, unit=normal_name(unit or "units"), better=direction)
        for pattern, unit, direction in zip_longest(patterns, units, better)
    ]
    names = [WALL_TIME, *_metric_names(figures)]
    if len(set(names)) < len(names):
        raise InputError(f"--pattern: give each (?P<NAME>group) a name of its own, other than {WALL_TIME}.")
    return figures


def _metric_names(figures: Sequence[OutputFigure]) -> list[str]:
    """Several figures go by the names of their groups, as in (?P<latency>...), or else by their numbers."""
    if len(figures) == 1:
        return [_FIGURE]
    return [
        next(iter(re.compile(figure.pattern).groupindex), f"{_FIGURE}_{number}")
        for number, figure in enumerate(figures, start=1)
    ]


def own_job(command: OwnCommand, summary: str, time_limit: float | None, scratch: Path) -> Job:
    """Its exit status, and the figures if it has any, are the only checks that there can be."""
    metrics = [
        MetricSpec(name=name, unit=figure.unit, better=figure.better, pattern=figure.pattern)
        for name, figure in zip(_metric_names(command.figures), command.figures, strict=True)
    ]
    metrics.append(MetricSpec(name=WALL_TIME, unit="s", better="lower"))
    # A run stores a hash of these two, against which others could test their guesses at a secret.
    words = (*command.shown_argv, "<", command.input) if command.input else command.shown_argv
    prepare = (command.shown_prepare,) if command.shown_prepare else None
    spec = BenchmarkSpec(
        workload_class="compute", command=words, prepare=prepare, metrics=tuple(metrics), summary=summary
    )
    return Job(
        name=command.name,
        suite=Suite(name=DEFAULT_NAME, folder=Path(), share=Path()),
        spec=spec,
        command=command.argv,
        seconds=command.seconds or 1,
        time_limit=time_limit or _TIME_LIMIT,
        place=Place(disks=(scratch,)),
        own=command,
    )


def as_arguments(command: OwnCommand) -> Sequence[str]:
    """The end of a command line that names this command again. It is printed, and so has no known secret."""
    arguments = []
    if command.name != DEFAULT_NAME:
        arguments.append(f"--name={command.name}")
    if command.prepare:
        arguments.append(f"--prepare={command.shown_prepare}")
    if command.input:
        arguments.append(f"--input={command.input}")
    for figure in command.figures:
        arguments += [f"--pattern={figure.pattern}", f"--unit={figure.unit}", f"--better={figure.better}"]
    return [*arguments, "--", *command.shown_argv]


def typed_again(arguments: Sequence[str], input_file: str | None, secrets: Collection[str]) -> list[str]:
    """mitpack's own arguments, for printing. The shell took a redirection out of them, and put secrets in."""
    words = [without(secrets, word) for word in arguments]
    end = words.index("--")
    if input_file and not any(word.partition("=")[0] == "--input" for word in words[:end]):
        words.insert(end, f"--input={input_file}")
    return words
