"""The probability that a message follows on from each recent turn.

The weights, in reply_model.json, come from scripts/fit_reply_model.py.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pdc.graph.fitted_weights import Weights, read_weights, write_weights
from pdc.relevance.reply_features import GROUPS, Window

WEIGHTS_FILE = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class ReplyModel:
    chat: Weights
    """A network with one hidden layer: [features, hidden] by group, "bias" and "output"."""
    session: Weights
    """A linear model for runs of unanswered questions: [features] by group."""

    def shares(self, window: Window, without: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the change that each feature group makes to the probabilities [queries, WINDOW].

        The shares add up to the probabilities that all the groups give, but for those left out.
        """
        chat, session = window.chat_features(), window.session_features()
        in_session = window.valid & window.in_session[:, None]
        in_chat = window.valid & ~in_session
        logits, before = np.where(window.valid, 0, -np.inf), np.zeros(window.valid.shape)
        hidden = self.chat["bias"]
        for group in (name for name in GROUPS if name not in without):
            hidden = hidden + chat[group] @ self.chat[group]
            logits[in_chat] = np.maximum(hidden, 0) @ self.chat["output"]
            if group in session:
                logits[in_session] += session[group] @ self.session[group]
            odds = np.exp(logits - logits.max(1, keepdims=True))
            probabilities = odds / odds.sum(1, keepdims=True)
            yield group, probabilities - before
            before = probabilities

    def save(self, path: Path) -> None:
        parts = vars(self).items()
        write_weights({f"{part}.{name}": own[name] for part, own in parts for name in own}, path)


@cache
def fitted_model() -> ReplyModel:
    parts: dict[str, Weights] = {"chat": {}, "session": {}}
    for key, values in read_weights(WEIGHTS_FILE).items():
        part, name = key.split(".")
        parts[part][name] = values
    return ReplyModel(**parts)
