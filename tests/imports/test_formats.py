"""Every format that `import` reads. data/recorded is real output; the texts here follow each tool's prints."""

import json
import random
import re
from datetime import UTC, datetime
from statistics import fmean, median

import pytest

from mitpack.errors import InputError
from mitpack.imports.logs import read_logs
from mitpack.imports.runs import LogOrigin, as_runs
from mitpack.imports.units import read_unit
from mitpack.parsers import TOOLS, format_of, recognise, titles
from support import CHECKOUT, DATA, words

CASES = json.loads((DATA / "cases/expected.json").read_text())
TESTED_APART = ("fio-sweep-on.txt", "pts-console.txt", "sysbench-cpu-then-prepare.txt")
TOOL_OF_CASE = {
    name: case["tool"].removesuffix("-test-suite")
    for name, case in CASES.items()
    if case["tool"] not in ("host", "sacct", "table") and name not in TESTED_APART
}
FAILED = (
    "hyperfine-once.txt",
    "time-failed.txt",
    "pgbench-aborted.txt",
    "redis-benchmark-of-valkey-error.txt",
    "wrk-missing.txt",
)
RECORDED = [path for path in sorted(DATA.glob("recorded/*")) if path.name not in ("README.md", *FAILED)]

SYSBENCH_OLD = """\
sysbench 0.4.12:  multi-threaded system evaluation benchmark

Running the test with following options:
Number of threads: 4

Doing CPU performance benchmark

Maximum prime number checked in CPU test: 20000

Test execution summary:
    total time:                          8.0000s
    total number of events:              10000
    total time taken by event execution: 31.9000
    per-request statistics:
         avg:                                  3.19ms
"""
SYSBENCH_OLTP = """\
Running the test with following options:
Number of threads: 8

SQL statistics:
    queries performed:
        read:                            14000
        write:                           0
        other:                           2000
    transactions:                        1000   (100.00 per sec.)
    queries:                             16000  (1600.00 per sec.)

Throughput:
    events/s (eps):                      100.0000
    time elapsed:                        10.0000s
    total number of events:              1000
"""
FIO_OLD = """\
db: (g=0): rw=randrw, bs=4K-4K/4K-4K/4K-4K, ioengine=libaio, iodepth=64
fio-2.2.10
Starting 1 process

db: (groupid=0, jobs=1): err= 0: pid=10: Thu Jan  4 10:00:00 2018
  read : io=3071.7MB, bw=20,480KB/s, iops=5,120 , runt=153584msec
  write: io=1024.4MB, bw=102.50MB/s, iops=26K, runt=153584msec

Run status group 0 (all jobs):
"""
HYPERFINE_2 = """\
Benchmark 1: make (4 runs)
                 mean     ±       σ          min     …     max
  Wall Time       1.5 min ±     0.2 min      1.3 min …     1.7 min
"""  # noqa: RUF001
HYPERFINE_2_CSV = "command,time_wall_clock_unit,time_wall_clock_mean,time_wall_clock_stddev\nmake,ms,250,\n"
HPCG_NVIDIA = """\
2x1x1 process grid
104x104x104 local domain
SpMV  =  260.0 GF (1600.0 GB/s Effective)  130.0 GF_per ( 800.0 GB/s Effective)
total =  350.0 GF (2600.0 GB/s Effective)  175.0 GF_per (1300.0 GB/s Effective)
final =  330.0 GF (2500.0 GB/s Effective)  165.0 GF_per (1250.0 GB/s Effective)
"""
HPCG_AMD = """\
Local domain: 280 x 280 x 280
Global domain: 560 x 560 x 560
Process domain: 2 x 2 x 2

DDOT   =  1900.0 GFlop/s (15000.0 GB/s)     237.5 GFlop/s per process ( 1875.0 GB/s per process)
Final  =  1800.0 GFlop/s (14000.0 GB/s)     225.0 GFlop/s per process ( 1750.0 GB/s per process)
"""
HPCG_INTEL = "HPCG result is VALID with a GFLOP/s rating of 43.500000\n"
OSU_IALLREDUCE = """\
# OSU MPI Non-blocking Allreduce Latency Test v7.3
# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait

# Datatype: MPI_INT.
# Size           Overall(us)       Compute(us)    Pure Comm.(us)        Overlap(%)
4                       3.50              2.00              1.75             14.00
"""
LMBENCH_TABLES = """\
[lmbench3.0 results for Linux node01]
integer add: 0.25 nanoseconds

"File system latency
0k\t500\t90000\t120000

"read bandwidth
0.000512 900.50

STREAM copy bandwidth: 9000.00 MB/sec
Random load latency
"stride=16
0.00049 1.250
"""
IPERF3_OLD_UDP = """\
Connecting to host node02, port 5201
[  4] local 192.0.2.1 port 40000 connected to 192.0.2.2 port 5201
[ ID] Interval           Transfer     Bandwidth       Total Datagrams
[  4]   0.00-1.00   sec   112 MBytes   941 Mbits/sec  14000
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bandwidth       Jitter    Lost/Total Datagrams
[  4]   0.00-1.00   sec   112 MBytes   940 Mbits/sec  0.100 ms  0/14000 (0%)
[  4] Sent 14000 datagrams
"""
PGBENCH_OLD = """\
transaction type: TPC-B (sort of)
scaling factor: 10
query mode: simple
number of clients: 8
number of threads: 2
number of transactions per client: 100
number of transactions actually processed: 800/800
latency average: 16.000 ms
tps = 490.000000 (including connections establishing)
tps = 500.000000 (excluding connections establishing)
"""
REDIS_OLD = """\
====== SET ======
  100000 requests completed in 1.25 seconds
  50 parallel clients
  3 bytes payload
  keep alive: 0

99.50% <= 1 milliseconds
100.00% <= 2 milliseconds
80000.00 requests per second

"""
REDIS_OLD_CSV = '"SET","80000.00"\n"MSET (10 keys)","50000.00"\n'
REDIS_RESAVED = "RPS;Test;p99_latency_ms;avg_latency_ms;\n\n8,00005E+04;GET;0,5;0,3;\n"
WRK_SLOW = """\
Running 5m test @ https://user:secret@host:8443/search?token=secret
  4 threads and 400 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency     1.50s   100.00ms   1.20m    80.00%
  Latency Distribution
     99%    1.10m
Requests/sec:    250.00
"""
WRK_AT_A_FIXED_RATE = """\
Running 30s test @ http://127.0.0.1/
  2 threads and 100 connections
  Thread calibration: mean lat.: 1.200ms, rate sampling interval: 10ms
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency   900.00us  500.00us   5.00ms   70.00%
 99.000%    2.50ms
Requests/sec:   2000.00
"""
TERMINAL = "[me@node01 src]$ time make -j8\n\nréel\t61m1,500s\nme@node01:~$ time ./solve\n\nreal\t0m2.000s\n"
OTHER_VERSIONS = {
    SYSBENCH_OLD: {"sysbench/cpu threads=4 primes=20000": [1250, 3.19, 8]},
    SYSBENCH_OLTP: {"sysbench/oltp threads=8 no-writes": [100, 100, 1600, 10]},
    FIO_OLD: {"fio/db rw=randrw bs=4K ioengine=libaio iodepth=64": [20, 5120, 102.5, 26000]},
    HYPERFINE_2: {"hyperfine/make": [90, 12]},
    HYPERFINE_2 * 2: {"hyperfine/make": [90, 12, 90, 12]},
    FIO_OLD[FIO_OLD.index("db: (groupid") : FIO_OLD.index("Run status")]: {"fio/db": [20, 5120, 102.5, 26000]},
    HYPERFINE_2_CSV: {"hyperfine/make": [0.25]},
    HPCG_NVIDIA: {"hpcg/grid=2x1x1 local=104x104x104": [330]},
    HPCG_AMD: {"hpcg/grid=2x2x2 local=280x280x280": [1800]},
    HPCG_INTEL * 2: {"hpcg": [43.5, 43.5]},
    OSU_IALLREDUCE: {"osu/MPI Non-blocking Allreduce Latency MPI_INT bytes=4": [3.5, 1.75]},
    LMBENCH_TABLES: {
        "lmbench/integer add": [0.25],
        "lmbench/STREAM copy bandwidth": [9000],
        "lmbench/0k files": [90000, 120000],
        "lmbench/0.000512 MB, read bandwidth": [900.5],
        "lmbench/0.00049 MB, load with stride 16 in random order": [1.25],
    },
    IPERF3_OLD_UDP: {"iperf3/udp streams=1": [0.94]},
    PGBENCH_OLD: {"pgbench/TPC-B (sort of) scale=10 mode=simple clients=8 threads=2": [500, 16]},
    REDIS_OLD: {"redis-benchmark/SET clients=50 bytes=3 reconnecting": [80000]},
    REDIS_OLD_CSV: {"redis-benchmark/SET": [80000], "redis-benchmark/MSET (10 keys)": [50000]},
    REDIS_RESAVED: {"redis-benchmark/GET": [80000.5, 0.3, 0.5]},
    WRK_SLOW: {"wrk/path=/search tls threads=4 connections=400": [250, 1500, 66000]},
    WRK_AT_A_FIXED_RATE: {"wrk/threads=2 connections=100": [0.9, 2.5]},
    TERMINAL: {"time/make -j8": [3661.5], "time/./solve": [2]},
}


@pytest.fixture
def imported(tmp_path):
    def read(content, **origin):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return as_runs(read_logs([path]), LogOrigin(**origin), datetime.now(UTC))

    return read


def series(result):
    found = {}
    for figure in result.figures:
        found.setdefault((figure.benchmark, figure.condition, figure.metric, figure.unit), []).append(figure.value)
    return found


def by_benchmark(result):
    found = {}
    for figure in result.figures:
        found.setdefault(figure.benchmark, []).append(pytest.approx(figure.value))
    return found


def recorded(name):
    return (DATA / "recorded" / name).read_text()


def case(name):
    return (DATA / "cases" / name).read_text()


def own_texts():
    paths = [*(DATA / "cases" / name for name in TOOL_OF_CASE), *RECORDED, DATA / "hpl.txt", DATA / "fio.json"]
    return [*(path.read_text() for path in paths), *OTHER_VERSIONS]


def corpus_logs(corpus):
    for note in sorted(corpus.glob("logs/*/*.expected.json")):
        (log,) = (path for path in note.parent.iterdir() if path.stem == note.name.removesuffix(".expected.json"))
        if json.loads(note.read_text())["valid"]:
            yield log


@pytest.mark.parametrize("name", TOOL_OF_CASE)
def test_each_case_gives_its_values_with_the_headline_first(imported, name):
    found = series(imported(case(name)))
    for position, expected in enumerate(CASES[name]["values"]):
        unit = read_unit(expected["unit"])
        offered = []
        for (*_, own_unit), values in list(found.items())[: None if position else 2]:
            if read_unit(own_unit).kind == unit.kind:
                scale = read_unit(own_unit).size / unit.size
                offered += [value * scale for value in (*values, fmean(values), median(values))]
        if name != "unixbench.txt" or position:  # Each of its tests is a benchmark, in the order of the report.
            assert pytest.approx(expected["value"], rel=1e-3) in offered, expected


@pytest.mark.parametrize("text", OTHER_VERSIONS, ids=lambda text: next(iter(OTHER_VERSIONS[text])))
def test_other_versions_and_options(imported, text):
    assert by_benchmark(imported(text)) == OTHER_VERSIONS[text]


@pytest.mark.parametrize(
    ("name", "benchmark", "headline"),
    [
        ("sysbench-cpu.txt", "sysbench/cpu threads=2 primes=10000", 2224.47),
        ("sysbench-memory.txt", "sysbench/memory threads=1 block=1KiB operation=write scope=global", 2728.54),
        ("sysbench-mutex.txt", "sysbench/mutex threads=2", 2 / 0.0410),
        ("sysbench-threads.txt", "sysbench/threads=2", 242 / 1.0035),
        ("stress-ng.txt", "stress-ng/pipe (1 switch, 1 pipe)", 70793.75),
        ("stress-ng.yaml", "stress-ng/get", 1284.907439),
        ("iperf3-parallel.txt", "iperf3/tcp streams=2 reverse", 8.90),
        ("iperf3-bidir.txt", "iperf3/tcp streams=1 bidirectional-in", 909 * 2**23 / 1e9),
        ("iperf3-udp.txt", "iperf3/udp streams=1", 0.1),
        ("iperf3.json", "iperf3/tcp streams=1", 13.636613875),
        ("server-iperf3.txt", "iperf3/tcp streams=1", 11.1),
        ("lmbench.txt", "lmbench/4 processes of 0k, context switch", 5.88),
        ("fio.txt", "fio/a rw=randrw bs=4096B ioengine=psync iodepth=1 numjobs=2", 21.0 + 16.6),
        ("time.txt", "time/dd if=/dev/zero of=/dev/null bs=1 count=200000 status=none", 0.61),
        ("pgbench.txt", "pgbench/select only scale=1 mode=prepared clients=4 threads=1", 30292.700985),
        ("pgbench-progress.txt", "pgbench/TPC-B (sort of) scale=1 mode=simple clients=2 threads=2", 1054.833855),
        ("pgbench-rate.txt", "pgbench/select only scale=1 mode=simple clients=2 threads=1 rate-limited", 0.473),
        ("wrk.txt", "wrk/path=/1 threads=1 connections=8", 23777.62),
        ("redis-benchmark-of-valkey.txt", "redis-benchmark/SET clients=50 bytes=3", 48231.51),
        ("redis-benchmark-of-valkey.csv", "redis-benchmark/MSET (10 keys)", 44642.86),
        ("redis-benchmark-of-valkey-quiet.txt", "redis-benchmark/GET", 48979.59),
        ("redis-benchmark-quiet.txt", "redis-benchmark/SET", 66445.18),
    ],
)
def test_real_output(imported, name, benchmark, headline):
    assert by_benchmark(imported(recorded(name)))[benchmark][0] == headline


def test_stress_ng_with_times_and_without_any_prefix(imported):
    found = by_benchmark(imported(recorded("stress-ng-other-prefixes.txt")))
    assert list(found) == ["stress-ng/null (1 null)", "stress-ng/zero (1 zero)"]


def test_latencies_are_in_milliseconds_whatever_unit_was_printed(imported):
    assert list(by_benchmark(imported(recorded("wrk.txt"))).values()) == [[23777.62, 0.39496, 3.24]]
    found = by_benchmark(imported(recorded("redis-benchmark-of-valkey.txt")))
    assert found["redis-benchmark/SET clients=50 bytes=3"] == [48231.51, 0.651, 0.591, 1.799]


def test_every_shells_time(imported):
    real = series(imported(recorded("time.txt")))["time", None, "real", "s"]
    assert real == [0.785, 0.69, 0.578, 0.829, 0.69, 0.9, 0.63, 0.67]


@pytest.mark.parametrize("kind", ["txt", "csv", "md"])
def test_hyperfines_summaries_agree_with_its_json(imported, kind):
    means = {key: fmean(values) for key, values in series(imported(recorded("hyperfine.json"))).items()}
    found = series(imported(recorded(f"hyperfine.{kind}")))
    assert {key: found[key][0] for key in means} == pytest.approx(means, abs=5e-5)


def test_a_summary_is_stored_as_one_value_with_its_standard_error(imported):
    (trial,) = imported(case("hyperfine-text.txt")).runs[0].trials
    assert [(sample.value, sample.error) for sample in trial.samples] == [pytest.approx((0.425, 0.01 / 10**0.5))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (recorded("hyperfine-once.txt"), "exit status other than 0"),
        (case("hyperfine-export.csv").replace(",0.01,", ",-0.01,"), "standard deviation"),
        (recorded("time-failed.txt"), "non-zero status"),
        (case("hyperfine-schema-2.json").replace('"exit_code": 0', '"exit_code": 2'), "exit status 2"),
        (recorded("pgbench-aborted.txt"), "division by zero"),
        (PGBENCH_OLD.replace("800/800", "80/800"), "80/800"),
        (recorded("pgbench.txt").replace("transactions: 0", "transactions: 12"), "failed transactions: 12"),
        (recorded("redis-benchmark-of-valkey-error.txt"), "WRONGTYPE"),
        (case("redis-benchmark.csv").replace("110000.00", "n/a"), "rps of GET is 'n/a'"),
        (case("redis-benchmark.csv").replace("GET", ""), "names no test"),
        (recorded("wrk-missing.txt"), "Non-2xx"),
        (case("wrk.txt").replace("Requests/", "  Socket errors: connect 9\nRequests/"), "Socket errors"),
        (case("stress-ng.txt").replace("successful", "unsuccessful"), "unsuccessful"),
        (case("stress-ng.txt").partition("stressor")[0], "--metrics"),
        (case("sysbench-cpu.txt") + "FATAL: out of memory\n", "FATAL"),
        (case("fio-text.txt").replace("err= 0", "err=28"), "error 28"),
        (case("fio-text.txt") + case("fio-text.txt").partition("process\n")[2], "--status-interval"),
        (case("iperf3.txt") + "iperf3: error - control socket has closed unexpectedly\n", "control socket"),
        (case("lammps-2012-no-total-wall-time.log") + "Memory usage per processor = 2 Mbytes\n", "ends before"),
        (HPCG_AMD.replace("\n\n", "\n*** WARNING *** INVALID RUN\n"), "INVALID RUN"),
        (HPCG_INTEL + "HPCG result is INVALID.\n", "INVALID"),
        ("     L M B E N C H  3 . 0   S U M M A R Y\n", "results folder"),
        (case("bash-time.txt") + "srun: error: node01: task 0: Killed\n", "Killed"),
        ("".join(f"n{node}: Simple read: 0.3 microseconds\n" for node in (1, 2, 1, 2)), "several machines"),
    ],
    ids=lambda value: value[:20],
)
def test_what_gives_no_figure_says_why(imported, text, cause):
    with pytest.raises(InputError, match=cause):
        imported(text)


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.replace("réel", "real").encode("cp1252", "replace"),
    "colours": lambda text: re.sub(r"\S+", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no last line end": str.rstrip,
    "fenced": lambda text: f"```text\n{text}\n```\n",
    "indented": prefixed("    "),
    "srun": prefixed(" 0: "),
    "mpirun": prefixed("[1,0]<stdout>:"),
    "pdsh": prefixed("node01: "),
    "a time": prefixed("2024-03-04T10:00:00.123Z "),
    "iperf3's time": prefixed("Mon Mar  4 10:00:00 2024 "),
    "quoted": prefixed("> "),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_alike_however_it_was_saved(imported, way):
    for text in own_texts():
        text = text.replace("réel", "real")
        assert series(imported(SAVED[way](text))) == series(imported(text)), text[:200]


def assert_right_when_cut(imported, content, lengths):
    """Returns how many cuts were refused."""
    whole = series(imported(content))
    refused = 0
    for length in lengths:
        try:
            result = imported(content[:length])
        except InputError:
            refused += 1
            continue
        if any("no line end" in note for note in result.notes):
            assert not content[:length].endswith(b"\n")
            continue
        for key, values in series(result).items():
            # hyperfine names a parameter only once a second result has the same command.
            fuller = [own for own in whole if own[0].startswith(f"{key[0]} (") and own[1:] == key[1:]]
            rest = iter(whole.get(key) or whole[fuller[0]])
            assert all(value in rest for value in values), (content[:length][-200:], key)
    return refused


def cuts(content, chance, count):
    line_ends = [found.end() for found in re.finditer(b"\n", content)][-count:]
    return {*line_ends, *chance.sample(range(len(content)), min(count, len(content)))}


def test_cut_anywhere_no_format_gives_a_wrong_figure_without_a_warning(imported):
    chance = random.Random(0)
    contents = [text.encode() for text in own_texts()]
    assert sum(assert_right_when_cut(imported, content, cuts(content, chance, 60)) for content in contents) > 1000


def test_the_same_holds_for_the_corpus(imported, corpus):
    chance = random.Random(0)
    contents = [log.read_bytes() for log in corpus_logs(corpus)]
    assert sum(assert_right_when_cut(imported, content, cuts(content, chance, 20)) for content in contents) > 500


def test_a_figure_from_a_line_without_its_end_warns_in_the_comparison_too(imported):
    first, second = imported('"size=0k ovr=2.60\n2 2.80\n4 5.8').runs[0].trials
    assert (first.warning_kinds, second.warning_kinds) == (None, ("unended-line",))


def test_no_format_claims_anothers_file_and_each_has_one(corpus):
    tool_of = {case(name): tool for name, tool in TOOL_OF_CASE.items()}
    tool_of |= {path.read_text(): re.search("|".join(TOOLS), path.name)[0] for path in RECORDED}
    tool_of |= {text: next(iter(found)).partition("/")[0] for text, found in OTHER_VERSIONS.items()}
    tool_of |= {log.read_text(errors="replace"): log.parent.name for log in corpus_logs(corpus)}
    used = set()
    for text, tool in tool_of.items():
        (found,) = recognise(text)
        assert (format_of(found).tool or found) == tool
        used.add(found)
    assert used == set(TOOLS)
    for name in ("host-lscpu.txt", "table-wide.csv", "expected.json"):
        assert recognise(case(name)) == []


def test_time_is_read_only_where_nothing_else_is_and_takes_a_name(imported):
    assert recognise(case("bash-time.txt") + case("lmbench.txt")) == ["lmbench"]
    assert list(by_benchmark(imported(case("bash-time.txt"), name="build"))) == ["time/build"]
    assert "--name" in imported("real 1.00\nreal 9.00\n").notes[0]


@pytest.mark.parametrize("name", ["hpl.txt", "apps/lammps.txt", "cases/mdtest-same-tasks-other-nodes.txt"])
def test_a_large_log_that_was_cut_is_refused_by_its_end_alone(imported, monkeypatch, name):
    text = (DATA / name).read_text()
    searched = []
    monkeypatch.setattr("mitpack.imports.logs.recognise", lambda text: searched.append(len(text)) or recognise(text))
    with pytest.raises(InputError, match="ends before it finished"):
        imported(text * (3_000_000 // len(text)) + text[: len(text) * 4 // 5])
    assert max(searched) < 100_000


def test_a_tool_is_found_in_the_middle_of_a_large_log(imported):
    filler = "cc -c file.c\n" * 100_000
    result = imported(filler + case("mdtest-same-tasks-other-nodes.txt") + filler)
    assert [figure.value for figure in result.figures] == [6000, 30000]


def test_the_help_and_the_docs_list_the_formats_that_are_read(mitpack):
    assert ", ".join(titles()) in words(mitpack("import", "--help").stdout)
    formats = sorted(map(format_of, TOOLS), key=lambda each: each.title.lower())
    rows = [f"| {each.title} | {each.give} | {each.headline} |" for each in formats]
    assert "\n".join(rows) in (CHECKOUT / "docs/results.md").read_text()
