"""fast_simulation.py EVENTS PIONS: times Fatras and digitisation, which keep their results in memory."""

import math
import statistics
import sys
import time
from typing import Any

from acts import examples  # type: ignore[import-not-found]
from tracker import QUIET, TESLA, Tracker, add_simulation, sequencer
from verdict import conclude, require

GEV_PER_TESLA_MM = 0.299792458e-3


def field_felt(hit: Any) -> float:
    """On a circle through the beam axis, the angle between position and momentum has a sine of q B r / 2 pT."""
    (x, y), (px, py) = ((vector[0], vector[1]) for vector in (hit.fourPosition, hit.momentum4Before))
    return float(2 * abs(x * py - y * px) / (GEV_PER_TESLA_MM * (x * x + y * y)))


class Tally(examples.IAlgorithm):  # type: ignore[misc]
    """Counts in every event. It looks at the hits of the last one only, to keep Python out of the timing."""

    def __init__(self, last_event: int) -> None:
        super().__init__("Tally", QUIET)
        self.last_event = last_event
        self.events = self.hits = self.measurements = 0
        self.tesla = self.slowed = math.nan
        self.read_hits = examples.ReadDataHandle(self, examples.SimHitContainer, "Hits")
        self.read_hits.initialize("simhits")
        self.read_measurements = examples.ReadDataHandle(self, examples.MeasurementContainer, "Measurements")
        self.read_measurements.initialize("measurements")

    def execute(self, context: Any) -> Any:
        hits = self.read_hits(context.eventStore)
        self.events += 1
        self.hits += len(hits)
        self.measurements += len(self.read_measurements(context.eventStore))
        if context.eventNumber == self.last_event and len(hits):
            self.tesla = statistics.median(map(field_felt, hits))
            self.slowed = statistics.fmean(hit.depositedEnergy > 0 for hit in hits)
        return examples.ProcessCode.SUCCESS


def main(events: int, pions: int) -> None:
    tracker, job, tally = Tracker(), sequencer(events), Tally(events - 1)
    add_simulation(job, tracker, pions)
    job.addAlgorithm(tally)
    start = time.perf_counter()
    job.run()
    seconds = time.perf_counter() - start

    require("hits_per_pion", tally.hits / (tally.events * pions), 11, 13)
    require("digitised_share", tally.measurements / tally.hits, 0.99, 1)
    require("field_tesla", tally.tesla, 0.97 * TESLA, 1.03 * TESLA)
    require("share_of_hits_losing_energy", tally.slowed, 0.9, 1)
    print(f"mitpack setting hits simulated: {tally.hits}")
    conclude(tally.events, seconds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
