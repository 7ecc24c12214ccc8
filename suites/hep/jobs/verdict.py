"""Facts and checks, as the lines that the `mitpack` parser reads."""

import sys
from typing import NoReturn


def fail(why: str) -> NoReturn:
    print(f"mitpack check failed {why}")
    sys.exit(1)


def require(name: str, value: float, low: float, high: float) -> None:
    print(f"mitpack fact {name} {value:.9g}")
    if not low <= value <= high:
        fail(f"{name} is {value:.6g}, not between {low:.6g} and {high:.6g}")


def conclude(events: int, seconds: float) -> None:
    print(f"mitpack fact events {events}")
    print(f"mitpack metric rate {events / seconds:.9g} events/s")
    print("mitpack check passed")
