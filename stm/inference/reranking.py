"""STM on texts that come from no NOESIS file: training on replies, and scoring candidates."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from stm.data.examples import Corpus, RankingExample
from stm.data.negatives import with_fixed_negatives
from stm.inference.ranking import ensemble_scores
from stm.model.folder import Model, load_models

Texts = Sequence[str]
_VALIDATION_NEGATIVES = 9


def reply_corpus(replies: Iterable[tuple[str, Texts, str]]) -> Corpus:
    """Build examples from each reply's dialogue id, context (latest turn first) and text."""
    dialogues: dict[str, int] = {}
    numbers: dict[str, int] = {}
    examples = [
        RankingExample(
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
    """Add fixed wrong candidates for validation, which needs the same ones in every epoch."""
    return with_fixed_negatives(corpus, _VALIDATION_NEGATIVES)


def choice_corpus(choices: Sequence[tuple[Texts, Texts]]) -> Corpus:
    """Build an unlabelled example from each context (latest turn first) and its candidates."""
    numbers: dict[str, int] = {}
    examples = [
        RankingExample("", 0, _numbered(context, numbers), _numbered(candidates, numbers), None)
        for context, candidates in choices
    ]
    return Corpus(list(numbers), examples)


def score_texts(
    members: Sequence[Model], choices: Sequence[tuple[Texts, Texts]]
) -> list[list[float]]:
    """Give the score of each candidate of each context, which has its latest turn first."""
    scores, _ = ensemble_scores(members, choice_corpus(choices))
    return [row[: len(candidates)] for row, (_, candidates) in zip(scores, choices, strict=True)]


def load_and_score(model: Path, choices: Sequence[tuple[Texts, Texts]]) -> list[list[float]]:
    """Do `score_texts` in a worker, which is sent the model's path and not the model."""
    return score_texts(load_models(model), choices)


def _numbered(texts: Texts, numbers: dict[str, int]) -> np.ndarray:
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
