"""The options of a command that the user gives after `--`."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from mitpack.catalog.own import check_words, checked_figures, checked_name
from mitpack.errors import InputError
from mitpack.records.command import OwnCommand
from mitpack.records.run import Better
from mitpack.run.own_command import as_started

Command = Annotated[list[str] | None, Parameter(parse=False)]


@Parameter(name="*", group="Your own command, after --")
@dataclass(frozen=True, kw_only=True)
class CommandOptions:
    """Those that say how it is run."""

    name: str | None = None
    """The name of your command in the results. By default it is "command"."""
    prepare: Annotated[str | None, Parameter(metavar="SHELL-COMMAND")] = None
    """A shell command that runs before each trial, outside the timing."""
    input: Annotated[str | None, Parameter(metavar="FILE")] = None
    """The file that each trial reads as its standard input. Ending the line with < FILE does the same."""
    keep_env: Annotated[tuple[str, ...], Parameter(metavar="NAME", show_default=False)] = ()
    """A variable that a study records even though it looks like a secret."""

    def command(self, words: list[str] | None) -> OwnCommand | None:
        if words is None and self == type(self)():
            return None
        if not words:
            raise InputError("There is no command after `--`. End the line with one, as in: -- ./solver input.dat")
        check_words([*words, self.prepare or ""])
        typed = OwnCommand(
            argv=tuple(words),
            name=checked_name(self.name),
            prepare=self.prepare,
            input=self.input,
            kept_variables=self.keep_env,
        )
        return as_started(typed)


@Parameter(name="*", group="Your own command, after --")
@dataclass(frozen=True, kw_only=True)
class OwnOptions(CommandOptions):
    pattern: Annotated[tuple[str, ...], Parameter(metavar="REGEX", show_default=False)] = ()
    """Judge a number in the output, and not the time. The one (group) of this regular expression is the number.
    Repeat it for more numbers, with --unit and --better. The first is the headline."""
    unit: Annotated[tuple[str, ...], Parameter(metavar="UNIT", show_default=False)] = ()
    """The unit of that number."""
    better: Annotated[tuple[Better, ...], Parameter(show_default=False)] = ()
    """Whether a lower or a higher number is better."""

    def command(self, words: list[str] | None) -> OwnCommand | None:
        figures = checked_figures(self.pattern, self.unit, self.better)
        typed = super().command(words)
        if typed is None or not figures:
            return typed
        return replace(typed, figure=figures[0], more_figures=tuple(figures[1:]))


AS_IT_IS = CommandOptions()
OWN = OwnOptions()
