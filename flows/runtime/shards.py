"""Running a function on each shard, as Prefect tasks: in this process, on a pool or on Ray."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Cancelled, State
from prefect.task_runners import ThreadPoolTaskRunner

from dialogcore.errors import TurnpathError
from dialogcore.runtime.progress import with_progress
from dialogcore.runtime.resume import run_and_mark, shard_results, unfinished_shards
from dialogcore.runtime.workers import (
    has_forked_workers,
    killing_on_interrupt,
    use_one_thread,
    worker_count,
    worker_pool,
)
from dialogcore.storage.tables import list_shards, shard_path
from turnpath.flows.runtime.cluster import ray_runner
from turnpath.flows.runtime.lifetime import interrupted
from turnpath.flows.runtime.reporting import report_progress, tell

# Of compressed `turns`: about one full shard. Less is done before workers would have started.
_SMALL_BYTES = 100_000

_Job = Callable[[str], None]
_Submit = Callable[[str], Callable[[], object]]
"""Starts or defers a shard's task, and gives a function that waits for it. That gives None, or
the state of a task that Ctrl-C has cancelled."""


def run_shards(
    job: Callable[[str], Any], tables: Path, split: str | None, work: Path, gpus: int | None = None
) -> Iterator[Any]:
    """Give what `job` returns for each shard of a split, or of all splits, through JSON.

    Shards that are finished in `work` don't run again. Workers import `job`, so its module should
    not import Prefect, which takes seconds. `gpus` is None for a job that can't use a GPU, and
    otherwise this machine's count of them.
    """
    shards = list_shards(tables, "turns", split)
    waiting = unfinished_shards(work, shards)
    size = sum(shard_path(tables, "turns", shard).stat().st_size for shard in waiting)
    return run_named_shards(job, shards, work, size < _SMALL_BYTES, gpus)


def run_named_shards(
    job: Callable[[str], Any],
    shards: Sequence[str],
    work: Path,
    is_small: bool,
    gpus: int | None = None,
    workers_per_gpu: int = 1,
) -> Iterator[Any]:
    """Do as `run_shards` for shards of any kind. A job that `is_small` starts no workers."""
    waiting = unfinished_shards(work, shards)
    if finished := len(shards) - len(waiting):
        tell(f"Resuming with {finished:,} of {len(shards):,} shards finished.")
    report_progress(finished, len(shards), "shards")
    marked = partial(run_and_mark, job, work)
    most_workers = min(len(waiting), gpus * workers_per_gpu) if gpus else len(waiting)
    with _runner(marked, most_workers, is_small or len(waiting) <= 1, gpus) as submit:
        waits = [submit(shard) for shard in waiting]
        for wait in with_progress(waits, len(waits), str(flow_run.name)):
            if wait() is not None:
                raise KeyboardInterrupt
            finished += 1
            report_progress(finished, len(shards), "shards")
    return shard_results(work, shards)


@contextmanager
def _runner(job: _Job, most_workers: int, is_small: bool, gpus: int | None) -> Iterator[_Submit]:
    if address := os.environ.get("TURNPATH_RAY_ADDRESS"):
        with ray_runner(address, uses_gpu=gpus is not None) as cluster:
            yield lambda shard: cluster.submit(_task(_in_this_workspace(job), shard), {}).result
        return
    if is_small and not os.environ.get("TURNPATH_WORKERS") and not has_forked_workers():
        use_one_thread()
        yield partial(_task, job)
        return
    # Prefect's own process pool would import Prefect again in every worker of every stage.
    count = worker_count(most_workers)
    with (
        worker_pool(count, gpus or 0) as pool,
        ThreadPoolTaskRunner[Any](count) as threads,
        # Before the threads are waited for.
        killing_on_interrupt(pool),
    ):

        def in_worker(shard: str) -> None:
            try:
                pool.submit(job, shard).result()
            except Exception as error:
                # Ctrl-C may end the workers a moment before the main thread notes it.
                if interrupted.wait(2 if isinstance(error, BrokenProcessPool) else 0):
                    raise KeyboardInterrupt from None
                raise

        yield lambda shard: threads.submit(_task(in_worker, shard), {}).result


def _in_this_workspace(job: _Job) -> _Job:
    """Wrap a job for a cluster, whose workers start elsewhere. Jobs use relative paths."""
    workspace = Path.cwd()

    def run(shard: str) -> None:
        if not workspace.is_dir():
            raise TurnpathError(
                f"{workspace}: a Ray worker has no such folder. Mount the workspace at the same "
                "path on every machine."
            )
        os.chdir(workspace)
        job(shard)

    return run


def _task(job: _Job, shard: str) -> Task[[], Any]:
    def run_shard() -> State | None:
        try:
            job(shard)
        except KeyboardInterrupt:
            return Cancelled(message="Interrupted")
        return None

    stage = str(flow_run.flow_name)
    return Task(
        run_shard,
        name=f"{stage} shard",
        task_run_name=f"{stage} {shard.removeprefix('part-')}",
        # DVC is the only cache.
        cache_policy=NO_CACHE,
        persist_result=False,
    )
