"""The files in data/apps are output of the suite's own smoke runs on two ranks."""

import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitpack.catalog.loading import load_catalog
from mitpack.catalog.planning import Sizing, plan
from mitpack.parsers import lammps, nwchem
from mitpack.parsers.result import OutputError, Reading
from support import CHECKOUT, DATA

SUITE = CHECKOUT / "suites/apps"
PARSERS = {"lammps": lammps, "nwchem": nwchem}
LOGS = {tool: (DATA / f"apps/{tool}.txt").read_text() for tool in PARSERS}
IRON = {
    int(mesh): energies for mesh, *energies in map(str.split, (SUITE / "iron.energies").read_text().splitlines()[1:])
}


def edited(tool, old, new):
    assert old in LOGS[tool]
    return LOGS[tool].replace(old, new)


def test_lammps():
    (result,) = lammps.parse(LOGS["lammps"])
    assert result.configuration == "run 1 atoms=2000 steps=200 ranks=2 threads=1"
    assert result.readings == (
        Reading("time", 5.01091, "s"),
        Reading("simulated_time", 13793.895, "tau/day"),
        Reading("rate", 39.913, "timesteps/s"),
    )
    assert result.facts == {"atoms": 2000, "steps": 200, "ranks": 2, "threads": 1}


def test_lammps_keeps_runs_apart_and_leaves_out_those_of_no_step():
    log = (
        "Loop time of 1e-06 on 8 procs for 0 steps with 9 atoms\r\n"
        "Loop time of 2 on 8 procs for 5 steps with 9 atoms\r\n"
        "395.0% CPU use with 2 MPI tasks x 4 OpenMP threads\r\n\r\nMinimization stats:\r\n"
        "Loop time of 3 on 8 procs for 5 steps with 9 atoms\r\n"
        "Loop time of 4 on 8 procs for 5 steps with 9 atoms\r\n"
        "Performance: 0.000 ns/day, 222222.222 hours/ns, 1.250 timesteps/s\r\n"
        "Total wall time: 0:00:09\r\n"
    )
    assert {result.configuration: [each.value for each in result.readings] for result in lammps.parse(log)} == {
        "minimisation 2 atoms=9 steps=5 ranks=2 threads=4": [2],
        "run 3 atoms=9 steps=5 procs=8": [3],
        "run 4 atoms=9 steps=5 procs=8": [4, 1.25],
    }


def test_nwchem():
    (result,) = nwchem.parse(LOGS["nwchem"])
    assert result.configuration == "dimer.nw tasks=1 ranks=2"
    assert result.readings == (Reading("time", 8.8, "s"), Reading("cpu_time", 1.5, "s"))
    assert result.facts["lowest_energy"] == result.facts["highest_energy"] == pytest.approx(-150.63972792, abs=1e-7)


def test_nwchem_keeps_a_task_that_was_allowed_to_fail_apart():
    (result,) = nwchem.parse(edited("nwchem", " Task  times", "  !! warning: dft energy failed\n Task  times"))
    assert result.configuration == "dimer.nw tasks=1 unfinished_tasks=1 ranks=2"


@pytest.mark.parametrize(
    ("tool", "old", "new", "cause"),
    [
        ("lammps", "Total wall", "ERROR on proc 1: Out of range atoms\nTotal wall", "Out of range"),
        ("lammps", "Loop time", "Wall time limit reached\nLoop time", "limit reached"),
        ("lammps", "Loop time", "  250  -nan  1.0  2.0\nLoop time", "holds nan"),
        ("lammps", "Loop time", "TotEng   =   1.0 KinEng   =   inf\nLoop time", "holds inf"),
        ("lammps", "for 200 steps", "for 0 steps", "no loop time"),
        ("nwchem", " Total times", " For more information see the NWChem manual\n Total times", "an error"),
        ("nwchem", "Total DFT energy =", "Total DFT energy = NaN", "not a finite number"),
        ("nwchem", " Total times", " Total times  cpu:***********s wall: 1.0s\n", "not a finite number"),
    ],
)
def test_a_failed_run_gives_no_figure(tool, old, new, cause):
    with pytest.raises(OutputError, match=cause):
        PARSERS[tool].parse(edited(tool, old, new))


@pytest.mark.parametrize("tool", PARSERS)
@given(data=st.data())
def test_output_cut_short_gives_no_figure(tool, data):
    end = LOGS[tool].index("\n", LOGS[tool].rindex("Total "))
    length = data.draw(st.integers(0, end - 1) | st.integers(end - 60, end - 1))
    with pytest.raises(OutputError):
        PARSERS[tool].parse(LOGS[tool][:length])


@pytest.mark.parametrize("tool", PARSERS)
def test_of_several_jobs_in_a_log_each_must_end(tool):
    log, parse = LOGS[tool], PARSERS[tool].parse
    cut = log[: log.rindex("Total ")] + "\n"
    assert parse(log + log) == parse(log) * 2
    for text in (log + cut, cut + log):
        with pytest.raises(OutputError, match="does not end"):
            parse(text)


@pytest.mark.parametrize("tool", PARSERS)
def test_the_corpus(corpus, tool):
    logs = [log for log in (corpus / "logs").glob("*/*") if log.is_file() and ".expected" not in log.name]
    assert tool in {log.parent.name for log in logs}
    for log in logs:
        text = log.read_bytes().decode(errors="replace")
        assert bool(PARSERS[tool].SIGNATURE.search(text)) == (log.parent.name == tool), log
        if log.parent.name != tool:
            continue
        expected = json.loads(log.with_suffix(".expected.json").read_text())
        if not expected["valid"]:
            with pytest.raises(OutputError):
                PARSERS[tool].parse(text)
            continue
        found = [(each.value, each.unit) for result in PARSERS[tool].parse(text) for each in result.readings]
        wanted = [(metric["value"], metric["unit"]) for metric in expected["metrics"]]
        assert found[0] == wanted[0]
        assert set(wanted) <= set(found)


@pytest.mark.parametrize(
    ("mesh", "energies", "complaint"),
    [
        (4, IRON[4], ""),
        (4, [f"{float(energy) + 2e-6:.8f}" for energy in IRON[4]], ""),
        (4, [*IRON[4][:2], f"{float(IRON[4][2]) + 1e-4:.8f}"], "after loop 3"),
        (4, ["NaN", *IRON[4][1:]], "after loop 1 is NaN"),
        (4, IRON[4] * 2, "after loop 4"),
        (4, IRON[4][:2], "finished 2 of 3"),
        (4, [], "finished 0 of 3"),
        (6, IRON[4], "after loop 1"),
        (5, IRON[4], "after loop 1"),
    ],
)
def test_elks_energies_are_checked(tmp_path, mesh, energies, complaint):
    (tmp_path / "TOTENERGY.OUT").write_text("".join(f"  {energy}  \n" for energy in energies))
    command = ["sh", SUITE / "iron.sh", "check", str(mesh)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == bool(complaint)
    assert complaint in done.stdout


@pytest.mark.parametrize("profile", ["smoke", "quick", "standard"])
def test_the_sizes_suit_any_number_of_cores(profile):
    entries = [entry for entry in load_catalog() if entry.suite.name == "apps"]
    for cores in range(1, 257):
        jobs = {job.name: job for job in plan(entries, Sizing(profile=profile, cores=cores, cpus=cores))}
        assert all(job.memory_mib <= 2048 * cores for job in jobs.values())
        assert {jobs[name].params["mesh"] for name in ("apps/elk", "apps/elk-threads")} <= IRON.keys()
        # A prime number of ranks cuts the box into slabs. An atom that crossed a whole slab between two neighbour
        # lists would be lost; it moves half the skin and one more step, under 0.2. A block is 8.37 long.
        assert 8.37 * max(jobs["apps/lammps"].params[side] for side in ("nx", "ny", "nz")) / cores > 0.2
