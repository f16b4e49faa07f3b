import importlib
import signal

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.runtime.workers import worker_pool


def interrupt_after_importing(library):
    importlib.import_module(library)
    signal.raise_signal(signal.SIGINT)


def test_ctrl_c_ends_a_worker_whose_job_loaded_polars():
    with pytest.raises(TurnpathError, match="was killed"), worker_pool(1) as pool:
        pool.submit(interrupt_after_importing, "polars").result()
