import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mitpack.parsers import iozone
from mitpack.parsers.result import OutputError
from support import DATA

THROUGHPUT = (DATA / "iozone/throughput.txt").read_text()
TABLE = (DATA / "iozone/table.txt").read_text()
# For each figure of a log's .expected.json: which result holds it, and under which name.
WHERE = {
    "v3.434-auto": [(0, "write"), (0, "read"), (7, "write")],
    "v3.471-cluster-t3": [(0, "write"), (0, "rewrite"), (0, "read"), (0, "reread")],
    "v3.506-t4": [(0, "write"), (0, "parent_write"), (0, "read"), (0, "parent_read")],
    "v3.506-t4-two-runs": [(0, "write"), (0, "random_read"), (1, "write"), (1, "backward_read")],
}


def figures(result):
    return {reading.metric: (reading.value, reading.unit) for reading in result.readings}


@pytest.mark.parametrize("name", WHERE)
def test_real_logs_give_their_figures(corpus, name):
    results = iozone.parse((corpus / f"logs/iozone/{name}.txt").read_text())
    expected = json.loads((corpus / f"logs/iozone/{name}.expected.json").read_text())["metrics"]
    for (index, metric), figure in zip(WHERE[name], expected, strict=True):
        assert figures(results[index])[metric] == (pytest.approx(figure["value"] / 1024), "MiB/s")
    assert (len(results), results[0].readings[0].metric) == (WHERE[name][-1][0] + 1, "write")


def test_the_signature_finds_its_own_logs_and_no_others(corpus):
    logs = [log for log in corpus.glob("logs/*/*") if log.is_file() and not log.name.endswith(".expected.json")]
    found = {log for log in logs if iozone.SIGNATURE.search(log.read_text(errors="replace"))}
    assert found == {corpus / f"logs/iozone/{name}.txt" for name in WHERE}


def test_a_throughput_run_says_how_it_ran_and_how_much_it_moved():
    (result,) = iozone.parse(THROUGHPUT)
    assert result.configuration == "process=12 file=4096KiB record=4096KiB direct fsync close no-stonewall"
    assert result.facts == {"workers": 12, "file_kib": 4096, "record_kib": 4096, "write_mib": 48, "read_mib": 48}
    assert list(figures(result)) == ["write", "parent_write", "read", "parent_read"]
    assert figures(result)["parent_write"] == (143655.92 / 1024, "MiB/s")


def test_a_table_with_blank_columns_keeps_each_figure_under_its_heading():
    first, second = iozone.parse(TABLE)
    assert (first.configuration, second.configuration) == ("file=64KiB record=16KiB", "file=64KiB record=32KiB")
    assert list(figures(first)) == ["write", "rewrite", "random_read", "random_write"]
    assert figures(first)["random_read"] == (2278628 / 1024, "MiB/s")


@pytest.mark.parametrize(("mode", "unit"), [("OPS Mode.", "ops/s"), ("Microseconds/op Mode.", "us")])
def test_a_table_may_be_in_other_units(mode, unit):
    assert figures(iozone.parse(TABLE.replace("Auto Mode", mode))[0])["write"] == (821391, unit)


@pytest.mark.parametrize(
    ("text", "old", "new", "why"),
    [
        (THROUGHPUT, "Child[3] xfer count =    4096.00", "Child[3] xfer count =       0.00", "not all of"),
        (THROUGHPUT, "\tChild[3] xfer", "\t", "not all of"),
        (THROUGHPUT, "143655.92", "0.00", "moved no data"),
        (THROUGHPUT, "143655.92", "-nan", "not a finite number"),
        (THROUGHPUT, "\n\tChildren", "\nError writing block 0, fd= 3\n\tChildren", "Error writing"),
        (THROUGHPUT, "Setting no_unlink", "Performance measurements are invalid in this mode.", "invalid"),
        (TABLE, "2278628", "", "does not hold the figures"),
        (TABLE, "2278628", "write: No space left on device", "does not hold the figures"),
    ],
    ids=lambda value: value[:20],
)
def test_a_run_that_went_wrong_is_refused_though_it_ends_as_usual(text, old, new, why):
    assert old in text
    with pytest.raises(OutputError, match=why):
        iozone.parse(text.replace(old, new))


@pytest.mark.parametrize("text", [THROUGHPUT, TABLE], ids=["throughput", "table"])
@given(share=st.floats(0, 1))
@example(share=1)
def test_output_that_is_cut_short_is_refused(text, share):
    with pytest.raises(OutputError):
        iozone.parse(text[: int(share * text.rindex("."))])
