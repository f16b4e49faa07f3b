"""What a stage tells the terminal, the Prefect UI and DVC: messages, figures and progress."""

import math
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.exceptions import ObjectNotFound, PrefectException
from prefect.runtime import flow_run

from dialogcore.reports.counts import count_title
from dialogcore.storage.files import write_json
from turnpath.flows.runtime.failures import server_faults
from turnpath.flows.runtime.open_runs import without_time_left
from turnpath.flows.runtime.server import describe_fault

# In seconds. A run's page asks for news every five, and shows the first 50 lines of its log.
_INTERVALS = {"bar": 5, "log": 60}
# After a report has failed, the next waits this many times as long as that took.
_BACK_OFF = 30


@contextmanager
def despite_server_faults() -> Iterator[None]:
    """Turn an error of the Prefect calls in the block into one notice. Work needs no UI."""
    try:
        yield
    except (httpx.HTTPError, PrefectException) as error:
        report_server_fault(error)


def report_server_fault(error: BaseException) -> None:
    status = getattr(getattr(error, "response", None), "status_code", None)
    is_deleted = isinstance(error, ObjectNotFound) or status == httpx.codes.NOT_FOUND
    if not server_faults:
        cause = "This run was deleted in the Prefect UI." if is_deleted else describe_fault(error)
        print(f"{cause} The work goes on.", file=sys.stderr, flush=True)
    server_faults.append(type(error).__name__)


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
    with despite_server_faults():
        create_table_artifact(rounded, _artifact_key(title))


def _artifact_key(title: str) -> str:
    """Give the key under which the UI lists a stage's artifacts from all its runs."""
    return re.sub("[^a-z0-9]+", "-", f"{flow_run.name} {title}".lower())


@dataclass
class Progress:
    """How far a job is, and when that was last reported in each way."""

    start: tuple[int, float] | None = None
    done: int = 0
    total: int = 0
    loss: float | None = None
    reported: dict[str, tuple[float, float]] = field(default_factory=dict)
    bar: UUID | None = None
    tags: list[str] = field(default_factory=list)
    paused_until: float = 0

    def describe(self, done: int, total: int, units: str, now: float) -> list[str]:
        """Give how much is done and, once that has grown, the time left. `now` is in seconds.

        What was done before the first call, as by an interrupted run, doesn't count for the pace.
        A new total or a count that falls starts a phase, which has a pace of its own.
        """
        if self.start and (total != self.total or done < self.done):
            self.start, self.loss, self.reported = None, None, {}
        self.start, self.done, self.total = self.start or (done, now), done, total
        before, started = self.start
        phrases = [f"{done:,} of {total:,} {units} done"]
        if before < done < total:
            seconds = (now - started) / (done - before) * (total - done)
            phrases.append(f"about {_duration(seconds)} left")
        return phrases if self.loss is None else [*phrases, f"loss {self.loss:.3f}"]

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


_progress = Progress()
"""A process runs one stage."""


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show a bar for the stage that runs in the block, and leave no time left on show after it."""
    with despite_server_faults():
        _progress.bar = cast(UUID, create_progress_artifact(0, _artifact_key("progress")))
    try:
        yield
    except BaseException:
        _show(without_time_left(_progress.tags))
        raise
    _show([], is_finished=True)


def report_progress(done: int, total: int, units: str = "steps") -> None:
    """Update the bar, tags and log if due. It is cheap enough for every training step."""
    if not total:
        return
    now, share = time.monotonic(), done / total
    phrases = _progress.describe(done, total, units, now)
    # Much may follow the last step, such as validation, so its report always removes the time left.
    if now >= _progress.paused_until and (_progress.is_due("bar", share, now) or done == total):
        faults = len(server_faults)
        _show(phrases)
        if len(server_faults) > faults:
            _progress.paused_until = now + _BACK_OFF * (time.monotonic() - now)
    if done < total and _progress.is_due("log", share, now):
        get_run_logger().info("%s", ", ".join(phrases))


def report_loss(loss: float) -> None:
    """Add the latest training loss to the reports of progress."""
    _progress.loss = loss


def _show(tags: list[str], is_finished: bool = False) -> None:
    """Set the bar and the run's tags. Only tags show in the list of runs, and are refreshed."""
    percent = 100 if is_finished else 100 * _progress.done / max(_progress.total, 1)
    with despite_server_faults(), get_client(sync_client=True) as client:
        if tags or _progress.tags:
            client.update_flow_run(UUID(flow_run.id), tags=tags)
            _progress.tags = tags
        if _progress.bar:
            description = "Finished" if is_finished else ", ".join(without_time_left(tags))
            update_progress_artifact(_progress.bar, percent, description)
