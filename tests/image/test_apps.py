import pytest

from workloads import SMOKE, TWO_CPUS, altered, failure, log_of

ONE = {
    "lammps": "ranks=1",
    "nwchem": "ranks=1",
    "elk": "ranks=1",
    "lammps-threads": "max_threads=1",
    "elk-threads": "max_threads=1",
}
"""The setting that gives each benchmark one core."""


def on_one_core(name):
    return "--set", f"lab/{name}.{ONE[name]}"


def test_one_rank_or_thread_gives_the_energies_that_all_are_held_to(packed):
    packed("run", "apps", *SMOKE, "--set", "apps.ranks=1", "--set", "apps.max_threads=1")
    assert [trial["status"] for trial in packed.stored()["trials"]] == ["ok"] * len(ONE)


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "cause"),
    [
        ("lammps", "melt.lmp", "1 1 1.0 1.0", "1 1 1.000001 1.0", "potential_energy is"),
        ("lammps", "melt.lmp", "run             200", "run 200\nquit", "does not end"),
        ("lammps-threads", "melt.lmp", "run             200", "run 199", "steps is 199"),
        ("lammps-threads", "suite.toml", '"-sf", "omp",', "", "does not match 'pair lj/cut/omp'"),
        ("nwchem", "dimer.sh", "O   2.91", "O   2.92", "lowest_energy is"),
        (
            "nwchem",
            "suite.toml",
            '["nwchem.openmpi", "dimer.nw"]',
            '["sh", "-c", "nwchem.openmpi dimer.nw | sed \\\\$d"]',
            "does not end",
        ),
        ("elk", "iron.in", "2.7", "2.701", "the energy after loop"),
        ("elk-threads", "iron.in", "Fe.in", "Absent.in", "its check failed"),
        ("elk-threads", "iron.in", "maxscl\n  3", "maxscl\n  2", "finished 2 of 3"),
    ],
)
def test_wrong_or_cut_short_output_fails(packed, name, file, old, new, cause):
    altered(packed, "apps", old, new, file)
    assert cause in failure(packed, name, *on_one_core(name)) + log_of(packed)


def test_every_nwchem_task_must_be_computed(packed):
    altered(packed, "apps", "max(1, round(ranks / 3))", "2")
    packed("run", "lab/nwchem", "--suites", "lab", *SMOKE, *on_one_core("nwchem"), "--output", "whole")
    altered(packed, "apps", "unset dft:converged", "", "dimer.sh")
    assert "did not iterate" in failure(packed, "nwchem", *on_one_core("nwchem")) + log_of(packed)


@TWO_CPUS
@pytest.mark.parametrize("name", ["lammps-threads", "elk-threads"])
def test_too_few_threads_fail(packed, name):
    altered(packed, "apps", '"min(cores, max_threads)"', '"2"')
    altered(packed, "apps", 'OMP_NUM_THREADS = "{threads}"', 'OMP_NUM_THREADS = "1"')
    assert "threads is 1, not 2" in failure(packed, name)
