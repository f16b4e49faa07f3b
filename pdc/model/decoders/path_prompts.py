"""Prompts that hold only the caption, the turns of a path and the question.

The path is chosen inside the network, so a row holds all turns' tokens, each labelled with its
segment: 1 for the caption, 2n for question n and 2n + 1 for answer n.
"""

import numpy as np
import torch
from torch import Tensor, nn

from dialogcore.text.vocabulary import Vocabulary
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row, lay_out
from pdc.model.attention import Memory
from pdc.model.decoders.branching import Branches
from pdc.model.decoders.prompts import PromptTokenizer, answer_row
from pdc.model.inputs import Batch
from pdc.model.path_history import copies_by_target, on_path

_CAPTION = 1
# Each target's path may fill the room, so this bounds a row of a long dialogue.
_LONG_DIALOGUE_TARGETS = 4


def path_rows(
    tokenizer: PromptTokenizer, dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary
) -> list[Row]:
    """Encode a dialogue as rows from which `along_paths` picks each target turn's tokens."""
    caption, questions, past = tokenizer.texts(dialogue, max(targets))
    answers = tokenizer.answers(dialogue, targets)
    turns = [text for pair in zip(questions, past, strict=True) for text in pair]
    longest = max(map(len, turns))
    kept = caption[: tokenizer.room // 2]
    is_long = len(kept) + sum(map(len, turns)) > tokenizer.room
    size, rows = _LONG_DIALOGUE_TARGETS if is_long else len(targets), []
    for start in range(0, len(targets), size):
        group = targets[start : start + size]
        row = answer_row(dialogue, {n: answers[n].tokens for n in group}, vocabulary)
        row.prompt = lay_out(enumerate([kept, *turns[: 2 * group[-1] - 1]], start=_CAPTION))
        # Most paths have no more than one earlier turn.
        row.prompt_size = len(kept) + len(group) * min(2 * longest, tokenizer.room)
        row.tokens_cut = len(caption) - len(kept) + sum(answers[n].cut for n in group)
        rows.append(row)
    return rows


def along_paths(
    batch: Batch, paths: Tensor, embed: nn.Module, room: int
) -> tuple[list[Branches], Tensor]:
    """Give the caption and each target's own copy of its path, and the answers' positions [B, L].

    A path that exceeds the `room` keeps its latest tokens.
    """
    prompt, answers, targets = batch.prompt, batch.answers, batch.targets
    assert prompt is not None
    in_caption = prompt.turns == _CAPTION
    start = in_caption.sum(1, keepdim=True)
    wanted = on_path(prompt.turns // 2, paths) | (prompt.turns[:, None] == 2 * targets[..., None])
    wanted &= wanted.flip(-1).cumsum(-1).flip(-1) <= room - start[..., None]
    places, turns = copies_by_target(wanted, targets)

    def first_of_turn(numbers: Tensor, among: Tensor) -> Tensor:
        return (numbers[..., None] == among[:, None]).byte().argmax(-1)

    ranks = torch.arange(turns.size(1), device=turns.device) - first_of_turn(turns, turns)
    copies = Branches.own_turn(embed(prompt.words.gather(1, places)), turns, start + ranks)
    words, is_real, positions = (
        part[:, : start.max()] for part in (prompt.words, in_caption, prompt.positions)
    )
    caption = Branches(Memory.from_turn(embed(words), 1, is_real), is_real.long(), positions)
    lengths = wanted.sum(-1).gather(1, first_of_turn(answers.turns, targets))
    return [caption, copies], start + lengths + answers.positions


def tokens_cut(row: Row, path: list[int], room: int) -> int:
    """Count the tokens that a row's one target leaves unread when it follows `path`."""
    assert row.prompt is not None
    return row.tokens_cut + max(int(np.isin(row.prompt[1] // 2, [0, *path]).sum()) - room, 0)
