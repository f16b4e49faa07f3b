"""Cheap identities of installed models and large files, to notice when they change."""

from importlib import metadata
from pathlib import Path


def package_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def source_identity(name: str) -> str:
    """Give a package's version or, for a file or a model's folder, its size and time."""
    # A spaCy model is saved with the first of these, and a Hugging Face model with the second.
    described = (Path(name, "meta.json"), Path(name, "config.json"))
    path = next(filter(Path.is_file, described), Path(name))
    if not path.is_file():
        return f"{name} {package_version(name)}"
    status = path.stat()
    return f"{path.resolve()} {status.st_size} {status.st_mtime_ns}"
