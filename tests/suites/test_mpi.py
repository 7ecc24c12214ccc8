"""The parsers of OSU, IOR, mdtest and HPCG."""

import json
import re
import statistics
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitpack.parsers import osu
from mitpack.parsers.result import OutputError
from support import DATA

TOOLS = {name: import_module(f"mitpack.parsers.{name}") for name in ("osu", "ior", "mdtest", "hpcg")}
RECORDED = (DATA / "mpi/osu.txt").read_text()


def logs(corpus, tool):
    paths = sorted(path for path in (corpus / "logs" / tool).iterdir() if ".expected" not in path.name)
    assert paths
    return [(path.read_text(), json.loads(path.with_suffix(".expected.json").read_text())) for path in paths]


def parsed(parser, text):
    try:
        return parser.parse(text)
    except OutputError:
        return []


def located(results, what):
    """The result and the metric that a description such as "write bandwidth, mean, run 2" means."""
    metric = what.partition(",")[0].removeprefix("average ").lower().replace(" ", "_")
    if size := re.search(r"(\d+) bytes", what):
        return next(result for result in results if result.facts["bytes"] == int(size[1])), metric
    run = re.search(r"run (\d+)", what)
    return results[int(run[1]) - 1 if run else 0], metric


@pytest.mark.parametrize("tool", TOOLS)
def test_the_corpus_gives_its_expected_figures(corpus, tool):
    for text, expected in logs(corpus, tool):
        results = parsed(TOOLS[tool], text)
        assert bool(results) == expected["valid"]
        assert len({result.configuration for result in results}) == len(results)
        assert not any("/" in result.configuration for result in results)
        for index, figure in enumerate(expected["metrics"]):
            result, metric = located(results, figure["what"])
            readings = [reading for reading in result.readings if reading.metric == metric]
            summary = max if ", max" in figure["what"] else statistics.mean
            assert summary(reading.value for reading in readings) == pytest.approx(figure["value"], rel=1e-3)
            assert {reading.unit for reading in readings} == {figure["unit"]}
            assert index or result.readings[0].metric == metric


@pytest.mark.parametrize("tool", TOOLS)
def test_a_signature_finds_the_logs_of_its_own_tool_only(corpus, tool):
    for path in (corpus / "logs").glob("*/*"):
        # That one holds only a launcher's usage text.
        if ".expected" not in path.name and path.name != "launch-failed.txt":
            assert bool(TOOLS[tool].SIGNATURE.search(path.read_text(errors="replace"))) == (path.parent.name == tool)


@pytest.mark.parametrize("tool", TOOLS)
def test_no_prefix_of_a_corpus_log_gives_another_figure(corpus, tool):
    for text, _ in logs(corpus, tool):
        whole = parsed(TOOLS[tool], text)
        for end in {*range(0, len(text), 1 + len(text) // 200), *range(max(0, len(text) - 300), len(text))}:
            results = parsed(TOOLS[tool], text[:end])
            assert results == whole[: len(results)]


@given(st.integers(0, len(RECORDED)))
def test_no_prefix_of_osus_output_gives_another_figure(end):
    results = parsed(osu, RECORDED[:end])
    assert results == osu.parse(RECORDED)[: len(results)]


def test_osus_columns_go_by_name():
    rate, _, _, _, allreduce, _ = osu.parse(RECORDED)
    assert [(reading.metric, reading.value) for reading in rate.readings] == [
        ("message_rate", 7365973.90),
        ("bandwidth", 58.93),
    ]
    assert rate.facts == {"bytes": 8, "pairs": 1, "window": 64}
    assert [reading.value for reading in allreduce.readings] == [1.21745]


@pytest.mark.parametrize(
    "text",
    [
        RECORDED.replace("Pass", "Fail", 1),
        RECORDED.replace("58.93", "nan"),
        RECORDED[:-3],
        RECORDED + "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n",
    ],
    ids=["validation", "nan", "cut", "killed"],
)
def test_a_failed_osu_run_is_refused(text):
    with pytest.raises(OutputError):
        osu.parse(text)


@pytest.mark.parametrize(
    ("log", "old", "new"),
    [
        ("ior/v4.0.0-posix-fpp.txt", "\nSummary", "WARNING: Incorrect data on read (256 errors found).\n\nSummary"),
        ("ior/v4.0.0-posix-fpp.txt", "repetitions         : 1", "repetitions         : 2"),
        ("ior/v4.0.0-posix-fpp.txt", "Finished", ""),
        ("mdtest/v4.0.0-shared-dir.txt", "-- finished", "ERROR: verifying the data on read (1 errors)!\n-- finished"),
        ("mdtest/v4.0.0-shared-dir.txt", "SUMMARY", "WARNING: unable to stat file tree/f\nSUMMARY"),
        ("mdtest/v4.0.0-shared-dir.txt", "SUMMARY rate", "SUMMARY time"),
        ("mdtest/v4.0.0-shared-dir.txt", "-- finished", ""),
        ("hpcg/v3.1-two-ranks-64.txt", "Result=PASSED", "Result=FAILED"),
    ],
)
def test_a_failed_run_with_plausible_figures_is_refused(corpus, log, old, new):
    text = (corpus / "logs" / log).read_text()
    assert old in text
    with pytest.raises(OutputError):
        TOOLS[log.partition("/")[0]].parse(text.replace(old, new))
