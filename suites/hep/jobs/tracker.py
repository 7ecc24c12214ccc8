"""ACTS's generic silicon tracker in a solenoid's field, and the simulation of pions in it."""

from pathlib import Path
from typing import Any

import acts  # type: ignore[import-not-found]
from acts import UnitConstants as Units
from acts import examples
from acts.examples import simulation  # type: ignore[import-not-found]

TESLA = 2
QUIET = acts.logging.WARNING
CONFIGURATION = Path(__file__).parent


class Tracker:
    def __init__(self) -> None:
        # The geometry points into the detector, which must outlive it.
        self.detector = examples.GenericDetector(logLevel=QUIET)
        self.geometry = self.detector.trackingGeometry()
        self.field = acts.ConstantBField(acts.Vector3(0, 0, TESLA * Units.T))


def sequencer(events: int) -> Any:
    # Trapping floating-point exceptions is a debugging aid, which would add signals to the job.
    return examples.Sequencer(events=events, numThreads=1, logLevel=QUIET, trackFpes=False, outputDir=".")


def add_simulation(job: Any, tracker: Tracker, pions: int) -> None:
    """Leaves `particles_generated`, `simhits` and `measurements` in each event."""
    random = examples.RandomNumbers(seed=2018)
    simulation.addParticleGun(
        job,
        momentumConfig=simulation.MomentumConfig(1 * Units.GeV, 10 * Units.GeV, transverse=True),
        etaConfig=simulation.EtaConfig(-2.0, 2.0, uniform=True),
        particleConfig=simulation.ParticleConfig(pions, acts.PdgParticle.ePionPlus, randomizeCharge=True),
        rnd=random,
    )
    simulation.addFatras(job, tracker.geometry, tracker.field, rnd=random)
    simulation.addDigitization(job, tracker.geometry, tracker.field, CONFIGURATION / "resolutions.json", rnd=random)


def add_hit_writers(job: Any, folder: str) -> None:
    job.addWriter(examples.CsvSimHitWriter(level=QUIET, inputSimHits="simhits", outputDir=folder, outputStem="hits"))
    job.addWriter(
        examples.CsvMeasurementWriter(
            level=QUIET,
            inputMeasurements="measurements",
            inputMeasurementSimHitsMap="measurement_simhits_map",
            outputDir=folder,
        )
    )
