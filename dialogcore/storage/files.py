"""Writing files and folders so that a final name never holds half of anything."""

import ctypes
import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_DRAFT_PREFIX = ".partial-"
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
UNSUPPORTED = frozenset({errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM})
"""The errors of a file system that has no such exchange, as NFS, or no symbolic links, as FAT."""


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder on the file system of `parent`, so that renames are atomic."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_DRAFT_PREFIX, dir=parent) as folder:
        yield Path(folder)


@contextmanager
def published_file(final: Path) -> Iterator[Path]:
    """Yield a draft path that takes the name `final` if the block ends without an error."""
    with scratch_folder(final.parent) as scratch:
        yield scratch / "draft"
        (scratch / "draft").replace(final)


def publish_folder(finished: Path, final: Path) -> None:
    """Move a folder to `final`. An interruption leaves the old folder there or the new, whole."""
    remove_drafts(finished, "**/")
    with scratch_folder(final.parent) as scratch:
        # A move between file systems is a copy, so it must end before the rename.
        shutil.move(finished, scratch / "new")
        if final.exists():
            _replace_folder(scratch / "new", final, scratch / "old")
        else:
            (scratch / "new").rename(final)


def _replace_folder(new: Path, final: Path, aside: Path) -> None:
    try:
        exchange(new, final)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        try:
            final.rename(aside)
            new.rename(final)
        finally:
            if not final.exists():
                aside.rename(final)


def exchange(one: Path, other: Path) -> None:
    """Give each of two files, folders or links the other's name, atomically, as `os` can't."""
    libc, first, second = ctypes.CDLL(None, use_errno=True), bytes(one), bytes(other)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _RENAME_EXCHANGE)
    elif hasattr(libc, "renamex_np"):
        # macOS, whose RENAME_SWAP has the same value.
        failed = libc.renamex_np(first, second, _RENAME_EXCHANGE)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS), str(other))
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(other))


def publish_copy(finished: Path, final: Path) -> None:
    with scratch_folder(final.parent) as scratch:
        publish_folder(shutil.copytree(finished, scratch / "copy"), final)


def remove_folder(folder: Path) -> None:
    """Remove a folder all at once, so that its name never holds a part of it."""
    with scratch_folder(folder.parent) as scratch:
        folder.rename(scratch / "removed")


def remove_drafts(folder: Path, below: str = "") -> None:
    """Remove the drafts that killed processes left. `below` is a pattern of folders to search."""
    for draft in list(folder.glob(f"{below}{_DRAFT_PREFIX}*")):
        shutil.rmtree(draft, ignore_errors=True)


def write_json(path: Path, content: Any) -> None:
    with published_file(path) as draft:
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
