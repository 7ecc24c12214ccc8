"""Text that a terminal showed, such as a log or lscpu's output, without colours and line prefixes."""

import re
from pathlib import Path

from mitpack.errors import InputError
from mitpack.files import read_text

_SAMPLE = 100_000
_ESCAPES = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\([AB0])")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_DAY = r"\d{4}-\d\d-\d\d[T ]|(?:[A-Z][a-z]{2} ){1,2}[ \d]\d "
_TIME = rf"(?:{_DAY})?{_CLOCK}(?: 20\d\d(?= ))?"
_PREFIXES = [
    re.compile(f"^(?:{pattern})", re.M)
    for pattern in (
        rf"{_TIME} \S+ [\w.-]+\[\d+\]:(?: |$)",  # journalctl and syslog
        rf"(?:\[{_TIME}\]|{_TIME}|\[ *\d+\.\d+\])(?: |$)",  # ts, dmesg, and the logs of CI and containers
        r" *\d+:(?: |$)",  # srun --label
        r"\[\d+,\d+\] ?<std(?:out|err)>:",  # mpirun --tag-output
        r"\[\d+\](?: |$)",  # mpiexec -prepend-rank
        r">(?: |$)",  # a quotation in a mail or an issue
    )
]
# As pdsh, clush, `grep -H` and docker compose print. stress-ng and redis-benchmark begin their own lines like that.
_OWN_BEGINNING = r"stress-ng:|\w+: rps=|[A-Z_]+: [\d.,]+ requests per second"
_NAMED = re.compile(rf"^(?!{_OWN_BEGINNING})(?:\[[\w.@-]+\]|[\w.@/-]+(?::| +\|))(?: |$)", re.M)


def _begins_nearly_all(prefix: re.Pattern[str], lines: list[str]) -> bool:
    """A launcher's own messages have no prefix."""
    return sum(bool(prefix.match(line)) for line in lines) >= 0.8 * len(lines)


def _without_prefix(path: Path, text: str) -> str:
    lines = [line for line in text[:_SAMPLE].split("\n") if line.strip()]
    for prefix in _PREFIXES:
        if _begins_nearly_all(prefix, lines):
            return prefix.sub("", text)
    if len(lines) < 2 or not all(map(_NAMED.match, lines)):
        return text
    names = {_NAMED.findall(line)[0].strip() for line in lines}
    if len(names) == 1:
        return _NAMED.sub("", text)
    # In a list of `key: value` lines, such as lscpu's, hardly any key comes twice.
    if len(names) * 2 <= len(lines):
        some = " ".join(sorted(names)[:3])
        raise InputError(
            f"{path}: its lines begin with the names of several machines or files, such as {some} "
            "Split it into one file for each."
        )
    return text


def read_transcript(path: Path, limit_mib: int) -> str:
    # A crash leaves NULs in a file, and launchers pass on bytes of any encoding. No figure has either.
    text = read_text(path, limit_mib, errors="replace").replace("\0", "").lstrip("\ufffd")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    # A web page keeps columns aligned with no-break spaces.
    text = text.replace("\xa0", " ")
    if not text or text.isspace():
        raise InputError(f"{path}: the file is empty. Check that it was written.")
    return _without_prefix(path, text)
