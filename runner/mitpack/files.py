"""Reading users' files within a limit, and writing files whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mitpack.errors import InputError

MIB = 1 << 20


def read_limited(path: Path, limit_mib: int) -> bytes:
    """The bytes of a regular file. One over the limit is refused unread."""
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path}: not a regular file. Check the path.")
        if size > limit_mib * MIB:
            raise InputError(f"{path}: larger than the limit of {limit_mib} MiB. Check that this is the right file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}. Check the path and its permissions.") from error


def read_fact(path: Path) -> str | None:
    """The text of a file in /proc or /sys, or None where the kernel or the container offers none."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError:
        return None


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file so that readers, and a crash, see the old content or the new and never a part."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing(place: Path, remedy: str) -> Iterator[None]:
    """Turn a failure to write under `place` into a message for the user."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: cannot write there: {error.strerror or error}. {remedy}") from error
