"""mdtest's table of rates. It prints no single iterations, so each reading is the mean over them."""

import re

from mitpack.parsers._mpi import refuse_failure, sections, switches
from mitpack.parsers.result import OutputError, Reading, Result, number

SIGNATURE = re.compile(r"^mdtest-\S{1,40} was launched with \d+ total task", re.M)

# An operation that fails is only a warning to mdtest, and still counts towards its rate.
_ERRORS = (
    r"^ERROR\b|FAILED in \w"
    r"|WARNING: unable to (?:create|mknode|open|stat|read|write|verify|remove|rename) (?:file|dir|write)"
    r"|WARNING: [^\n]{0,40}unlink\(\)"
)
_COMMAND = re.compile(r"^Command line used: (.*)", re.M)
_API = re.compile(r" '?-a[= ']{1,3}(\w{1,20})")
_TASKS = re.compile(r"^(\d{1,9}) tasks, (\d{1,20}) (?:file|director)", re.M)
_TABLE = re.compile(r"^SUMMARY", re.M)
_ROW = re.compile(r"^ {1,8}(File|Directory|Tree) (\w+)([^\n]*)\n", re.M)
_KINDS = ("File", "Directory", "Tree")


def parse(text: str) -> list[Result]:
    refuse_failure(text, "mdtest", _ERRORS)
    runs = sections(SIGNATURE, text)
    if not runs:
        raise OutputError("mdtest did not start")
    results = []
    for run in runs:
        command, tests = _COMMAND.search(run), sections(_TASKS, run)
        if not (command and tests and "\n-- finished at " in tests[-1]):
            raise OutputError("mdtest's output ends before it finished")
        options = " ".join([*_API.findall(command[1])[:1], *switches(command[1], ignored="adinpvxGPV")[:40]])
        results += [_result(test, options) for test in tests]
    return results


def _result(test: str, options: str) -> Result:
    ranks, items = map(int, _TASKS.findall(test)[0])
    # A table of times may follow, with the same rows.
    rates = [table for table in sections(_TABLE, test) if table.startswith(("SUMMARY:", "SUMMARY rate"))]
    if len(rates) != 1:
        raise OutputError(f"mdtest printed {len(rates)} tables of rates for one test. With -Z it prints only times")
    readings = []
    for kind, operation, rest in sorted(_ROW.findall(rates[0]), key=lambda row: _KINDS.index(row[0])):
        cells, metric = rest.replace(":", " ").split(), f"{kind.lower()}_{operation}"
        if len(cells) < 4:
            raise OutputError(f"mdtest's row for {metric[:40]} is incomplete")
        # Max, Min, Mean, Std Dev. A phase that was not run has zeros.
        if mean := number(cells[-2], metric):
            readings.append(Reading(metric, mean, "ops/s"))
    if not readings:
        raise OutputError("mdtest's table has no rate")
    return Result(
        configuration=f"tasks={ranks} items={items} {options}".strip(),
        readings=tuple(readings),
        facts={"ranks": ranks, "items": items},
    )
