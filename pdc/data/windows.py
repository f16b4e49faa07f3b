"""The part of a long dialogue that the model reads, which bounds its time and memory.

A window depends only on the turns before its target, and is the same in training and answering.
When a limit is passed, the window drops to half of that limit. Many neighbouring turns then have
the same window, and so they can share one pass. A side question has a window of its own.
With `retrieval`, so has a turn whose history doesn't fit: its relevant turns and the latest few.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue, Turn, Words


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
    is_retrieved: bool = False


def windows(
    dialogue: Dialogue,
    targets: list[int],
    config: ModelConfig,
    turns_that_fit: Callable[[Dialogue], int] = lambda window: len(window.turns),
) -> Iterator[Window]:
    """Yield the windows of rising target turns. Each target is in exactly one of them.

    `turns_that_fit` gives the last turn of a window for whose whole history the decoder has room.
    """

    def shared(target: int) -> tuple[int, int | None]:
        skipped = _skipped_turns(dialogue, dialogue.last_seen(target) + 1, config)
        return skipped, target if dialogue.turns[target - 1].asked_after else None

    def latest(skipped: int, own: list[int]) -> Window:
        history = range(skipped + 1, dialogue.last_seen(own[-1]) + 1)
        return _window(dialogue, history, own, config, config.max_words)

    for (skipped, _), group in groupby(targets, shared):
        own = list(group)
        if not config.retrieves:
            yield latest(skipped, own)
            continue
        room = 0 if skipped else turns_that_fit(latest(0, own).dialogue)
        whole = [target for target in own if dialogue.last_seen(target) < room]
        if whole:
            yield latest(0, whole)
        yield from (_retrieved(dialogue, target, config) for target in own[len(whole) :])


def _retrieved(dialogue: Dialogue, target: int, config: ModelConfig) -> Window:
    """Give the window of the latest few turns and of all that the target's path may take."""
    turn, seen = dialogue.turns[target - 1], dialogue.last_seen(target)
    linked = turn.question_edges[-1:] if config.paths == "latest_link" else []
    latest = range(seen, 0, -1)[: config.last_turns]
    history = sorted(
        list(dict.fromkeys([*linked, *latest, *turn.relevant]))[: config.max_turns - 1]
    )
    turns = [dialogue.turns[number - 1] for number in history]
    lengths = [len(text) for one in turns for text in (one.question, one.answer_in_history)]
    window = _window(dialogue, history, [target], config, _fair_limit(lengths, config))
    return replace(window, is_retrieved=True)


def _fair_limit(lengths: list[int], config: ModelConfig) -> int | None:
    """Give the highest limit on each text's words with which they all fit the history."""
    if (left := config.max_history_words) is not None:
        for done, length in enumerate(sorted(lengths)):
            if length > (share := max(left // (len(lengths) - done), 1)):
                return min(share, config.max_words or share)
            left -= length
    return config.max_words


def _window(
    dialogue: Dialogue,
    history: Sequence[int],
    targets: list[int],
    config: ModelConfig,
    history_limit: int | None,
) -> Window:
    """Give the window of the turns in `history`, followed by the last target."""
    numbers, limit = [*history, targets[-1]], config.max_words
    places = {number: place for place, number in enumerate(numbers, start=1)}
    *past, last = (dialogue.turns[number - 1] for number in numbers)
    turns = [_in_window(turn, places, history_limit) for turn in past]
    turns.append(_in_window(last, places, limit))
    for number in targets if config.learns_paths else ():
        target = turns[places[number] - 1]
        if config.retrieves:
            _keep_relevant_steps(target, dialogue.turns[number - 1].paths)
        else:
            target.paths = [_walkable(path, turns) for path in target.paths]
    texts_cut = _count_cut([dialogue.caption, dialogue.summary, last.question], limit)
    for turn in past:
        texts_cut += _count_cut([turn.question, turn.answer_in_history], history_limit)
    window = replace(
        dialogue, caption=dialogue.caption[:limit], summary=dialogue.summary[:limit], turns=turns
    )
    skipped = dialogue.last_seen(targets[-1]) - len(history)
    return Window(window, [places[number] for number in targets], numbers, skipped, texts_cut)


def _count_cut(texts: list[Words], limit: int | None) -> int:
    return sum(len(text) > limit for text in texts) if limit else 0


def _keep_relevant_steps(target: Turn, true_paths: list[list[int]]) -> None:
    """Take the turns that aren't relevant out of its paths, as the generator can't step to them."""
    if any(path[1:] for path in true_paths):
        kept = ([path[0], *(n for n in path[1:] if n in target.relevant)] for path in target.paths)
        target.paths = [path for path in kept if path[1:]]
        target.path_is_out_of_reach = not target.paths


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
        signals={places[n]: own for n, own in turn.signals.items() if n in places},
        paths=list(map(renumbered, turn.paths)),
    )
