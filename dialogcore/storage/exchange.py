"""Exchanging two names in one step, which Python's `os` doesn't offer."""

import ctypes
import errno
import os
from pathlib import Path

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
UNSUPPORTED = frozenset({errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM})
"""The errors of a file system that has no such exchange, as NFS, or no symbolic links, as FAT."""


def exchange(one: Path, other: Path) -> None:
    """Give each of two files, folders or links the other's name, atomically."""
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
