"""What the fuzzer starts from, and what it found."""

import pytest

import readers
from support import DATA


def test_each_reader_accepts_one_of_its_seeds(tmp_path):
    assert {seed[0] for seed in readers.seeds() if readers.feed(seed, tmp_path)} == set(range(len(readers.READERS)))


@pytest.mark.parametrize("path", sorted(DATA.glob("fuzz/*")), ids=lambda path: path.name)
def test_a_finding_is_refused_in_words(path, tmp_path):
    assert readers.feed(path.read_bytes(), tmp_path) is None
