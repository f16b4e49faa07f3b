"""How far a stage is, for the Prefect UI: a bar, the run's tags, and lines in its log."""

import time
from dataclasses import dataclass, field
from functools import cache
from typing import cast
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import flow_run

from turnpath.flows.runtime.pace import Pace, Throttle
from turnpath.flows.runtime.reporting import artifact_key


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
    """A stage has a process to itself, and one bar."""
    return _Progress(cast(UUID, create_progress_artifact(0, artifact_key("progress"))))


def start_progress() -> None:
    _progress()


def report_progress(done: int, total: int, units: str) -> None:
    """This is cheap enough to call after every training step."""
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
    """Unlike artifacts, tags show in the list of runs, and are refreshed on a run's own page."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), tags=tags)
    _progress().has_tags = bool(tags)
