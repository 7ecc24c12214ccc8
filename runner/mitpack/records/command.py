"""The user's own command, as typed after `--`."""

from collections.abc import Iterable
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct

from mitpack.records.run import Better

DEFAULT_NAME = "command"
ARGUMENTS_FILE: Final = "arguments.json"
HIDDEN = "[hidden]"
FILE_SETTING = "content of "
"""With a file's name as the command has it, the name of the trial's setting that holds the file's hash."""


def without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


class OutputFigure(Struct, frozen=True, kw_only=True):
    """A number in the command's output, which is judged in place of its time."""

    pattern: str
    unit: str
    better: Better


class OwnCommand(Struct, frozen=True, kw_only=True):
    argv: Annotated[tuple[str, ...], Meta(min_length=1)]
    name: str = DEFAULT_NAME
    prepare: str | None = None
    """A shell command that runs before each trial, outside the timing."""
    figure: OutputFigure | None = None
    """The headline, in place of the time."""
    more_figures: tuple[OutputFigure, ...] = ()
    kept_variables: tuple[str, ...] = ()
    """Those that a study records even though they look like secrets."""
    input: str | None = None
    """The file that is its standard input."""
    input_is_lost: bool = False
    """mitpack was given an input that can be read only once, so a trial fails if it reads any."""
    output_folder: str | None = None
    """Where to keep its standard output and its standard error, each whole."""
    secrets: tuple[str, ...] = ()
    """What is known to be secret in `argv` and `prepare`."""

    # A study fills in the rest when it is planned. Otherwise the command runs as mitpack was started.
    folder: str | None = None
    user: str | None = None
    on_host: bool = False
    """Whether it ran through the wrapper, without which the image can't run it again."""
    environment_file: str | None = None
    """Relative to the study's folder."""
    arguments_file: Literal["arguments.json"] | None = None
    """The same. It holds `argv`, `prepare` and `secrets`, which plans from before this was stored have in place."""
    withheld_variables: tuple[str, ...] = ()
    """The names of the secrets that were not recorded."""
    seconds: float | None = None
    """How long it took when it was tried."""

    @property
    def figures(self) -> tuple[OutputFigure, ...]:
        return (self.figure, *self.more_figures) if self.figure else ()

    @property
    def shown_argv(self) -> tuple[str, ...]:
        return tuple(without(self.secrets, word) for word in self.argv)

    @property
    def shown_prepare(self) -> str | None:
        return self.prepare and without(self.secrets, self.prepare)


class Arguments(Struct, frozen=True, kw_only=True):
    """The part of a study's command that only its user may read, since any word of it may be a password."""

    argv: Annotated[tuple[str, ...], Meta(min_length=1)]
    prepare: str | None = None
    secrets: tuple[str, ...] = ()


UNREAD = Arguments(argv=(HIDDEN,))
"""What the plan itself has in their place."""
