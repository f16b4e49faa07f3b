"""Stopping code at each step that changes a name on disk, as Ctrl-C or `kill -9` would."""

import errno
import os
import shutil
from contextlib import contextmanager

import pytest

from dialogcore.storage import files, publishing

EXCHANGES = [(files, "exchange"), (publishing, "exchange")]
RENAMES = [*EXCHANGES, (os, "rename"), (os, "replace"), (os, "symlink")]
STEPS = [*RENAMES, (os, "mkdir"), (os, "unlink"), (os, "rmdir")]


@contextmanager
def before_each(steps, act):
    """Call `act` before each of these calls, but not before those that it makes itself."""
    acting = []

    def watched(call):
        def step(*arguments, **options):
            if not acting:
                acting.append(True)
                try:
                    act()
                finally:
                    acting.clear()
            return call(*arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for module, name in steps:
            patch.setattr(module, name, watched(getattr(module, name)))
        yield


def left_by_kills(work, folder, copies, steps=STEPS):
    """Run `work`, and give a copy of the folder as a kill at each of its steps would leave it."""
    left = []

    def copy():
        left.append(shutil.copytree(folder, copies / str(len(left)), symlinks=True))

    with before_each(steps, copy):
        work()
    return left


def is_interrupted(work, step):
    """Press Ctrl-C at that step of `work`, counted from 0, and tell whether it had so many."""
    numbers = iter(range(10**6))

    def press():
        if next(numbers) == step:
            raise KeyboardInterrupt

    try:
        with before_each(STEPS, press):
            work()
    except KeyboardInterrupt:
        return True
    return False


def without(calls, monkeypatch):
    """Act as a file system that lacks these calls."""

    def refuse(*_):
        raise OSError(errno.ENOTSUP, "not supported")

    for module, name in calls:
        monkeypatch.setattr(module, name, refuse)


def visible(folder):
    """Give the files that any program would read there, by their paths."""
    paths = (path for pattern in ("[!.]*", "[!.]*/*") for path in folder.glob(pattern))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}
