"""Timing two ways to do a job, and showing the ratios."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dialogcore.reports.markdown import markdown_table

ROUNDS = 3


@dataclass
class Race:
    job: str
    plain: float
    turnpath: float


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
    print(markdown_table([["job", "plain", "Turnpath", "ratio"]]), flush=True)
    for found in races:
        seconds = f"{found.plain:.3g} s | {found.turnpath:.3g} s"
        print(f"| {found.job} | {seconds} | {found.plain / found.turnpath:.1f} |", flush=True)
