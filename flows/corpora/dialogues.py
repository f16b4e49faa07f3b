"""A user's own dialogues, in any form that Turnpath reads, for both models."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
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
_NUMBERED_ROLE = re.compile(rf"(?<![a-z])({'|'.join(_ROLES)})(?=\d)")
# As Hugging Face names a split's files: train-00000-of-00001-b42a775f.parquet.
_SHARD_SUFFIX = re.compile(r"-\d{5}-of-\d{5}(-[0-9a-f]+)?$")


class Dialogues(WithFeatures, WithMinedExamples):
    feeds = ("pdc", "stm")
    read_keys = ("shares", "reading")

    shares: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    """For splits that are cut from one file, each one's share of it."""
    reading: ReadOptions = ReadOptions()

    def read(self, split: str, counts: Counter[str]) -> Shards:
        from dialogcore.readers.dialogue_files import stream_dialogue_file
        from dialogcore.splitting import split_dialogues
        from dialogcore.transcripts import to_shards

        file = self.files[split]
        dialogues = stream_dialogue_file(file, counts, self.reading)
        shares = self.shares if split in self.shares else {split: 1.0}
        groups = split_dialogues(dialogues, shares, file)[split]
        own = (replace(one, group=groups[n]) for n, one in enumerate(dialogues) if n in groups)
        return to_shards(own, split)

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


def find_dialogues(files: Sequence[Path]) -> dict[str, dict[str, Path]]:
    """Group files into corpora by name, each with the file of each split.

    Files whose names differ only in the words train, valid and test are one corpus.
    """
    several_folders = len({file.absolute().parent for file in files}) > 1
    named = [(file, *_read_name(file, several_folders)) for file in files]
    # Such files may lie in several folders, unless only their folders tell two corpora apart.
    by_folder = len({(name, role) for _, name, role, _ in named}) < len(named)
    groups: dict[tuple[object, str], dict[str, Path]] = defaultdict(dict)
    folders: dict[object, Path] = {}
    key: tuple[object, str]
    for file, name, role, folder in named:
        key = (folder if by_folder else None, name) if role else (file.resolve(), name)
        if role in groups[key]:
            raise TurnpathError(
                f"--dialogues: {groups[key][role]} and {file} would be the same split. Join them "
                "into one file, or leave one out."
            )
        groups[key][role] = file
        folders.setdefault(key, folder)
    corpora: dict[str, dict[str, Path]] = {}
    for key, splits in groups.items():
        name = key[1] or "_".join(re.findall("[a-z0-9]+", folders[key].name.lower())) or "dialogues"
        first = next(iter(splits.values()))
        if name in corpora:
            raise TurnpathError(
                f"--dialogues: {corpora[name]['train']} and {first} would both be the corpus "
                f"'{name}'. Rename one."
            )
        if len(files) > 1 and not splits.keys() & {"train", ""}:
            raise TurnpathError(
                f"--dialogues: there is no training file for {first}. Add one whose name, or "
                "whose folder's name, has 'train' in place of its split."
            )
        corpora[name] = splits if len(splits) > 1 else dict.fromkeys(SHARES, first)
    return corpora


def _read_name(file: Path, by_folder: bool) -> tuple[str, str, Path]:
    """Give a file's corpus, its split or "", and the folder that its other splits would be in."""
    from dialogcore.readers.dialogue_files import split_name

    stem = _SHARD_SUFFIX.sub("", split_name(file).lower())
    words, folder = (
        re.findall("[a-z0-9]+", _NUMBERED_ROLE.sub(r"\1 ", stem)),
        file.absolute().parent,
    )
    if role := next((_ROLES[word] for word in reversed(words) if word in _ROLES), ""):
        return "_".join(word for word in words if _ROLES.get(word) != role), role, folder
    role = _ROLES.get(folder.name.lower(), "") if by_folder else ""
    return "_".join(words), role, folder.parent if role else folder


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
