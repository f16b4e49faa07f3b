"""STM on texts that come from no NOESIS file: learning from replies, and scoring candidates."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stm.data.examples import Corpus, Example
from stm.data.negatives import right_answers, with_negatives
from stm.inference.ranking import ensemble_scores
from stm.model.folder import Model, load_models

Texts = Sequence[str]
_VALIDATION_NEGATIVES = 9


def reply_corpus(replies: Iterable[tuple[str, Texts, str]]) -> Corpus:
    """From each reply's dialogue id, its context with the latest turn first, and its text."""
    dialogues: dict[str, int] = {}
    numbers: dict[str, int] = {}
    examples = [
        Example(
            name,
            dialogues.setdefault(name, len(dialogues)),
            _numbered(context, numbers),
            _numbered([reply], numbers),
            np.array([True]),
        )
        for name, context, reply in replies
    ]
    return Corpus(list(numbers), examples)


def with_wrong_replies(corpus: Corpus) -> Corpus:
    """For validation, which needs the same wrong candidates in every epoch."""
    every, draw = right_answers(corpus.examples), random.Random(0)
    drawn = (with_negatives([e], _VALIDATION_NEGATIVES, every, draw) for e in corpus.examples)
    return Corpus(corpus.texts, [example for (example,) in drawn])


def score_texts(
    members: Sequence[Model], choices: Sequence[tuple[Texts, Texts]]
) -> list[list[float]]:
    """For each context, with the latest turn first, the score of each of its candidates."""
    numbers: dict[str, int] = {}
    examples = [
        Example("", 0, _numbered(context, numbers), _numbered(candidates, numbers), None)
        for context, candidates in choices
    ]
    scores, _ = ensemble_scores(members, Corpus(list(numbers), examples))
    return [row[: len(example.options)] for row, example in zip(scores, examples, strict=True)]


def load_and_score(model: Path, choices: Sequence[tuple[Texts, Texts]]) -> list[list[float]]:
    """For workers, which are sent paths."""
    return score_texts(load_models(model), choices)


def _numbered(texts: Texts, numbers: dict[str, int]) -> np.ndarray:
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
