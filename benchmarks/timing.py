"""Timing two ways to do a job, and showing the ratios."""

import os
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

ROUNDS = int(os.environ.get("ROUNDS", 3))


@dataclass
class Race:
    job: str
    plain: float
    turnpath: float
    note: str = ""


def race(
    job: str,
    plain: Callable[[], Any],
    turnpath: Callable[[], Any],
    check: Callable[[Any, Any], None] | None = None,
    rounds: int = ROUNDS,
) -> Race:
    """The sides take turns, and each gets its median. `check` sees both results of each round."""
    seconds: list[tuple[float, float]] = []
    for _ in range(rounds):
        (slow, expected), (fast, found) = timed(plain), timed(turnpath)
        seconds.append((slow, fast))
        if check:
            check(found, expected)
    return Race(job, *map(statistics.median, zip(*seconds, strict=True)))


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def require_equal(found: list[Any], expected: list[Any]) -> None:
    for number, (ours, plain) in enumerate(zip(found, expected, strict=True)):
        if ours != plain:
            raise AssertionError(f"Item {number} is {ours}, and the plain way gives {plain}.")


def print_races(races: Iterable[Race]) -> None:
    """Print a Markdown table, a row at a time, since each takes minutes."""
    print("| job | plain | Turnpath | ratio | note |\n|---|---|---|---|---|", flush=True)
    for found in races:
        seconds = f"{found.plain:.3g} s | {found.turnpath:.3g} s"
        ratio = found.plain / found.turnpath
        print(f"| {found.job} | {seconds} | {ratio:.1f} | {found.note} |", flush=True)
