"""The part of a long dialogue that the model reads, which bounds its time and memory.

A window depends only on the turns before its target, and is the same in training and answering.
When a limit is passed, the window drops to half of that limit. Many neighbouring turns then have
the same window, and so they can share one pass. A side question has a window of its own.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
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
    numbers: Sequence[int]
    """Each turn's number in the whole dialogue."""
    skipped_turns: int
    """How many of the turns before a target are not read."""
    texts_cut: int
    """How many of the texts before the last target's answer were cut."""


def windows(dialogue: Dialogue, targets: list[int], config: ModelConfig) -> Iterator[Window]:
    """Yield the windows of rising target turns. Each target is in exactly one of them."""

    def shared(target: int) -> tuple[int, int | None]:
        skipped = _skipped_turns(dialogue, dialogue.last_seen(target) + 1, config)
        return skipped, target if dialogue.turns[target - 1].asked_after else None

    for (skipped, _), group in groupby(targets, shared):
        own = list(group)
        yield _window(dialogue, range(skipped + 1, dialogue.last_seen(own[-1]) + 1), own, config)


def _window(
    dialogue: Dialogue, history: Sequence[int], targets: list[int], config: ModelConfig
) -> Window:
    """Give the window of the turns in `history`, followed by the last target."""
    numbers, limit = [*history, targets[-1]], config.max_words
    places = {number: place for place, number in enumerate(numbers, start=1)}
    turns = [dialogue.turns[number - 1] for number in numbers]
    texts = [dialogue.caption, dialogue.summary, *(turn.question for turn in turns)]
    texts += [turn.answer_in_history for turn in turns[:-1]]
    window = replace(
        dialogue,
        caption=dialogue.caption[:limit],
        summary=dialogue.summary[:limit],
        turns=[_in_window(turn, places, limit) for turn in turns],
    )
    for target in targets if config.learns_paths else ():
        own = window.turns[places[target] - 1]
        own.paths = [_walkable(path, window.turns) for path in own.paths]
    texts_cut = sum(len(text) > limit for text in texts) if limit else 0
    skipped = dialogue.last_seen(targets[-1]) - len(history)
    return Window(window, [places[number] for number in targets], numbers, skipped, texts_cut)


def _walkable(path: list[int], turns: list[Turn]) -> list[int]:
    """Give a true path without the turns that no edge leads to, which a weighted one may have."""
    kept, steps = path[:1], turns[path[0] - 1].question_edges
    for number in path[1:]:
        if number in steps:
            kept, steps = [*kept, number], turns[number - 1].edges
    return kept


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


def _in_window(turn: Turn, places: Mapping[int, int], max_words: int | None) -> Turn:
    def renumbered(numbers: list[int]) -> list[int]:
        return [places[number] for number in numbers if number in places]

    answer = turn.answer and turn.answer[:max_words]
    return replace(
        turn,
        question=turn.question[:max_words],
        answer=answer,
        answer_is_cut=answer != turn.answer,
        edges=renumbered(turn.edges),
        question_edges=renumbered(turn.question_edges),
        relevant=renumbered(turn.relevant),
        asked_after=None,
        # Paths fall in turn order, so each keeps the part before it leaves the window.
        paths=list(map(renumbered, turn.paths)),
    )
