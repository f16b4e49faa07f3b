"""How far a stage is, for the Prefect UI: a bar, the run's tags, and lines in its log."""

import time
from dataclasses import dataclass
from functools import cache
from typing import cast
from uuid import UUID

from prefect import get_client, get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import flow_run

from turnpath.flows.runtime.pace import Pace
from turnpath.flows.runtime.reporting import artifact_key

# A run's page asks for news every five seconds.
_UPDATE_SECONDS = 5
_LOG_SECONDS = 60


@dataclass
class _Shown:
    bar: UUID
    pace: Pace
    updated: float = -_UPDATE_SECONDS
    logged: float = -_LOG_SECONDS
    logged_share: float = 0
    has_tags: bool = False


@cache
def _shown() -> _Shown:
    """A stage has a process to itself, and one bar."""
    return _Shown(cast(UUID, create_progress_artifact(0, artifact_key("progress"))), Pace())


def start_progress() -> None:
    _shown()


def report_progress(done: int, total: int, units: str) -> None:
    """Call this as often as you like. It tells the server every few seconds."""
    shown, now = _shown(), time.monotonic()
    is_first = not shown.pace.is_started
    phrases = shown.pace.describe(done, total, units, now)
    if not total or now - shown.updated < _UPDATE_SECONDS:
        return
    # The first word has no time left yet, so it doesn't hold back the second.
    shown.updated = shown.updated if is_first else now
    update_progress_artifact(shown.bar, 100 * done / total, ", ".join(phrases))
    _set_tags(phrases)
    # The log's first page has 50 lines, and a long stage shouldn't fill it at once.
    if is_first or done / total - shown.logged_share >= 0.05 or now - shown.logged >= _LOG_SECONDS:
        shown.logged, shown.logged_share = shown.logged if is_first else now, done / total
        get_run_logger().info("%s", ", ".join(phrases))


def report_steps(done: int, total: int) -> None:
    report_progress(done, total, "steps")


def finish_progress() -> None:
    update_progress_artifact(_shown().bar, 100, "Finished")
    if _shown().has_tags:
        _set_tags([])


def _set_tags(tags: list[str]) -> None:
    """Unlike artifacts, tags show in the list of runs, and are refreshed on a run's own page."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(flow_run.id), tags=tags)
    _shown().has_tags = bool(tags)
