"""The dialogues to train on, and those to choose the best epoch with."""

import hashlib
from pathlib import Path

from dialogcore.errors import TurnpathError
from pdc.dialogues import Dialogue, load_split
from pdc.model.config import Captions


def training_data(
    tables: Path, train: str, valid: str | None, held_out_share: float, captions: Captions
) -> tuple[list[Dialogue], list[Dialogue]]:
    """With no `valid` split, a share of `train` is held out. Ids choose it, not the seed."""
    training = _answered(tables, train, captions)
    if valid is not None:
        return training, _answered(tables, valid, captions)
    training.sort(key=lambda dialogue: hashlib.sha256(dialogue.dialogue_id.encode()).digest())
    held_out = max(round(len(training) * held_out_share), 1)
    if held_out >= len(training):
        raise TurnpathError(
            f"{tables}: split '{train}' has too few answered dialogues ({len(training)}) to hold "
            "some out. Add dialogues, or name a split in avsd.valid."
        )
    return training[held_out:], training[:held_out]


def _answered(tables: Path, split: str, captions: Captions) -> list[Dialogue]:
    dialogues = list(filter(Dialogue.answered_turns, load_split(tables, split, captions)))
    if not dialogues:
        raise TurnpathError(f"{tables}: split '{split}' has no answers to train or validate on.")
    return dialogues
