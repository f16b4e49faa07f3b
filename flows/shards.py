"""Running a function on each shard, as Prefect tasks on a process pool or a Ray cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ProcessPoolTaskRunner, TaskRunner

from dialogcore.errors import TurnpathError
from dialogcore.progress import with_progress
from dialogcore.workers import exit_with_parent, single_threaded_children, worker_count
from flows.cluster import ray_runner

Result = TypeVar("Result")


def run_shards(job: Callable[..., Result], shards: Sequence[str], /, **shared: Any) -> list[Result]:
    # DVC is the only cache.
    task = Task(
        _in_workspace,
        name=job.__name__,
        task_run_name="{shard}",
        cache_policy=NO_CACHE,
        persist_result=False,
    )
    given = {"workspace": Path.cwd(), "job": job, "shared": shared}
    with _runner(len(shards)) as runner:
        futures = [runner.submit(task, {"shard": shard, **given}) for shard in shards]
        return [future.result() for future in with_progress(futures, len(futures), "shards")]


@contextmanager
def _runner(shards: int) -> Iterator[TaskRunner[Any]]:
    if address := os.environ.get("TURNPATH_RAY_ADDRESS"):
        with ray_runner(address) as cluster:
            yield cluster
        return
    pool = ProcessPoolTaskRunner(worker_count(shards), initializer=exit_with_parent)
    with single_threaded_children(), pool:
        yield pool


def _in_workspace(
    shard: str, workspace: Path, job: Callable[..., Result], shared: dict[str, Any]
) -> Result:
    """Params may name files by relative paths, and a cluster's workers start elsewhere."""
    if not workspace.is_dir():
        raise TurnpathError(
            f"{workspace}: a Ray worker has no such folder. Mount the workspace at the same path "
            "on every machine."
        )
    os.chdir(workspace)
    return job(shard, **shared)
