"""Identities of installed packages, local models and large files, to notice when they change."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from dialogcore.storage.files import published_file

_REMEMBERED_FROM_BYTES = 2**24


def package_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def source_identity(name: str) -> str:
    """Give a digest of a file's or a folder's content, or else a package's name and version.

    Neither depends on where or when it was stored, so it is the same in every clone.
    """
    root = Path(name)
    if not root.exists():
        return f"{name} {package_version(name)}"
    files = [(path.relative_to(root).as_posix(), _digest(path)) for path in _files(root)]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


def file_state(path: Path) -> str:
    """Give a text that changes whenever the file is written, even if its size and date are kept."""
    status = path.stat()
    return f"{path.absolute()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _files(path: Path) -> Iterator[Path]:
    """Yield a file, or those below a folder, less hidden ones such as a download's records."""
    if path.is_file():
        yield path
    for child in sorted(path.glob("[!.]*")):
        if child.name != "__pycache__":
            yield from _files(child)


def _digest(path: Path) -> str:
    """Give a file's checksum. That of a large one is kept in the user's cache until it changes."""
    is_large = path.stat().st_size >= _REMEMBERED_FROM_BYTES
    state = hashlib.sha256(file_state(path).encode()).hexdigest()
    record = user_cache_path("turnpath") / "checksums" / state
    if is_large and record.is_file():
        return record.read_text()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if is_large:
        # Without a writable cache, it is only slower.
        with suppress(OSError), published_file(record) as draft:
            draft.write_text(digest)
    return digest
