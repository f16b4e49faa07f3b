"""Keeping the garbage collector off what libraries build, which is a fifth of a stage's start."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_libraries() -> Iterator[None]:
    """For Turnpath's own processes only. What exists when the block ends is never collected."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def collect_rarely() -> None:
    """For a worker, which loads libraries as it goes and then builds many small, lasting rows."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
