"""Guarding a command's --out: against replacing an input, and against a second writer."""

from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from dialogcore.errors import TurnpathError


def check_out_file(out: Path, *inputs: Path | None) -> None:
    """Refuse an output file that is a folder, or would replace one of the inputs or their files."""
    if out.is_dir():
        raise TurnpathError(f"--out {out}: is a folder. Name a file.")
    for given in filter(None, inputs):
        if out.exists() and out.resolve().is_relative_to(given.resolve()):
            what = f"part of {given}" if given.is_dir() else "the input itself"
            raise TurnpathError(f"--out {out}: is {what}. Name a new file.")


def lock_out_folder(out: Path) -> AbstractContextManager[object]:
    """Lock the folder for this run, or refuse at once if another run holds it."""
    try:
        return FileLock(out / ".turnpath.lock").acquire(blocking=False)
    except Timeout:
        raise TurnpathError(
            f"--out {out}: another run is writing there. Wait for it, or choose another folder."
        ) from None
