"""The lattice solver gives one answer however the lattice is split, and its checks catch wrong ones."""

import re

import pytest

from workloads import altered, failure

PROGRAM = "/opt/mitpack/libexec/mitpack/mitpack-lattice"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"]
MPIRUN += ["--mca", "btl", "self,sm", "--mca", "mpi_yield_when_idle", "1"]


def action(inside, ranks, block, grid):
    output = inside(*MPIRUN, "-n", ranks, PROGRAM, block, 1, grid).stdout
    assert "check passed" in output
    return float(re.search(r"fact action (\S+)", output)[1])


def test_decompositions_of_one_lattice_agree(inside):
    whole = action(inside, 1, "8,8,8,12", "1,1,1,1")
    for split in [(3, "8,8,8,4", "1,1,1,3"), (4, "4,4,8,12", "2,2,1,1"), (4, "8,8,4,6", "1,1,2,2")]:
        assert action(inside, *split) == pytest.approx(whole, rel=1e-12)


@pytest.mark.parametrize("arguments", [("5,4,4,4", 1), ("4,4,4", 1), ("4,4,4,4", "1x"), ("4,4,4,4", 1, "1,1,1,2")])
def test_sizes_that_do_not_fit_are_refused(inside, arguments):
    assert "usage: mitpack-lattice" in inside(*MPIRUN, "-n", 1, PROGRAM, *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("src/cg.c", "iteration < ITERATIONS", "iteration < 40", "true residual is too large"),
        ("src/gauge.c", "    b = normalised(b);\n", "    b = scaled(0.9, normalised(b));\n", "gauge transformation"),
        ("src/gauge.c", "flips += here.at[earlier]", "flips += 0", "plane wave"),
        ("src/main.c", 'printf("mitpack check %s\\n"', 'printf("mitpack check %.4s"', "ends before its own check"),
    ],
)
def test_wrong_or_cut_short_work_fails(packed, file, old, new, reason):
    altered(packed, "lattice", old, new, file)
    assert reason in failure(packed, "cg", "--set", "lab/cg.ranks=1")
