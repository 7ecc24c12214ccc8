"""loader.py write FILES | loader.py read FILES PASSES WORKERS

Reads a data set as a training job's loader does: worker processes read shuffled batches of small files, and send
them to the main process through a pipe.
"""

import multiprocessing
import random
import sys
import time
import zlib
from pathlib import Path

FILES_IN_A_FOLDER = 500
BATCH = 16
CHECKSUM_BYTES = 4


def place(number: int) -> str:
    return f"samples/{number // FILES_IN_A_FOLDER}/{number}"


def checksum(number: int, content: bytes) -> bytes:
    """It starts from the file's number, so that one file can't pass for another."""
    return zlib.crc32(content, number).to_bytes(CHECKSUM_BYTES)


def write(files: int) -> None:
    chance = random.Random(0)
    for number in range(files):
        path = Path(place(number))
        path.parent.mkdir(parents=True, exist_ok=True)
        content = chance.randbytes(chance.randint(1024, 8192))
        path.write_bytes(checksum(number, content) + content)


def load(batch: list[int]) -> list[bytes]:
    return [Path("shared", place(number)).read_bytes() for number in batch]


def read(files: int, passes: int, workers: int) -> None:
    chance = random.Random(0)
    order = [number for _ in range(passes) for number in chance.sample(range(files), files)]
    batches = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
    intact = 0
    started = time.perf_counter()
    with multiprocessing.get_context("fork").Pool(workers) as pool:
        for batch, samples in zip(batches, pool.imap(load, batches), strict=True):
            for number, sample in zip(batch, samples, strict=True):
                intact += sample[:CHECKSUM_BYTES] == checksum(number, sample[CHECKSUM_BYTES:])
    seconds = time.perf_counter() - started
    print(f"mitpack metric rate {intact / seconds:.9g} files/s")
    print(f"mitpack fact files {intact}")
    print("mitpack check passed" if intact == len(order) else "mitpack check failed a file's content was wrong")


if __name__ == "__main__":
    numbers = list(map(int, sys.argv[2:]))
    if sys.argv[1] == "write":
        write(*numbers)
    else:
        read(*numbers)
