import importlib
import os
import signal
import sys
import time

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.runtime.workers import worker_pool
from tests.support import run, wait_until


def interrupt_after_importing(library):
    importlib.import_module(library)
    signal.raise_signal(signal.SIGINT)


def work_on(folder):
    (folder / "started").touch()
    time.sleep(60)
    (folder / "finished").touch()


def visible_gpus(folder):
    """It returns only when both workers have come, so that each takes one job."""
    (folder / str(os.getpid())).touch()
    while len(list(folder.iterdir())) < 2:
        time.sleep(0.01)
    return os.environ["CUDA_VISIBLE_DEVICES"]


@pytest.mark.parametrize(
    ("visible", "gpus", "taken"),
    [("", 2, {"0", "1"}), ("5,GPU-ab,7", 3, {"5", "GPU-ab"}), ("5", 1, {"5"})],
)
def test_workers_are_spread_over_the_gpus(visible, gpus, taken, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with worker_pool(2, gpus) as pool:
        assert set(pool.map(visible_gpus, [tmp_path] * 2, timeout=120)) == taken


def test_ctrl_c_ends_a_worker_whose_job_loaded_polars():
    with pytest.raises(TurnpathError, match="was killed"), worker_pool(1) as pool:
        pool.submit(interrupt_after_importing, "polars").result()


def test_ctrl_c_ends_a_worker_that_missed_it(tmp_path):
    with pytest.raises(KeyboardInterrupt), worker_pool(1) as pool:
        job = pool.submit(work_on, tmp_path)
        wait_until((tmp_path / "started").exists)
        raise KeyboardInterrupt
    wait_until(job.done)
    assert not (tmp_path / "finished").exists()


def test_ctrl_c_ends_a_worker_that_is_loading_without_a_traceback(tmp_path, monkeypatch, capfd):
    press = "import os, sys\nif '--multiprocessing-fork' in sys.argv: os.kill(os.getpid(), 2)"
    (tmp_path / "sitecustomize.py").write_text(press)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    # A shell's background job hands down an ignored Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(TurnpathError, match="was killed"), worker_pool(1) as pool:
            pool.submit(int).result()
    finally:
        signal.signal(signal.SIGINT, before)
    assert "KeyboardInterrupt" not in capfd.readouterr().err


FORKING = """
import sys, numpy, threadpoolctl
from dialogcore.runtime.workers import fork_workers, worker_pool

def look():
    threads = {library["num_threads"] for library in threadpoolctl.threadpool_info()}
    return sys.argv[1] in globals(), threads

if __name__ == "__main__":
    exec(f"import {sys.argv[1]}")
    fork_workers()
    with worker_pool(2) as pool:
        print(*pool.submit(look).result())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks workers.")
@pytest.mark.parametrize(("library", "is_fork"), [("json", True), ("polars", False)])
def test_workers_are_forked_unless_polars_is_loaded_and_keep_to_one_thread(
    library, is_fork, tmp_path
):
    (script := tmp_path / "script.py").write_text(FORKING)
    done = run(sys.executable, script, library, OMP_NUM_THREADS="2", TURNPATH_WORKERS="2")
    assert done.stdout == f"{is_fork} {{1}}\n"
