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
from pdc.model.attention import NEVER, Memory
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
    caption, questions, past = tokenizer.texts(dialogue, max(targets), stand_alone=True)
    answers, form = tokenizer.answers(dialogue, targets), tokenizer.form
    turns = [text for pair in zip(questions, past, strict=True) for text in pair]
    longest = max(map(len, turns))
    kept = tokenizer.shortened(caption, tokenizer.room // 2)
    is_long = len(kept) + sum(map(len, turns)) > tokenizer.room
    size, rows = _LONG_DIALOGUE_TARGETS if is_long else len(targets), []
    for start in range(0, len(targets), size):
        group = targets[start : start + size]
        row = answer_row(dialogue, {n: answers[n].tokens for n in group}, vocabulary)
        row.prompt = lay_out(enumerate([kept, *turns[: 2 * group[-1] - 1]], start=_CAPTION))
        _, segments, places = row.prompt
        # The markup that closes a text is kept as its start is, however short the text is cut.
        closing = np.where(segments % 2, len(form.after_answer), len(form.after_question))
        places[(np.bincount(segments)[segments] - places <= closing) & (segments > _CAPTION)] = 0
        # Most paths have no more than one earlier turn.
        row.prompt_size = len(kept) + len(group) * min(2 * longest, tokenizer.room)
        row.tokens_cut = len(caption) - len(kept) + sum(answers[n].cut for n in group)
        rows.append(row)
    return rows


def along_paths(
    batch: Batch, paths: Tensor, embed: nn.Module, room: int
) -> tuple[list[Branches], Tensor]:
    """Give the caption and each target's own copy of its path, and their length [B, K]."""
    prompt, targets = batch.prompt, batch.targets
    assert prompt is not None
    in_caption = prompt.turns == _CAPTION
    start = in_caption.sum(1, keepdim=True)
    wanted = _tokens_to_read(batch, paths, room - start)
    places, turns = copies_by_target(wanted, targets)
    ranks = torch.arange(turns.size(1), device=turns.device) - first_of_turn(turns, turns)
    copies = Branches.own_turn(embed(prompt.words.gather(1, places)), turns, start + ranks)
    words, is_real, positions = (
        part[:, : start.max()] for part in (prompt.words, in_caption, prompt.positions)
    )
    caption = Branches(Memory.from_turn(embed(words), 1, is_real), is_real.long(), positions)
    return [caption, copies], start + wanted.sum(-1)


def first_of_turn(turns: Tensor, among: Tensor) -> Tensor:
    """Give the first place in `among` [B, M] of each of `turns` [B, N]."""
    return (turns[..., None] == among[:, None]).byte().argmax(-1)


def _tokens_to_read(batch: Batch, paths: Tensor, room: Tensor) -> Tensor:
    """Tell [B, K, L] which tokens fill each row's `room` [B, 1].

    The question comes first. Then come the path's texts, of which the longest are cut to one
    length, and then the latest turns, from the last one back.
    """
    prompt, targets = batch.prompt, batch.targets[..., None]
    assert prompt is not None
    size, turns = prompt.turns.size(1), prompt.turns // 2
    distances, places = targets - turns[:, None], prompt.positions[:, None]
    is_question = prompt.turns[:, None] == 2 * targets
    is_latest = (turns[:, None] > 0) & (distances > 0) & (distances <= (batch.latest_turns or 0))
    is_on_path = on_path(turns, paths)
    wanted = is_question | is_on_path | is_latest
    order = torch.where(is_on_path, places, size * distances + places)
    order = torch.where(is_question, -1 - torch.arange(size, device=turns.device), order)
    ranks = order.masked_fill(~wanted, NEVER).argsort(dim=-1, stable=True).argsort(-1)
    return wanted & (ranks < room[..., None])


def tokens_wanted(row: Row, path: list[int]) -> int:
    """Count the tokens that a row's one target would read along `path`, given room for all."""
    assert row.prompt is not None
    latest = range(path[0] - (row.latest_turns or 0), path[0])
    return int(np.isin(row.prompt[1] // 2, [0, *path, *latest]).sum())
