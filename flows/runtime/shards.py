"""Running a function on each shard, as Prefect tasks on a process pool or a Ray cluster."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.task_runners import ThreadPoolTaskRunner

from dialogcore.runtime.progress import with_progress
from dialogcore.runtime.workers import worker_count, worker_pool
from turnpath.flows.runtime.cluster import ray_runner
from turnpath.flows.runtime.reporting import report_progress, tell
from turnpath.flows.runtime.shard_marks import mark_path, run_and_mark

_Submit = Callable[[str], PrefectFuture[None]]


def run_shards(job: Callable[[str], Any], shards: Sequence[str], work: Path) -> Iterator[Any]:
    """What `job` returns for each shard, through JSON. Shards finished in `work` don't run again.

    Workers import `job`, so its module should not import Prefect, which takes seconds.
    """
    waiting = [shard for shard in shards if not mark_path(work, shard).exists()]
    if finished := len(shards) - len(waiting):
        tell(f"Resuming with {finished:,} of {len(shards):,} shards finished.")
    marked = partial(run_and_mark, job=job, work=work, workspace=Path.cwd())
    with _runner(marked, len(waiting)) as submit:
        futures = [submit(shard) for shard in waiting]
        for future in with_progress(futures, len(futures), str(flow_run.name)):
            future.result()
            finished += 1
            report_progress(finished, len(shards), "shards")
    return (json.loads(mark_path(work, shard).read_bytes()) for shard in shards)


@contextmanager
def _runner(job: Callable[[str], None], shards: int) -> Iterator[_Submit]:
    if address := os.environ.get("TURNPATH_RAY_ADDRESS"):
        with ray_runner(address) as cluster:
            yield lambda shard: cluster.submit(_task(job, shard), {})
        return
    # Prefect's own process pool would import Prefect again in every worker of every stage.
    count = worker_count(shards)
    with worker_pool(count) as pool, ThreadPoolTaskRunner[Any](count) as threads:

        def in_worker(shard: str) -> None:
            pool.submit(job, shard).result()

        yield lambda shard: threads.submit(_task(in_worker, shard), {})


def _task(job: Callable[[str], None], shard: str) -> Task[[], None]:
    def run_shard() -> None:
        job(shard)

    stage = str(flow_run.flow_name)
    return Task(
        run_shard,
        name=f"{stage} shard",
        task_run_name=f"{stage} {shard.removeprefix('part-')}",
        # DVC is the only cache.
        cache_policy=NO_CACHE,
        persist_result=False,
    )
