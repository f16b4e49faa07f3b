"""A pool of worker processes that each keep to one core, and end with their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.sharedctypes import Synchronized
from typing import Any

from threadpoolctl import threadpool_limits

from dialogcore.errors import TurnpathError
from dialogcore.runtime.start_up import collect_rarely

# A parsing worker holds about 1 GiB, so a big machine's every core is no safe default.
_MOST_BY_DEFAULT = 8
SINGLE_THREADED = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1"
)


def worker_count(shards: int, asked: int | None = None) -> int:
    wanted = str(asked or os.environ.get("TURNPATH_WORKERS") or min(_cores(), _MOST_BY_DEFAULT))
    if not wanted.isdecimal() or int(wanted) < 1:
        raise TurnpathError(f"TURNPATH_WORKERS is '{wanted}'. Set it to a whole number above 0.")
    return max(min(int(wanted), shards), 1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_thread() -> None:
    """Limit this process as a worker is, since a sum's last bits depend on the thread count."""
    collect_rarely()
    os.environ.update(SINGLE_THREADED)
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


class _Pool(ProcessPoolExecutor):
    """Starts workers with Ctrl-C blocked, since it would show a traceback while they load."""

    def submit(self, *call: Any, **options: Any) -> Future[Any]:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(*call, **options)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


_forked: list[_Pool] = []


def fork_workers() -> None:
    """Start the next pool now, as forks that have this process's libraries. It gets no GPUs.

    Call it before any work has begun on other threads.
    """
    # Its threads don't survive a fork.
    if "polars" not in sys.modules:
        _forked.append(_new_pool("fork", worker_count(sys.maxsize), 0))
        _forked[0].submit(int)


def has_forked_workers() -> bool:
    return bool(_forked)


def _new_pool(method: str, count: int, gpus: int) -> _Pool:
    context: Any = multiprocessing.get_context(method)
    return _Pool(count, context, _start_worker, (context.Value("i", 0), gpus))


@contextmanager
def worker_pool(count: int, gpus: int = 0) -> Iterator[ProcessPoolExecutor]:
    """After a failure, the jobs that have begun are finished and the others are dropped.

    With a number of `gpus`, the workers are spread over them, and each sees only its own.
    """
    with _worker_environment():
        pool = _forked.pop() if _forked else _new_pool("spawn", count, gpus)
        try:
            with killing_on_interrupt(pool):
                yield pool
        except BrokenProcessPool:
            raise TurnpathError(
                "A worker process was killed, perhaps for lack of memory. Run the command again, "
                "with a lower TURNPATH_WORKERS if need be."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def killing_on_interrupt(pool: ProcessPoolExecutor) -> Iterator[None]:
    """Kill the workers on Ctrl-C. One that was still starting has missed it, and would work on."""
    try:
        yield
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in multiprocessing.active_children():
            worker.kill()
        raise


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Libraries read these as they load, so they must be set before a worker is spawned."""
    # No file in the working folder may pass for a library.
    variables = SINGLE_THREADED | {"PYTHONSAFEPATH": "1"}
    # After a kill, the resource tracker would warn of the semaphores that it then removes.
    warnings = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker:UserWarning"]
    variables["PYTHONWARNINGS"] = ",".join(filter(None, warnings))
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _take_a_gpu(started: "Synchronized[int]", gpus: int) -> None:
    """CUDA reads this variable when it is first used. The user's own list of GPUs is kept to."""
    with started.get_lock():
        number, started.value = started.value % gpus, started.value + 1
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[number] if visible else str(number)


def _start_worker(started: "Synchronized[int]", gpus: int) -> None:
    if gpus:
        _take_a_gpu(started, gpus)
    use_one_thread()
    # On import Polars takes over Ctrl-C, and a worker would then go on to the end of its job.
    import polars  # noqa: F401

    # Ctrl-C reaches every process, and only the parent has anything to say about it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    # A pool's workers would wait for ever for a killed parent.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
