"""Progress on stderr. It is drawn between trials only, so that the runner is idle while one runs."""

import shutil
import sys
import time
from pathlib import Path

from mitpack.cli.console import say
from mitpack.publishing.wording import duration, on_target
from mitpack.records.run import Trial
from mitpack.running.schedule import Forecast, Slot

_SECONDS_BETWEEN_LOG_LINES = 15


class Progress:
    """One line that is redrawn on a terminal, and an occasional new one in a log."""

    def __init__(self, rounds: int, noun: str) -> None:
        self.folder: Path | None = None
        self._rounds, self._noun = rounds, noun
        self._redraws = sys.stderr.isatty()
        self._next_line = 0.0

    def opened(self, folder: Path) -> None:
        self.folder = folder
        say(f"Recording in {folder}", stderr=True)

    def starting(self, slot: Slot, forecast: Forecast) -> None:
        stage = f"{self._noun} {slot.round} of {self._rounds}" if slot.round else "Warm-up"
        line = f"{stage}, about {duration(forecast.seconds_left)} left: {slot.job.title}"
        if self._redraws:
            print(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
            say(line, stderr=True)

    def failed(self, trial: Trial, log: Path) -> None:
        self.clear()
        name = trial.benchmark + on_target(trial.scratch, len(trial.hosts))
        say(f"{name} failed: {trial.reason}. Its output is in {log}", stderr=True)

    def clear(self) -> None:
        if self._redraws:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
