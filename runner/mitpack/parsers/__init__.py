"""Benchmark output, turned into figures. A parser refuses a run that failed or was cut short."""

from collections.abc import Callable

from mitpack.parsers import fio, hpl, lines
from mitpack.parsers.result import Result

PARSERS: dict[str, Callable[[str], list[Result]]] = {"fio": fio.parse, "hpl": hpl.parse, "mitpack": lines.parse}
"""By the name that a suite file gives as `parser`."""
