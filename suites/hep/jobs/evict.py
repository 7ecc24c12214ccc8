"""evict.py FOLDER: drops the folder's files from the page cache, so that they are next read from the device."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    for path in Path(sys.argv[1]).iterdir():
        with path.open("rb") as file:
            # The kernel keeps pages that are still dirty.
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
