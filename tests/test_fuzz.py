"""What the fuzzer starts from, and what it found."""

import readers
from support import DATA


def test_no_finding_crashes_and_each_reader_accepts_a_seed(tmp_path):
    for finding in DATA.glob("fuzz/*"):
        readers.feed(finding.read_bytes(), tmp_path)
    assert {seed[0] for seed in readers.seeds() if readers.feed(seed, tmp_path)} == set(range(len(readers.READERS)))
