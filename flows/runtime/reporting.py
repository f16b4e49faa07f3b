"""What a stage tells the terminal, the Prefect UI and DVC: messages, figures and progress."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, cast
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.runtime import flow_run

from dialogcore.reports.counts import count_title
from dialogcore.storage.files import write_json


def tell(message: str) -> None:
    print(message, flush=True)
    get_run_logger().info("%s", message)


def report_counts(counts: Mapping[str, int], metrics: Path | None = None) -> None:
    tell(", ".join(f"{count_title(name)} {count:,}" for name, count in counts.items()))
    report_figures("counts", counts)
    if metrics:
        write_json(metrics, dict(counts))


def report_scores(scores: Mapping[str, Any], metrics: Path, summary: str) -> None:
    write_json(metrics, scores)
    report_figures("scores", scores)
    tell(summary)


def report_figures(title: str, figures: Mapping[str, Any]) -> None:
    """Show those figures that are numbers as a table in the UI."""
    numbers = {name: x for name, x in figures.items() if isinstance(x, int | float)}
    report_table(title, [{"name": name, "value": x} for name, x in numbers.items()])


def report_table(title: str, rows: Sequence[Mapping[str, Any]]) -> None:
    rounded = [
        {name: round(cell, 4) if isinstance(cell, float) else cell for name, cell in row.items()}
        for row in rows
    ]
    create_table_artifact(rounded, _artifact_key(title))


def _artifact_key(title: str) -> str:
    """Give the key under which the UI lists a stage's artifacts from all its runs."""
    return re.sub("[^a-z0-9]+", "-", f"{flow_run.name} {title}".lower())


class Pace:
    def __init__(self) -> None:
        self._start: tuple[int, float] | None = None

    def describe(self, done: int, total: int, units: str, now: float) -> list[str]:
        """Give how much is done and, once that has grown, the time left. `now` is in seconds.

        What was done before the first call, as by an interrupted run, doesn't count for the pace.
        """
        self._start = self._start or (done, now)
        before, started = self._start
        phrases = [f"{done:,} of {total:,} {units} done"]
        if before < done < total:
            seconds = (now - started) / (done - before) * (total - done)
            phrases.append(f"about {_duration(seconds)} left")
        return phrases


@dataclass
class Throttle:
    """Lets a report through after `seconds`, or sooner if another tenth of the job is done."""

    seconds: float
    _share: float = 0
    _time: float = -math.inf

    def is_due(self, share: float, now: float) -> bool:
        if now - self._time < self.seconds and share - self._share < 0.1:
            return False
        self._share, self._time = share, now
        return True


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@dataclass
class _Progress:
    bar: UUID
    pace: Pace = field(default_factory=Pace)
    # A run's page asks for news every five seconds, and shows the first 50 lines of its log.
    updates: Throttle = field(default_factory=lambda: Throttle(seconds=5))
    log_lines: Throttle = field(default_factory=lambda: Throttle(seconds=60))
    has_tags: bool = False


@cache
def _progress() -> _Progress:
    """Give the one bar of this process, which runs one stage."""
    return _Progress(cast(UUID, create_progress_artifact(0, _artifact_key("progress"))))


def start_progress() -> None:
    _progress()


def report_progress(done: int, total: int, units: str) -> None:
    """Update the bar, tags and log if due. It is cheap enough for every training step."""
    if done >= total:
        return
    progress, now, share = _progress(), time.monotonic(), done / total
    phrases = progress.pace.describe(done, total, units, now)
    if progress.updates.is_due(share, now):
        update_progress_artifact(progress.bar, 100 * share, ", ".join(phrases))
        _set_tags(phrases)
    if progress.log_lines.is_due(share, now):
        get_run_logger().info("%s", ", ".join(phrases))


def report_steps(done: int, total: int) -> None:
    report_progress(done, total, "steps")


def finish_progress() -> None:
    update_progress_artifact(_progress().bar, 100, "Finished")
    if _progress().has_tags:
        _set_tags([])


def _set_tags(tags: list[str]) -> None:
    """Set the run's tags, which unlike artifacts show in the list of runs and are refreshed."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), tags=tags)
    _progress().has_tags = bool(tags)
