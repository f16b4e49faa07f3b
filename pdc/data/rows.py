"""A dialogue as a row of a batch, in which several of its turns share one pass."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dialogcore.text.vocabulary import ANSWER, CAPTION, END, QUESTION, SUMMARY, Vocabulary
from pdc.data.dialogues import Dialogue, Turn


@dataclass
class Row:
    """One dialogue and the turns of it to answer. Texts are [3, L]: words, turns, positions."""

    dialogue: Dialogue
    turns: list[Turn]
    """Those that are read. The turn numbers in the fields below count these from 1."""
    targets: list[int]
    caption: np.ndarray
    history: np.ndarray
    questions: np.ndarray
    answers: np.ndarray
    next_words: np.ndarray
    paths: list[list[int]]
    """For each target, one of its tied true paths."""
    prompt: np.ndarray | None = None
    """The dialogue in the decoder's own tokens, if it has a tokenizer."""
    prompt_size: int = 0
    """About how many of those tokens the decoder reads."""
    tokens_cut: int = 0
    """How many of those tokens the decoder has no room for."""
    numbers: Sequence[int] = ()
    """The number of each of `turns` in the whole dialogue."""
    skipped_turns: int = 0
    """How many of the turns before a target are not among `turns`."""
    texts_cut: int = 0
    """How many of the texts that are read were cut to `max_words`."""
    latest_turns: int | None = None
    """If set, the decoder reads only this many of the latest turns, and those of the path."""


def word_row(dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary) -> Row:
    """Encode a dialogue up to its last target turn, with the ids of PDC's own vocabulary."""
    turns = dict(enumerate(dialogue.turns[: max(targets)], start=1))
    questions = {n: [QUESTION, *vocabulary.encode(turn.question)] for n, turn in turns.items()}
    answers = {n: [ANSWER, *vocabulary.encode(turns[n].answer or []), END] for n in targets}
    answers = {n: ids[:-1] if turns[n].answer_is_cut else ids for n, ids in answers.items()}
    past = (
        (n, [*questions[n], ANSWER, *vocabulary.encode(turns[n].answer_in_history)])
        for n in range(1, len(turns))
    )
    history = lay_out([(0, [END]), *past])
    history[2] = np.arange(history.shape[1])
    caption = [CAPTION, *vocabulary.encode(dialogue.caption)]
    if dialogue.summary:
        caption += [SUMMARY, *vocabulary.encode(dialogue.summary)]
    return Row(
        dialogue,
        dialogue.turns,
        targets,
        caption=lay_out([(1, caption)]),
        history=history,
        questions=lay_out((n, questions[n]) for n in targets),
        answers=lay_out((n, answers[n][:-1]) for n in targets),
        next_words=np.array([word for n in targets for word in answers[n][1:]]),
        paths=[ties[0] for ties in _tied_paths(dialogue.turns, targets)],
        numbers=list(turns),
    )


def with_sampled_paths(row: Row, rng: random.Random) -> Row:
    """Give a copy of the row in which each target has a random one of its tied paths."""
    return replace(row, paths=list(map(rng.choice, _tied_paths(row.turns, row.targets))))


def lay_out(texts: Iterable[tuple[int, list[int]]]) -> np.ndarray:
    """Join texts, each given with its turn number, into [3, L]: words, turns and positions."""
    return np.array(
        [(word, turn, position) for turn, words in texts for position, word in enumerate(words)]
    ).T


def _tied_paths(turns: list[Turn], targets: list[int]) -> list[list[list[int]]]:
    return [turns[number - 1].paths or [[number]] for number in targets]
