"""The part of a long dialogue that the model reads, which bounds its time and memory.

A window depends only on the turns before its target, and is the same in training and answering.
When a limit is passed, the window drops to half of that limit. Many neighbouring turns then have
the same window, and so they can share one pass.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue, Turn


@dataclass
class Window:
    dialogue: Dialogue
    """The turns that are read, numbered from 1, with their texts cut to `max_words`."""
    targets: list[int]
    """In that numbering."""
    skipped_turns: int
    texts_cut: int
    """How many of the texts before the last target's answer were cut."""


def windows(dialogue: Dialogue, targets: list[int], config: ModelConfig) -> Iterator[Window]:
    """Yield the windows of rising target turns. Each target is in exactly one of them."""
    limit = config.max_words
    for skipped, group in groupby(targets, lambda n: _skipped_turns(dialogue, n, config)):
        numbers = list(group)
        turns = dialogue.turns[skipped : numbers[-1]]
        texts = [dialogue.caption, dialogue.summary, *(turn.question for turn in turns)]
        texts += [turn.answer_in_history for turn in turns[:-1]]
        window = replace(
            dialogue,
            caption=dialogue.caption[:limit],
            summary=dialogue.summary[:limit],
            turns=[_in_window(turn, skipped, limit) for turn in turns],
        )
        texts_cut = sum(len(text) > limit for text in texts) if limit else 0
        yield Window(window, [number - skipped for number in numbers], skipped, texts_cut)


def _skipped_turns(dialogue: Dialogue, target: int, config: ModelConfig) -> int:
    stride = max(config.max_turns // 2, 1)
    skipped = max(math.ceil((target - config.max_turns) / stride), 0) * stride
    if config.max_history_words is None:
        return skipped
    words = 0
    for index in range(skipped, target - 1):
        words += _history_words(dialogue.turns[index], config)
        if words > config.max_history_words:
            while words > config.max_history_words / 2:
                words -= _history_words(dialogue.turns[skipped], config)
                skipped += 1
    return skipped


def _history_words(turn: Turn, config: ModelConfig) -> int:
    limit = config.max_words
    return len(turn.question[:limit]) + len(turn.answer_in_history[:limit])


def _in_window(turn: Turn, skipped: int, max_words: int | None) -> Turn:
    def renumbered(numbers: list[int]) -> list[int]:
        return [number - skipped for number in numbers if number > skipped]

    answer = turn.answer and turn.answer[:max_words]
    return replace(
        turn,
        question=turn.question[:max_words],
        answer=answer,
        answer_is_cut=answer != turn.answer,
        edges=renumbered(turn.edges),
        question_edges=renumbered(turn.question_edges),
        relevant=renumbered(turn.relevant),
        # Paths fall in turn order, so each keeps the part before it leaves the window.
        paths=list(map(renumbered, turn.paths)),
    )
