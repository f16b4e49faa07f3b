"""AVSD: dialogues about videos in the challenge's files, and finding those in a folder."""

from collections import Counter
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError, first_few
from dialogcore.text.stop_words import AVSD_STOP_WORDS
from turnpath.flows.corpora.description import Shards, WithFeatures, WithReferences

# Official names, in order of preference.
_FILE_NAMES = {
    "train": ("train_set4DSTC7-AVSD", "train_set4DSTC8-AVSD", "train_set4DSTC8-AVSD+reason"),
    "valid": ("valid_set4DSTC7-AVSD", "valid_set4DSTC8-AVSD", "valid_set4DSTC10-AVSD+reason"),
    "dstc7": ("test_set4DSTC7-AVSD",),
    "dstc8": ("test_set4DSTC8-AVSD",),
    "dstc10": ("test_set4DSTC10-AVSD",),
}


class Avsd(WithFeatures, WithReferences):
    feeds = ("pdc",)
    stop_words = AVSD_STOP_WORDS
    coverage = "count"
    retrieval = False
    text_form = "avsd"

    def read(self, split: str, counts: Counter[str]) -> Shards:
        from dialogcore.readers.avsd import read_dialogues
        from dialogcore.transcripts import to_shards

        return to_shards(read_dialogues(self.files[split], counts), split)

    @property
    def about_videos(self) -> bool:
        return True

    def check_splits(self, inputs: Path) -> None:
        """Test sets may share videos with each other, as DSTC7's and DSTC8's do."""
        from dialogcore.storage.tables import read_table

        def positions(split: str) -> dict[str, int]:
            rows = read_table(inputs / split, "dialogues").to_pydict()
            return dict(zip(rows["dialogue_id"], rows["position"], strict=True))

        for index, first in enumerate(self.training_splits):
            seen = positions(first)
            for second in (*self.training_splits[index + 1 :], *self.tests):
                other = positions(second)
                if shared := sorted(seen.keys() & other.keys()):
                    video = shared[0]
                    use = "training" if first == self.train else "validation"
                    raise TurnpathError(
                        f"{self.files[second]}: dialogs[{other[video]}]: video {video} is also in "
                        f"the {use} data, at dialogs[{seen[video]}] of {self.files[first]}. A "
                        "model must not be evaluated on videos that it was trained on. Remove "
                        f"from one file: {first_few(shared)}."
                    )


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
    }
    return section, notes
