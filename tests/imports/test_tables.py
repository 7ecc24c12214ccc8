"""CSV tables, as people save them."""

import csv
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitpack.compare.compare import compare
from mitpack.errors import InputError
from mitpack.host.cpu import from_name
from mitpack.host.probe import fingerprint
from mitpack.imports.tables import read_tables
from mitpack.imports.units import read_unit
from published import HS06, TRANSFORM_JOBS
from support import DATA, words

HEADER = "benchmark,condition,node,value,unit\n"
CLEAN = HEADER + "".join(
    f"transform,{label},job{job},{value},s\n"
    for job, pair in enumerate(TRANSFORM_JOBS)
    for label, value in zip(("before", "after"), pair, strict=True)
)
EXPECTED = pytest.approx((3.68, 2.20, 5.18), abs=0.005)


@pytest.fixture
def compared(tmp_path):
    def read(*texts, **options):
        paths = [tmp_path / f"table{index}.csv" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return compare([read_tables(paths)[0]], **options)[0]

    return read


def figures(row):
    return row.cost_pct, row.low_pct, row.high_pct


def quoted(text, change=str):
    sheet = io.StringIO()
    csv.writer(sheet, quoting=csv.QUOTE_ALL).writerows(map(change, row) for row in csv.reader(text.splitlines()))
    return sheet.getvalue()


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "a byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "capitals and spaces": CLEAN.replace(HEADER, " Benchmark , CONDITION,Node ,Value, Unit\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "a title": 'Our "tests; of 2018,,,\n\nsep=,\n' + CLEAN,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "a repeated header": CLEAN.replace("transform,before,job2", HEADER + "transform,before,job2"),
    "mixed case in names": CLEAN.replace("transform,after,job1", "Transform,AFTER,Job1"),
    "quoted decimal commas": quoted(CLEAN, lambda cell: cell.replace(".", ",")),
    "thousands": quoted(CLEAN, lambda cell: f"{float(cell):,}" if "." in cell else cell),
    "other units": CLEAN.replace("6538.09,s", "6538090,ms").replace("6307.7,s", "105.12833333,minutes"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_alike_however_it_was_saved(compared, way):
    (row,) = compared(SAVED[way]).rows
    assert (figures(row), row.verdict, row.design) == (EXPECTED, "slower", "paired")


def test_tables_add_up_and_a_copy_counts_once(compared):
    lines = CLEAN.splitlines(keepends=True)[1:]
    before, after = HEADER + "".join(lines[::2]), HEADER + "".join(lines[1::2])
    (row,) = compared(before, after, after).rows
    assert (figures(row), row.trials) == (EXPECTED, (4, 4))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6538.09", "0", "row 3: value is 0"),
        ("6538.09", "-4", "row 3: value is -4"),
        ("6538.09", "n/a", "row 3: value is 'n/a', which is not a number"),
        ("6538.09", "nan", "row 3: value is 'nan'"),
        ("6538.09", "1e999", "row 3: value is '1e999'"),
        ("6538.09", "", "row 3: value is empty"),
        ("6538.09", "3%", "row 3: .* not a percentage"),
        ("6538.09", "6538,09", "row 3: it has more cells"),
        ("6538.09,s", "6538,09", "row 3: .* decimal comma"),
        ("6538.09,s", "6538.09,MB/s", "row 3: the unit 'MB/s' doesn't convert to 's'"),
        ("6334.82,s", "6334.82,widgets", "row 2: .* `better`"),
        ("after,job0", ",job0", "row 3: condition is empty"),
        ("after,job0", "after,", "row 3: node is empty"),
        ("after,job0", 'after,"job0', "row 3: .* quotation marks"),
        ("node,value", "node,time", "row 1: the header lacks value"),
        ("node,value", "value,value", "row 1: there are two columns"),
        (CLEAN, HEADER, "empty below its header"),
        (CLEAN, " \n", "the file is empty"),
        (CLEAN, "Some other text\n", "not recognised"),
    ],
)
def test_a_fault_is_named_with_its_row(compared, old, new, message):
    with pytest.raises(InputError, match=f"table0.csv: .*{message}"):
        compared(CLEAN.replace(old, new))


WIDE = (DATA / "cases/table-wide.csv").read_text()


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "Our tests\n\n" + WIDE.replace(",", ";").replace("104", "104,0"),
        WIDE.replace("Test", ""),
        "| Test | Before | After |\n|:--|--:|--:|\n| syscall | 2 MIPS | 1 MIPS |\n| build | 100s | 104000 ms |\n",
        "name,Before,After\nsyscall (lps),2000000,1000000\nbuild [s],100,104\nskipped (s),n/a,\n",
        "#,Benchmark,Before,After,Change,Ratio,Note,Unit\n1,syscall,2e6,1e6,-50%,0.5,bad,TPS\n2,build,100,104,4,1,,s\n",
        "Test,Better,Before,After\nsyscall,higher is better,2,1\nbuild,LIB,100,104\n",
    ],
)
def test_a_wide_table(compared, text):
    comparison = compared(text)
    assert (comparison.baseline, comparison.candidate) == ("Before", "After")
    assert {row.benchmark: row.cost_pct for row in comparison.rows} == pytest.approx({"syscall": 100, "build": 4})


def test_a_wide_table_keeps_sizes_apart_and_takes_units_from_its_headings(compared):
    comparison = compared("test,threads,run,off (s),patched (KPTI) [ms]\nx,1,1,8,8800\nx,2,1,4,4800\nx,2,2,4,4800\n")
    assert comparison.candidate == "patched (KPTI)"
    costs = {row.benchmark: row.cost_pct for row in comparison.rows}
    assert costs == pytest.approx({"x threads=1": 10, "x threads=2": 20})


@pytest.mark.parametrize(
    "text",
    [
        (DATA / "cases/redis-benchmark.csv").read_text(),
        "test,unit,rps,avg_latency_ms\nSET,ms,100000,0.3\n",
        "benchmark,better,Mean,p99\nquery,lower,2,9\n",
        "benchmark,unit,time,throughput\ncopy,s,2,900\n",
    ],
)
def test_columns_of_different_quantities_are_never_compared_as_conditions(compared, text):
    with pytest.raises(InputError, match=r"different quantities.*mitpack import"):
        compared(text)


def test_conditions_may_name_the_quantity_that_they_share(compared):
    (row,) = compared("benchmark,unit,latency off,latency on\nquery,ms,2,3\n").rows
    assert row.cost_pct == pytest.approx(50)


def test_a_wide_table_and_its_long_form_are_one_table(compared):
    long = "benchmark,condition,value,unit\nbuild,Before,100,s\nbuild,After,104,s\n"
    assert {row.trials for row in compared(WIDE, long).rows} == {(1, 1)}


def test_another_encoding_is_named(compared):
    with pytest.raises(InputError, match="row 1 is not UTF-8"):
        compared(CLEAN.encode("utf-16"))


@pytest.mark.parametrize(
    ("separator", "before", "after", "cost"),
    [
        (",", "1", "1.020", 2),
        (";", "1", "1,020", 2),
        (";", "1.000", "1.020", 2),
        (";", "1000,0", "1.020", 2),
        ("\t", "1 000", "1020", 2),
        (";", "1000", "1.020", None),
        ("\t", "1000", "1,020", None),
    ],
)
def test_three_digits_after_a_mark(compared, separator, before, after, cost):
    rows = [("benchmark", "condition", "value", "unit"), ("x", "a", before, "s"), ("x", "b", after, "s")]
    text = "\n".join(map(separator.join, rows))
    if cost is None:
        with pytest.raises(InputError, match=r"row 3: .* may be 1\.02 or 1020"):
            compared(text)
    else:
        assert compared(text).rows[0].cost_pct == pytest.approx(cost)


@pytest.mark.parametrize(
    ("large", "small", "ratio", "better"),
    [
        ("h", "Seconds", 3600, "lower"),
        ("ms", "µs", 1000, "lower"),
        ("GiB/s", "MiB/sec", 1024, "higher"),
        ("MB/s", "Mb/s", 8, "higher"),
        ("MBps", "kbit/s", 8000, "higher"),
        ("TFLOPS", "GFlop/s", 1000, "higher"),
        ("kIOPS", "ops/s", 1000, "higher"),
        ("events per second", "event/min", 60, "higher"),
        ("us/day", "ns/day", 1000, "higher"),
        ("s/step", "ms/step", 1000, "lower"),
        ("HS06", "hs06", 1, "higher"),
        ("GB", "MB", 1000, None),
        ("lps", "lpm", 60, "higher"),
        ("TPS", "transactions/min", 60, "higher"),
        ("FPS", "frames per second", 1, "higher"),
        ("GIPS", "MIPS", 1000, "higher"),
        ("Clocks", "clock", 1, "lower"),
    ],
)
def test_units(large, small, ratio, better):
    a, b = read_unit(large), read_unit(small)
    assert (a.kind, a.better, b.better, a.size / b.size) == (b.kind, better, better, pytest.approx(ratio))


def test_numbered_boots_are_replicates_and_show_the_order(compared):
    def result(order):
        rows = [f"x,{label},{boot},{10 + boot / 100 + (label == 'b')},s" for boot, label in enumerate(order)]
        found = compared("\n".join(["benchmark,condition,boot,value,unit", *rows]))
        return found.rows[0].design, any(warning.startswith("Order") for warning in found.warnings)

    assert result("abbaab") == ("welch", False)
    assert result("aaabbb") == ("welch", True)


@given(st.randoms(use_true_random=False), st.sampled_from([("ms", 1e3), ("h", 1 / 3600), ("s", 1)]))
def test_reordering_rows_rescaling_units_and_swapping_sides(tmp_path_factory, chance, unit):
    path = tmp_path_factory.mktemp("table") / "table.csv"
    header, *rows = csv.reader(CLEAN.splitlines())
    rows = [row if chance.random() < 0.5 else [*row[:3], repr(float(row[3]) * unit[1]), unit[0]] for row in rows]
    path.write_text("\n".join(map(",".join, [header, *chance.sample(rows, len(rows))])))
    runs = [read_tables([path])[0]]
    forwards, backwards = (compare(runs, baseline=name)[0].rows[0] for name in ("before", "after"))
    assert figures(forwards) == EXPECTED
    assert (1 + forwards.low_pct / 100) * (1 + backwards.high_pct / 100) == pytest.approx(1)


def test_a_damaged_table_gives_figures_or_a_message(compared):
    chance, refused = random.Random(0), 0
    for _ in range(400):
        at = chance.randrange(len(CLEAN))
        noise = "".join(chance.choices('",;\t\n\r\0.-e%±9 \u0663²', k=chance.randrange(4)))
        try:
            compared(CLEAN[:at] + noise + CLEAN[at + chance.randrange(6) :])
        except InputError:
            refused += 1
    assert 0 < refused < 400


def test_the_fleet_by_node_by_family_and_as_a_whole(mitpack):
    lines = ["benchmark,condition,node,value,error,unit,cpu,comment"]
    for node, ((before, after, error), _, _) in enumerate(HS06):
        cpu = "AMD Opteron 6378" if node < 2 else "Intel Xeon E5-2640 v4"
        lines += [f"hs06,before,n{node},{before},,HS06,{cpu},", f"hs06,after,n{node},{after},± {error},HS06,{cpu},"]
    (mitpack.folder / "fleet.csv").write_text("\n".join(lines))

    def rows(*options):
        return mitpack.json("compare", "fleet.csv", *options)["comparisons"][0]["rows"]

    for node, (row, (_, expected, advice)) in enumerate(zip(rows("--by", "node"), HS06, strict=True)):
        assert (row["cost_pct"], row["low_pct"], row["high_pct"]) == pytest.approx(expected, abs=0.005)
        assert (row["group"], row["verdict"], row["settles_at"]) == (f"n{node}", "inconclusive", advice)
    by_family = [(row["group"], row["design"]) for row in rows("--by", "family")]
    assert by_family == [("piledriver", "provisional"), ("broadwell", "paired")]
    printed = mitpack("compare", "fleet.csv")
    assert "-0.6% [-1.3, +0.1] no change" in words(printed.stdout)
    assert "ignored" in printed.stderr


def test_a_large_table_is_refused_unread(mitpack):
    with (mitpack.folder / "huge.csv").open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    assert "huge.csv: larger than the limit of 64 MiB" in mitpack.refusal("compare", "huge.csv")
    assert "huge.csv: larger than the limit of 64 MiB" in mitpack.refusal("import", "huge.csv")


def test_model_names_agree_with_the_corpus_ids(corpus):
    cpus = [fingerprint(path.parents[1]).cpu for path in corpus.glob("hosts/**/proc/cpuinfo")]
    known = [(from_name(cpu.model), cpu) for cpu in cpus if cpu.model and from_name(cpu.model).vendor != "unknown"]
    assert len(known) > 15
    assert [named.family for named, _ in known] == [cpu.family for _, cpu in known]
