"""Training the reply model on labelled dialogues."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch.optim.lr_scheduler import CosineAnnealingLR

from pdc.evaluation.fitting import OptionBatch, train
from pdc.evaluation.relevance.indexed import Indexed
from pdc.graph.fitted_weights import Weights
from pdc.relevance.history import WINDOW
from pdc.relevance.matching import Block
from pdc.relevance.reply_features import Window
from pdc.relevance.search import search

train_reply_model = partial(train, schedule=CosineAnnealingLR, epochs=150, learning_rate=0.03)
# The precision of a normal prior on the weights.
_SESSION_PENALTY = 3.0


def fit_session(sessions: Indexed) -> Weights:
    """Fit the linear model to runs of questions."""
    batch, widths = reply_batch([(sessions, 1.0)], in_session=True)
    slopes = torch.zeros(batch.features.shape[1])
    train_reply_model(lambda rows: rows @ slopes, [slopes], [batch], weight_decay=_SESSION_PENALTY)
    return by_group(slopes, widths)


def reply_batch(
    weighted_sets: Sequence[tuple[Indexed, float]], in_session: bool
) -> tuple[OptionBatch, dict[str, int]]:
    """Give the messages that need a turn of their window, and each feature group's width."""
    parts = []
    for labelled, weight in weighted_sets:
        for start in range(0, len(labelled.queries), 64):
            block = Block(labelled.history, labelled.queries[start : start + 64])
            window = Window(block, search(block))
            needed = np.array([
                [end - 1 - back in needs for back in range(WINDOW)]
                for end, needs in zip(block.ends, labelled.needs[start:], strict=False)
            ])  # fmt: skip
            groups = window.session_features() if in_session else window.chat_features()
            valid = window.valid & (window.in_session == in_session)[:, None]
            kept = (valid & needed).any(1)
            options = valid & kept[:, None]
            features = np.hstack(list(groups.values()))[options[valid]].astype(np.float32)
            counts = options.sum(1)[kept]
            parts.append((features, needed[options], counts, np.full(len(counts), float(weight))))
    columns = (torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True))
    return OptionBatch(*columns), {name: rows.shape[1] for name, rows in groups.items()}


def by_group(weights: torch.Tensor, widths: dict[str, int]) -> Weights:
    """Split the rows of trained weights into their feature groups."""
    parts = weights.detach().double().split(list(widths.values()))
    return {name: part.numpy() for name, part in zip(widths, parts, strict=True)}
