"""WarpX's check catches wrong physics and a run that is cut short."""

from pathlib import Path

import pytest

from workloads import altered, failure, log_of

pytestmark = pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="WarpX needs AVX2")


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("each_dim = 2 2 2", "each_dim = 2 2 1", "wrong number of particles"),
        ("0.02 * sin(k * x)", "0.021 * sin(k * x)", "wrong total energy"),
        ("const_dt = 0.1 /", "const_dt = 0.095 /", "does not oscillate at the plasma frequency"),
    ],
)
def test_wrong_physics_fails_the_check(packed, old, new, complaint):
    altered(packed, "plasma", old, new, "langmuir.inputs")
    assert complaint in failure(packed, "warpx") + log_of(packed)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"max_step={steps}"', '"max_step=2"', "steps is 2, not 8"),
        ('OMP_NUM_THREADS = "{threads}"', 'OMP_NUM_THREADS = "1"', "threads is 1, not 2"),
    ],
)
def test_less_than_was_asked_for_fails(packed, old, new, reason):
    altered(packed, "plasma", 'derived.threads = "cores"', 'derived.threads = "2"')
    altered(packed, "plasma", old, new)
    assert reason in failure(packed, "warpx")
