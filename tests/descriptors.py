"""What a running process has open."""

from contextlib import suppress
from pathlib import Path

LISTENING = "0A"


def open_files(pid):
    """What each descriptor names, and whether it is open for writing."""
    files = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files[str(link.readlink())] = bool(link.lstat().st_mode & 0o200)
    return files


def listeners(pid):
    """The addresses, as /proc/net spells them, on which the process takes connections or datagrams."""
    tables = [table for name in ("tcp", "tcp6", "udp", "udp6") if (table := Path(f"/proc/{pid}/net/{name}")).exists()]
    own = open_files(pid)
    return [
        row[1]
        for table in tables
        for row in map(str.split, table.read_text().splitlines()[1:])
        if f"socket:[{row[9]}]" in own and (row[3] == LISTENING or "udp" in table.name)
    ]
