"""check_tracks.py EVENTS: holds the reconstruction's files in ./output to the simulated truth in shared/events."""

import csv
import math
import sys
from pathlib import Path

from verdict import fail, require

INPUT, OUTPUT = Path("shared/events"), Path("output")
# Several times the tracker's resolution, and far less than the distance between two pions.
MOMENTUM_TOLERANCE = 0.1

Row = dict[str, str]


def lines(folder: Path, event: int, kind: str) -> list[str]:
    path = folder / f"event{event:09d}-{kind}.csv"
    text = path.read_text() if path.exists() else ""
    if not text.endswith("\n"):
        fail(f"{path} is missing or cut short")
    return text.splitlines()


def true_momentum(particle: Row) -> tuple[float, ...]:
    """Times the charge, so that a track with the wrong sign does not match."""
    return tuple(float(particle["q"]) * float(particle[axis]) for axis in ("px", "py", "pz"))


def fitted_momentum(track: Row) -> tuple[float, ...]:
    phi, theta, size = float(track["phi"]), float(track["theta"]), 1 / float(track["qop"])
    return (size * math.sin(theta) * math.cos(phi), size * math.sin(theta) * math.sin(phi), size * math.cos(theta))


def count(event: int) -> tuple[int, int, int]:
    """The event's pions, its tracks, and the pions that have a track."""
    for kind in ("hits", "measurements", "measurement-simhit-map"):
        if (written := len(lines(OUTPUT, event, kind)) - 1) != (read := len(lines(INPUT, event, kind)) - 1):
            fail(f"event {event} has {written} rows of {kind} in the output, and {read} in the input")
    tracks = [fitted_momentum(track) for track in csv.DictReader(lines(OUTPUT, event, "parameters"))]
    if (listed := len(lines(OUTPUT, event, "tracks")) - 1) != len(tracks):
        fail(f"event {event} lists {listed} tracks, and has parameters for {len(tracks)}")
    pions = [true_momentum(particle) for particle in csv.DictReader(lines(INPUT, event, "particles"))]
    found = sum(
        any(math.dist(pion, track) < MOMENTUM_TOLERANCE * math.hypot(*pion) for track in tracks) for pion in pions
    )
    return len(pions), len(tracks), found


def main(events: int) -> None:
    pions, tracks, found = map(sum, zip(*map(count, range(events)), strict=True))
    require("efficiency", found / pions, 0.95, 1)
    require("unmatched_tracks_per_pion", (tracks - found) / pions, -0.05, 0.05)


if __name__ == "__main__":
    main(int(sys.argv[1]))
