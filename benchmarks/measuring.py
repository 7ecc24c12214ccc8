"""The time and memory of one mitpack command."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def _resident_pages(pid: int) -> int:
    """Of a process and all below it."""
    with suppress(OSError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for path in lists for child in path.read_text().split()]
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) + sum(map(_resident_pages, children))
    return 0


def measure(*arguments: str | Path) -> tuple[float, float]:
    """Seconds, and the peak MiB that all its processes held at once. Pages that they share count for each."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([sys.executable, "-m", "mitpack", *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _resident_pages(process.pid))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"mitpack ended with status {process.returncode}.")
    return time.perf_counter() - start, peak * os.sysconf("SC_PAGE_SIZE") / 2**20
