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

# In seconds. A run's page asks for news every five, and shows the first 50 lines of its log.
_INTERVALS = {"bar": 5, "log": 60}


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


@dataclass
class Progress:
    """How far a job is, and when that was last reported in each way."""

    start: tuple[int, float] | None = None
    reported: dict[str, tuple[float, float]] = field(default_factory=dict)

    def describe(self, done: int, total: int, units: str, now: float) -> list[str]:
        """Give how much is done and, once that has grown, the time left. `now` is in seconds.

        What was done before the first call, as by an interrupted run, doesn't count for the pace.
        """
        self.start = self.start or (done, now)
        before, started = self.start
        phrases = [f"{done:,} of {total:,} {units} done"]
        if before < done < total:
            seconds = (now - started) / (done - before) * (total - done)
            phrases.append(f"about {_duration(seconds)} left")
        return phrases

    def is_due(self, way: str, share: float, now: float) -> bool:
        """Let a report through after its interval, or sooner if another tenth is done."""
        last_share, last_time = self.reported.get(way, (0, -math.inf))
        if now - last_time < _INTERVALS[way] and share - last_share < 0.1:
            return False
        self.reported[way] = share, now
        return True


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@cache
def stage_progress() -> tuple[Progress, UUID]:
    """Give the progress and the bar of this process's one stage. The first call shows the bar."""
    return Progress(), cast(UUID, create_progress_artifact(0, _artifact_key("progress")))


def report_progress(done: int, total: int, units: str = "steps") -> None:
    """Update the bar, tags and log if due. It is cheap enough for every training step."""
    if done >= total:
        return
    (progress, bar), now, share = stage_progress(), time.monotonic(), done / total
    phrases = progress.describe(done, total, units, now)
    if progress.is_due("bar", share, now):
        update_progress_artifact(bar, 100 * share, ", ".join(phrases))
        _set_tags(phrases)
    if progress.is_due("log", share, now):
        get_run_logger().info("%s", ", ".join(phrases))


def finish_progress() -> None:
    progress, bar = stage_progress()
    update_progress_artifact(bar, 100, "Finished")
    if progress.reported:
        _set_tags([])


def _set_tags(tags: list[str]) -> None:
    """Set the run's tags, which unlike artifacts show in the list of runs and are refreshed."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), tags=tags)
