"""Cheap identities of installed models and large files, to notice when they change."""

from importlib import metadata
from pathlib import Path


def package_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def source_identity(name: str) -> str:
    """A package's version or, for a file or a spaCy model's folder, its size and time."""
    path = Path(name, "meta.json") if Path(name).is_dir() else Path(name)
    if not path.is_file():
        return f"{name} {package_version(name)}"
    status = path.stat()
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
