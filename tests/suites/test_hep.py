"""The check of the reconstruction's output files, which needs no ACTS."""

import subprocess
import sys

import pytest

from support import CHECKOUT, write_tree

TRACKS = "phi,theta,qop\n0,1.5707963,0.5\n1.5707963,0.7853982,-0.2357\n"
EVENT = {
    "shared/events/event000000000-particles.csv": "px,py,pz,q\n2,0,0,1\n0,3,3,-1\n",
    "output/event000000000-parameters.csv": TRACKS,
    "output/event000000000-tracks.csv": "track_id\n0\n1\n",
    **{
        f"{folder}/event000000000-{kind}.csv": "id\n0\n1\n"
        for folder in ("shared/events", "output")
        for kind in ("hits", "measurements", "measurement-simhit-map")
    },
}


def check(folder, events=1, **replaced):
    write_tree(folder, EVENT | {f"output/event000000000-{kind}.csv": text for kind, text in replaced.items()})
    command = [sys.executable, "-B", CHECKOUT / "suites/hep/jobs/check_tracks.py", str(events)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_tracks_that_match_the_truth_pass(tmp_path):
    done = check(tmp_path)
    assert done.returncode == 0
    assert "efficiency 1\n" in done.stdout


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"events": 2}, "event000000001-hits.csv is missing"),
        ({"hits": "id\n0\n"}, "1 rows of hits in the output, and 2 in the input"),
        ({"parameters": TRACKS[:-2]}, "cut short"),
        ({"tracks": "track_id\n0\n"}, "lists 1 tracks"),
        ({"parameters": TRACKS.replace("0.5\n", "-0.5\n")}, "efficiency is 0.5"),
        ({"parameters": TRACKS.replace("0.5\n", "0.6\n")}, "efficiency is 0.5"),
        ({"parameters": TRACKS + "1,1,1\n", "tracks": "track_id\n0\n1\n2\n"}, "unmatched_tracks"),
    ],
)
def test_faulty_output_fails(tmp_path, fault, reason):
    done = check(tmp_path, **fault)
    assert done.returncode == 1
    assert reason in done.stdout
