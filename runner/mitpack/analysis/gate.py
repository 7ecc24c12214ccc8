"""What `--fail-above` trips on."""

from collections.abc import Iterator, Sequence

from mitpack.records.comparison import Comparison, Mean, Row, Verdict, with_steps


def above(comparisons: Sequence[Comparison], limit_pct: float, verdict: Verdict) -> Iterator[Row | Mean]:
    for comparison in with_steps(comparisons):
        judged: list[Row | Mean] = [*(row for row in comparison.rows if not row.control), *comparison.means]
        yield from (row for row in judged if row.verdict == verdict and row.cost_pct > limit_pct)
