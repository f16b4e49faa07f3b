"""Wrong candidates drawn afresh for each epoch."""

import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dialogcore.errors import TurnpathError
from stm.data.examples import Example

Answer = tuple[int, int]
"""A right answer's conversation and text number."""


def right_answers(examples: Sequence[Example]) -> list[Answer]:
    return [(e.conversation, text) for e in examples for text in e.options[e.right].tolist()]


def with_negatives(
    group: Sequence[Example],
    count: int,
    every_answer: Sequence[Answer],
    draw: random.Random,
    related: bool = False,
) -> list[Example]:
    """Negatives are the right answers of other conversations, first those of the same batch.

    Those are encoded anyway. `related` adds a message of the example's own context.
    """
    near = right_answers(group)
    far = draw.sample(every_answer, min(4 * count + 16, len(every_answer)))
    drawn = []
    for example in group:
        right = example.options[example.right].tolist()
        others = dict.fromkeys(
            text
            for conversation, text in (*draw.sample(near, len(near)), *far)
            if conversation != example.conversation and text not in right
        )
        wrong = list(others)[:count]
        if related:
            messages = [text for text in example.context.tolist() if text not in right + wrong]
            wrong += draw.sample(messages, min(len(messages), 1))
        # A split of few conversations can leave nothing to draw.
        options = np.array(right + wrong) if wrong else example.options
        drawn.append(replace(example, options=options, right=np.isin(options, right)))
    return drawn


def require_conversations(answers: Sequence[Answer]) -> None:
    if len({conversation for conversation, _ in answers}) < 2:
        raise TurnpathError(
            "stm.training.negatives: they are drawn from the right answers of other conversations, "
            "and the training split has none. Set it to null to train on the given candidates."
        )
