"""Benchmark output, turned into figures. A parser refuses a run that failed or was cut short.

Each tool's module has a `parse` and a `SIGNATURE` that recognises its output, and is loaded when it is first used.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from mitpack.parsers import lines
from mitpack.parsers.result import Result

TOOLS = sorted(name for _, name, _ in iter_modules(__path__) if name not in ("lines", "result") and name[0] != "_")


def _parse(tool: str, text: str) -> list[Result]:
    results: list[Result] = import_module(f"{__name__}.{tool}").parse(text)
    return results


def recognise(text: str) -> list[str]:
    """The tools whose output is in a log. A job's log may hold several."""
    found = [tool for tool in TOOLS if import_module(f"{__name__}.{tool}").SIGNATURE.search(text)]
    # HPCC's log holds a whole report of HPL's.
    return [tool for tool in found if tool != "hpl" or "hpcc" not in found]


PARSERS: dict[str, Callable[[str], list[Result]]] = {tool: partial(_parse, tool) for tool in TOOLS}
"""By the name that a suite file gives as `parser`."""
PARSERS["mitpack"] = lines.parse
