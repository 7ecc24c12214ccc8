"""HPL's report: for each configuration a result row, then its residual check (testing/ptest/HPL_pdtest.c)."""

import re

from mitpack.parsers.result import OutputError, Reading, Result, number

SIGNATURE = re.compile(r"HPLinpack \d|^T/V +N +NB +P +Q|HPL-NVIDIA \d", re.M)

_ROW = re.compile(r"^(W[RC]\w+) +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\d{1,9}) +(\S+) +(\S+)", re.M)
_RESIDUAL = re.compile(r"^\|\|Ax-b\|\|[^=\n]*= *(\S+) \.+ (PASSED|FAILED)", re.M)


def parse(text: str) -> list[Result]:
    rows = list(_ROW.finditer(text))
    if not rows:
        raise OutputError("HPL printed no result row")
    ends = [row.start() for row in rows[1:]] + [len(text)]
    return [_result(row, text[row.end() : end]) for row, end in zip(rows, ends, strict=True)]


def _result(row: re.Match[str], after: str) -> Result:
    variant, n, nb, p, q, seconds, rate = row.groups()
    residuals = _RESIDUAL.findall(after)
    if not residuals:
        raise OutputError("HPL's result row is not followed by its residual check")
    for residual, verdict in residuals:
        if verdict != "PASSED":
            raise OutputError(f"HPL's residual check failed, with a scaled residual of {residual}")
    return Result(
        configuration=f"{variant} N={n} NB={nb} P={p} Q={q}",
        readings=(Reading("rate", number(rate, "Gflops"), "GFLOP/s"), Reading("time", number(seconds, "Time"), "s")),
        facts={"n": int(n), "nb": int(nb), "ranks": int(p) * int(q), "residual": number(residuals[0][0], "residual")},
    )
