"""Running a function on each shard, as Prefect tasks on a process pool."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import ProcessPoolTaskRunner

from dialogcore.progress import with_progress
from dialogcore.workers import exit_with_parent, single_threaded_children, worker_count

Result = TypeVar("Result")


def run_shards(job: Callable[..., Result], shards: Sequence[str], /, **shared: Any) -> list[Result]:
    # DVC is the only cache.
    task = Task(job, task_run_name="{shard}", cache_policy=NO_CACHE, persist_result=False)
    pool = ProcessPoolTaskRunner(worker_count(len(shards)), initializer=exit_with_parent)
    with single_threaded_children(), pool:
        futures = [pool.submit(task, {"shard": shard, **shared}) for shard in shards]
        return [future.result() for future in with_progress(futures, len(futures), "shards")]
