"""write_events.py EVENTS PIONS: simulates the reconstruction's input, as a few files an event in ./events."""

import sys
from pathlib import Path

from acts import examples  # type: ignore[import-not-found]
from tracker import QUIET, Tracker, add_hit_writers, add_simulation, sequencer


def main(events: int, pions: int) -> None:
    Path("events").mkdir()
    tracker, job = Tracker(), sequencer(events)
    add_simulation(job, tracker, pions)
    add_hit_writers(job, "events")
    job.addWriter(
        examples.CsvParticleWriter(
            level=QUIET, inputParticles="particles_generated", outputDir="events", outputStem="particles"
        )
    )
    job.run()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
