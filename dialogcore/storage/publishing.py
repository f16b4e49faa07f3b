"""Replacing several entries of a folder at once, and leaving its other entries alone.

No system call does that. So each entry first becomes a symbolic link that leads, through one link
`current`, to its old content. One rename turns `current` to the new content, which then takes the
places of the links. After any step, every program reads all the old entries or all the new.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from dialogcore.storage.files import UNSUPPORTED, exchange, remove_folder, scratch_folder

_STAGE = ".publishing"


def publish_together(finished: Iterable[Path], out: Path) -> None:
    """Copy the files and folders into `out`, in place of any of their names. Lock `out` first."""
    finish_publishing(out)
    with scratch_folder(out) as scratch:
        for part in ("old", "new"):
            (scratch / _STAGE / part).mkdir(parents=True)
        for path in finished:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            copy(path, scratch / _STAGE / "new" / path.name)
        try:
            (scratch / _STAGE).rename(out / _STAGE)
            finish_publishing(out)
        except KeyboardInterrupt:
            finish_publishing(out)
            raise


def finish_publishing(out: Path) -> None:
    """Do the steps that are left, if a process was killed while it published to `out`."""
    if not (out / _STAGE).exists():
        return
    try:
        _exchange_through_links(out)
    except OSError as error:
        if error.errno not in UNSUPPORTED:
            raise
        _rename_one_by_one(out)
    remove_folder(out / _STAGE)


def _waiting(out: Path) -> list[str]:
    """Give the names of the new entries that are not in their places yet."""
    return sorted(path.name for path in (out / _STAGE / "new").iterdir() if not path.is_symlink())


def _exchange_through_links(out: Path) -> None:
    stage, names = out / _STAGE, _waiting(out)
    if not (stage / "current").is_symlink():
        if (stage / "current").exists():
            # This is a copy that followed the links, so it is whole as it stands.
            return
        (stage / "current").symlink_to("old")
    for name in names:
        entry, old, target = out / name, stage / "old" / name, Path(_STAGE, "current", name)
        if entry.is_symlink() and entry.readlink() == target:
            continue
        if entry.exists():
            _link(old, target)
            exchange(old, entry)
        else:
            _link(entry, target)
    _link(stage / "next", Path("new"))
    (stage / "next").replace(stage / "current")
    for name in names:
        exchange(stage / "new" / name, out / name)


def _link(path: Path, target: Path) -> None:
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _rename_one_by_one(out: Path) -> None:
    """Move all the old entries out first, so that a kill may leave some missing but never a mix."""
    names = _waiting(out)
    with scratch_folder(out) as removed:
        for name in names:
            if (out / name).exists() or (out / name).is_symlink():
                (out / name).rename(removed / name)
        for name in names:
            (out / _STAGE / "new" / name).rename(out / name)
