"""Identities of installed packages, local models and large files, to notice when they change."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from dialogcore.storage.files import write_json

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
    checksums = list(file_checksums(root, list(_files(root))).items())
    return hashlib.sha256(repr(checksums).encode()).hexdigest()[:16]


def file_checksums(root: Path, files: Sequence[Path]) -> dict[str, str]:
    """Give each file's SHA-256 by its path from `root`.

    If the files are large together, the user's cache keeps each checksum until its file is written.
    """
    place = hashlib.sha256(bytes(root.absolute())).hexdigest()
    record, known = user_cache_path("turnpath") / "checksums" / f"{place}.json", {}
    with suppress(OSError, ValueError):
        known = json.loads(record.read_bytes())
    found, changed, size = {}, {}, 0
    for path in files:
        name, status = path.relative_to(root).as_posix(), path.stat()
        # The last of these changes with every write, even if the size and the date are kept.
        state = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        known_state, checksum = known.get(name, (None, ""))
        if state != known_state:
            changed[name] = state, (checksum := file_digest(path))
        found[name], size = checksum, size + status.st_size
    if changed and size >= _REMEMBERED_FROM_BYTES:
        # Without a writable cache, it is only slower.
        with suppress(OSError):
            write_json(record, known | changed)
    return found


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _files(path: Path) -> Iterator[Path]:
    """Yield a file, or those below a folder, less hidden ones such as a download's records."""
    if path.is_file():
        yield path
    for child in sorted(path.glob("[!.]*")):
        if child.name != "__pycache__":
            yield from _files(child)
