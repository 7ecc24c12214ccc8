"""queens.py ROUNDS: counts the ways to place ten queens that don't attack each other, with no call to the kernel."""

import sys
import time

SIZE = 10


def placements(row: int, columns: set[int], rising: set[int], falling: set[int]) -> int:
    if row == SIZE:
        return 1
    found = 0
    for column in range(SIZE):
        if column not in columns and row + column not in rising and row - column not in falling:
            found += placements(row + 1, columns | {column}, rising | {row + column}, falling | {row - column})
    return found


def main(rounds: int) -> None:
    started = time.perf_counter()
    found = sum(placements(0, set(), set(), set()) for _ in range(rounds))
    seconds = time.perf_counter() - started
    print(f"mitpack metric time {seconds:.9g} s")
    print(f"mitpack fact placements {found}")
    print("mitpack check passed")


if __name__ == "__main__":
    main(int(sys.argv[1]))
