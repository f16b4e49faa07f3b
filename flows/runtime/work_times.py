"""How long a stage's own work took. It is kept out of the outputs, which must be repeatable."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LOG_VARIABLE = "TURNPATH_TIMES_LOG"
"""Names the file that gets a line of JSON for each finished stage, if anyone wants one."""

Times = dict[str, float]
"""The `seconds` by the clock, and the `cpu_seconds` of the stage and its local workers."""


@contextmanager
def timed_work(resumes: bool) -> Iterator[None]:
    """Log the block's times under its DVC stage, or null if it `resumes` work that was begun."""
    start, cpu_start = time.monotonic(), _cpu_seconds()
    yield
    if log := os.environ.get(LOG_VARIABLE):
        times = {"seconds": time.monotonic() - start, "cpu_seconds": _cpu_seconds() - cpu_start}
        stage = os.environ.get("DVC_STAGE", "").rpartition(":")[2]
        with Path(log).open("a", encoding="utf-8") as file:
            print(json.dumps({stage: None if resumes else times}), file=file)


def read_times(log: Path) -> dict[str, Times | None]:
    """Give the latest entry of each stage in a log, which need not exist."""
    lines = log.read_bytes().splitlines() if log.exists() else []
    return {stage: times for line in lines for stage, times in json.loads(line).items()}


def _cpu_seconds() -> float:
    used = os.times()
    return used.user + used.system + used.children_user + used.children_system
