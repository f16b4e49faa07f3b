"""Negative sampling: new wrong candidates for each epoch."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dialogcore.errors import TurnpathError
from stm.data.examples import Corpus, RankingExample

AnswerKey = tuple[int, int]
"""A right answer's conversation and text number."""


def right_answers(examples: Sequence[RankingExample]) -> list[AnswerKey]:
    return [(e.conversation, text) for e in examples for text in e.options[e.right].tolist()]


def with_negatives(
    group: Sequence[RankingExample],
    count: int,
    every_answer: Sequence[AnswerKey],
    rng: random.Random,
    context_negatives: bool = False,
) -> list[RankingExample]:
    """Give examples with `count` negatives: answers of other conversations, in-batch first.

    Those are encoded anyway. `context_negatives` adds a message of the example's own context.
    """
    in_batch = right_answers(group)
    elsewhere = rng.sample(every_answer, min(4 * count + 16, len(every_answer)))
    sampled = []
    for example in group:
        right = example.options[example.right].tolist()
        others = dict.fromkeys(
            text
            for conversation, text in (*rng.sample(in_batch, len(in_batch)), *elsewhere)
            if conversation != example.conversation and text not in right
        )
        wrong = list(others)[:count]
        if context_negatives:
            messages = [text for text in example.context.tolist() if text not in right + wrong]
            wrong += rng.sample(messages, min(len(messages), 1))
        # A split of few conversations can leave nothing to sample.
        options = np.array(right + wrong) if wrong else example.options
        sampled.append(replace(example, options=options, right=np.isin(options, right)))
    return sampled


def with_fixed_negatives(corpus: Corpus, count: int) -> Corpus:
    """Give each example `count` negatives for validation, which needs the same in every epoch."""
    every, rng = right_answers(corpus.examples), random.Random(0)
    sampled = (with_negatives([example], count, every, rng) for example in corpus.examples)
    return Corpus(corpus.texts, [example for (example,) in sampled])


def require_conversations(answers: Sequence[AnswerKey]) -> None:
    if len({conversation for conversation, _ in answers}) < 2:
        raise TurnpathError(
            "stm.training.negatives: they are drawn from the right answers of other conversations, "
            "and the training split has none. Set it to null to train on the given candidates."
        )
