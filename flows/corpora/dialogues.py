"""A user's own dialogues, in any form that Turnpath reads, for both models."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dialogcore.errors import TurnpathError
from dialogcore.readers.options import ReadOptions
from turnpath.flows.corpora.description import Shards, WithFeatures, WithMinedExamples

SHARES = {"train": 0.8, "valid": 0.1, "test": 0.1}
_ROLES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    "test": "test",
}


class Dialogues(WithFeatures, WithMinedExamples):
    feeds = ("pdc", "stm")
    read_keys = ("shares", "reading")

    shares: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    """For splits that are cut from one file, each one's share of it."""
    reading: ReadOptions = ReadOptions()

    def read(self, split: str, counts: Counter[str]) -> Shards:
        from dialogcore.readers.dialogue_files import read_dialogue_file
        from dialogcore.splitting import split_dialogues
        from dialogcore.transcripts import to_shards

        file = self.files[split]
        dialogues = read_dialogue_file(file, counts, self.reading)
        shares = self.shares if split in self.shares else {split: 1.0}
        return to_shards(split_dialogues(dialogues, shares, file)[split], split)

    def check_splits(self, inputs: Path) -> Mapping[str, int]:
        """Splits that the user made are kept as they are, so their copies are only counted."""
        from dialogcore.splitting import content_keys
        from dialogcore.storage.tables import read_table

        keys = {split: content_keys(read_table(inputs / split, "turns")) for split in self.files}
        trained = set(keys.pop(self.train))
        copies = {split: sum(key in trained for key in own) for split, own in keys.items()}
        return {f"copies_of_training_dialogues_in_{split}": n for split, n in copies.items() if n}

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if (
            len({self.files.get(split) for split in self.shares}) > 1
            or self.shares.keys() - self.files.keys()
        ):
            raise ValueError("shares must list only splits that have one and the same file")
        for split, file in self.files.items():
            if split not in self.shares and list(self.files.values()).count(file) > 1:
                raise ValueError(f"files names {file} twice, so give '{split}' a part in shares")
        return self


KIND = Dialogues


def find_dialogues(files: Sequence[Path]) -> dict[str, dict[str, Path]]:
    """Group files into corpora by name, each with the file of each split.

    Files whose names differ only in the words train, valid and test are one corpus.
    """
    from dialogcore.readers.dialogue_files import split_name

    groups: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for file in files:
        words = re.findall("[a-z0-9]+", split_name(file).lower())
        role = next((_ROLES[word] for word in reversed(words) if word in _ROLES), "")
        name = "_".join(word for word in words if _ROLES.get(word) != role)
        group = groups[file.resolve().parent if role else file.resolve(), name]
        if role in group:
            raise TurnpathError(
                f"--dialogues: {group[role]} and {file} would be the same split. Leave one out."
            )
        group[role] = file
    corpora: dict[str, dict[str, Path]] = {}
    for (folder, name), splits in groups.items():
        name = name or "_".join(re.findall("[a-z0-9]+", folder.name.lower())) or "dialogues"
        if name in corpora:
            first, second = (next(iter(found.values())) for found in (corpora[name], splits))
            raise TurnpathError(
                f"--dialogues: {first} and {second} would both be the corpus '{name}'. Rename one."
            )
        if len(splits) > 1 and "train" not in splits:
            raise TurnpathError(
                f"--dialogues: {' and '.join(map(str, splits.values()))} have no training file. "
                "Add the one with 'train' in its name."
            )
        only = next(iter(splits.values()))
        corpora[name] = splits if len(splits) > 1 else dict.fromkeys(SHARES, only)
    return corpora


def describe_files(files: Mapping[str, Path]) -> tuple[dict[str, Any], list[str]]:
    """Give the keys of a section for a corpus of `find_dialogues`, and notes for the user."""
    is_one_file = len(set(files.values())) == 1
    has_every_split = len(files) == len(SHARES)
    test = "test" if "test" in files else "valid"
    section = {
        "files": {split: str(files[split]) for split in SHARES if split in files},
        "shares": dict(SHARES) if is_one_file else {},
        "valid": "valid" if has_every_split else None,
        "tests": [test],
    }
    note = (
        f"With two files, the models are scored on {files[test]}, and a slice of "
        "the training file chooses their best epoch."
    )
    return section, [] if has_every_split else [note]
