"""OpenFOAM's check catches a wrong flame and a run that is cut short."""

import pytest

from workloads import SMOKE, TWO_CPUS, altered, failure, log_of

ONE_RANK = ("--set", "lab/openfoam.ranks=1")
MESHING = '"$share/bin/blockMesh"'


def test_one_rank_has_the_known_flame_in_a_folder_with_an_odd_name(packed):
    scratch = packed.folder / "it's $here"
    scratch.mkdir()
    packed("run", "combustion", *SMOKE, "--set", "combustion/openfoam.ranks=1", "--scratch", scratch)
    assert "nProcs : 1\n" in log_of(packed)


@pytest.mark.parametrize(
    ("old", "new", "cells", "complaint"),
    [
        ("uniform 0.23;", "uniform 0.22;", 40, "K, not 2977.1 K"),
        (MESHING, f"echo 'chemistry off;' >>constant/chemistryProperties; {MESHING}", 30, "not a flame's"),
        ("endTime ${steps}e-4", "endTime 4e-4", 40, "end_time is 0.0004, not 0.0005"),
    ],
)
def test_a_wrong_or_cut_short_flame_fails(packed, old, new, cells, complaint):
    altered(packed, "combustion", old, new, "setup.sh")
    assert complaint in failure(packed, "openfoam", *ONE_RANK, "--set", f"lab/openfoam.cells={cells}") + log_of(packed)


@TWO_CPUS
def test_separate_one_rank_jobs_fail(packed):
    altered(packed, "combustion", '"solve.sh", "{share}", "{ranks}"', '"solve.sh", "{share}", "1"')
    altered(packed, "combustion", "cd shared", 'cd shared; [ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0', "solve.sh")
    assert "ranks is 1, not 2" in failure(packed, "openfoam", "--set", "lab/openfoam.ranks=2")
