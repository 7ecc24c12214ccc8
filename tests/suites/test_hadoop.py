import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mitpack.parsers import dfsio
from mitpack.parsers.result import OutputError
from support import DATA

REPORT = (DATA / "hadoop/read.txt").read_text()
RECORDS = {"2014-four-writes": 4, "2016-hadoop-0.20": 9, "2018-write-read-appended": 45, "2019-single-write": 1}
METRICS = {"throughput": "throughput", "average IO rate": "average_rate", "exec time": "time"}


def figures(result):
    return {reading.metric: (reading.value, reading.unit) for reading in result.readings}


@pytest.mark.parametrize("name", RECORDS)
def test_real_logs_give_their_figures(corpus, name):
    results = dfsio.parse((corpus / f"logs/dfsio/{name}.log").read_text())
    assert (len(results), results[0].readings[0].metric) == (RECORDS[name], "throughput")
    for figure in json.loads((corpus / f"logs/dfsio/{name}.expected.json").read_text())["metrics"]:
        test, what, record = re.fullmatch(r"(write |read |)(.+?)(?:, record (\d+))?", figure["what"]).groups()
        result = results[int(record or 1) - 1]
        assert result.configuration.startswith(test)
        assert figures(result)[METRICS[what]] == (figure["value"], figure["unit"].replace("mb/sec", "MiB/s"))


def test_the_signature_finds_its_own_logs_and_no_others(corpus):
    logs = [log for log in corpus.glob("logs/*/*") if log.is_file() and not log.name.endswith(".expected.json")]
    found = {log for log in logs if dfsio.SIGNATURE.search(log.read_text(errors="replace"))}
    assert found == {corpus / f"logs/dfsio/{name}.log" for name in RECORDS}


def test_reports_of_other_tests_and_sizes_are_other_configurations():
    others = [REPORT.replace(*change) for change in [("read", "random read"), ("files: 4", "files: 8"), ("1024", "8")]]
    results = dfsio.parse("".join([REPORT, *others]))
    assert len({result.configuration for result in results}) == 4
    assert results[0].facts == {"files": 4, "mib": 1024}
    assert (figures(results[0])["throughput"], figures(results[0])["time"]) == ((102.31, "MiB/s"), (3.94, "s"))


@pytest.mark.parametrize(
    "text",
    [
        re.sub("(?m)^", "18/04/21 15:21:06 INFO fs.TestDFSIO: ", REPORT),
        REPORT.replace(".", ","),
        REPORT.replace("\n", "\r\n"),
        REPORT.replace(" Average", "Total Throughput mb/sec: 0.26\n Average"),
    ],
    ids=["console", "decimal comma", "CRLF", "total throughput"],
)
def test_other_spellings_of_a_report_give_the_same_figures(text):
    assert dfsio.parse(text) == dfsio.parse(REPORT)


def test_an_infinite_mean_rate_is_left_out():
    (result,) = dfsio.parse(re.sub(r"(?<=IO rate mb/sec: ).*", "?", REPORT))
    assert list(figures(result)) == ["throughput", "time"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (REPORT + "java.io.IOException: Job failed!\n", "job failed"),
        (REPORT.replace("files: 4", "files: 0"), "no file"),
        (REPORT.replace("102.31", "NaN"), "not a finite number"),
        (REPORT + REPORT.partition("\n")[2], "2 whole lines"),
    ],
    ids=["failed", "empty", "NaN", "lost heading"],
)
def test_a_run_that_went_wrong_is_refused(text, why):
    with pytest.raises(OutputError, match=why):
        dfsio.parse(text)


@given(st.integers(0, len(REPORT.rstrip())))
@example(len(REPORT.rstrip()) - 1)
def test_a_report_that_is_cut_short_is_refused(length):
    with pytest.raises(OutputError):
        dfsio.parse(REPORT[:length])
