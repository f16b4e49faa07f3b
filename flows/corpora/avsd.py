"""Finding the official AVSD files in a folder."""

from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from pdc.data.features import feature_folders

# Official names, in order of preference.
_FILE_NAMES = {
    "train": ("train_set4DSTC7-AVSD", "train_set4DSTC8-AVSD", "train_set4DSTC8-AVSD+reason"),
    "valid": ("valid_set4DSTC7-AVSD", "valid_set4DSTC8-AVSD", "valid_set4DSTC10-AVSD+reason"),
    "dstc7": ("test_set4DSTC7-AVSD",),
    "dstc8": ("test_set4DSTC8-AVSD",),
    "dstc10": ("test_set4DSTC10-AVSD",),
}


def find_avsd(folder: Path, written_as: Path) -> tuple[dict[str, Any], list[str]]:
    """The `avsd` section of params.yaml for the official files in a folder."""
    if not folder.is_dir():
        raise TurnpathError(f"--avsd {folder}: is no folder. Give the folder of the AVSD files.")
    present = {path.name.lower(): str(written_as / path.name) for path in sorted(folder.iterdir())}

    def find(*stems: str) -> str | None:
        return next(filter(None, (present.get(f"{stem}.json".lower()) for stem in stems)), None)

    files = {split: path for split, stems in _FILE_NAMES.items() if (path := find(*stems))}
    if not files.keys() & {"train", "valid"}:
        raise TurnpathError(
            f"--avsd {folder}: has neither {_FILE_NAMES['train'][0]}.json nor "
            f"{_FILE_NAMES['valid'][0]}.json, so there is nothing to train on."
        )
    tests = [split for split in files if split.startswith("dstc")]
    references = {
        split: {"file": path, "protocol": split}
        for split in tests
        if split != "dstc10" and (path := find(f"{_FILE_NAMES[split][0]}_multiref"))
    }
    notes = [
        f"{split} will be answered but not scored: name its references in avsd.references."
        for split in tests
        if split not in references
    ]
    if "train" not in files:
        notes.append(
            "There is no training file, so PDC will train on the validation file, less a slice "
            "held out for choosing the best epoch."
        )
    section = {
        "files": files,
        "train": "train" if "train" in files else "valid",
        "valid": "valid" if files.keys() >= {"train", "valid"} else None,
        "tests": tests,
        "references": references,
        "features": find_features(folder, written_as) if feature_folders(folder) else {},
    }
    return section, notes


def find_features(folder: Path, written_as: Path) -> dict[str, str]:
    found = feature_folders(folder)
    if not found:
        raise TurnpathError(
            f"--features {folder}: has no <stream>/<video>.npy. Give the folder that holds the "
            "streams' folders, such as i3d_rgb and vggish."
        )
    return {key: str(written_as / at.name) for key, at in found.items()}
