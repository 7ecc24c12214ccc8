"""Write a run directory as its trials finish."""

import os
import re
import secrets
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from mitpack.files import MIB, write_whole, writing
from mitpack.records.run import Run, Trial
from mitpack.storage.journal import JOURNAL, RUN_FILE, Event, Finished, Measured, Started, assemble

OUTPUT_REMEDY = "Free some space or mend its permissions, or choose another folder with --output."
_KEPT = "The trials so far are kept. Free some space, then run again."


def slug(text: str) -> str:
    """Any text as a harmless part of a file name."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:40]


def new_run_id(started: datetime, name: str) -> str:
    """Sorts by time, and stays unique when many nodes start at once in one folder."""
    return "-".join(filter(None, [f"{started:%Y%m%d-%H%M%S}", slug(name), secrets.token_hex(3)]))


def write_run(output: Path, run: Run) -> Path:
    """Store a run that is complete already, and so needs no journal."""
    folder = output / run.id
    with writing(output, OUTPUT_REMEDY):
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / RUN_FILE, msgspec.json.encode(run) + b"\n")
    return folder


class RunWriter:
    def __init__(self, output: Path, header: Run) -> None:
        self.folder = output / header.id
        self._header = header
        self._journal = self.folder / JOURNAL / f"{secrets.token_hex(4)}.jsonl"
        self._events: list[Event] = []
        with writing(output, OUTPUT_REMEDY):
            self.folder.mkdir(parents=True)
            self._journal.parent.mkdir()
            self._append(Started(header))

    @property
    def run(self) -> Run:
        return assemble(self._events) or self._header

    def add(self, trial: Trial) -> None:
        with writing(self.folder, _KEPT):
            self._append(Measured(trial))

    def keep_log(self, benchmark: str, output: str) -> str:
        """Store the end of a trial's output, and return its path within the run."""
        name = f"logs/{len(self._events):04}-{slug(benchmark)}.log"
        with writing(self.folder, _KEPT):
            (self.folder / "logs").mkdir(exist_ok=True)
            (self.folder / name).write_text(output[-MIB:], encoding="utf-8")
        return name

    def close(self, *, complete: bool) -> None:
        with writing(self.folder, _KEPT):
            if complete:
                self._append(Finished(datetime.now(UTC)))
            write_whole(self.folder / RUN_FILE, msgspec.json.encode(self.run) + b"\n")

    def _append(self, event: Event) -> None:
        with self._journal.open("ab") as journal:
            journal.write(msgspec.json.encode(event) + b"\n")
            self._events.append(event)
            journal.flush()
            os.fsync(journal.fileno())
