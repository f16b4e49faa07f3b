"""What a search needs of a decoder, whichever it is."""

from typing import Protocol

from torch import Tensor


class Steps(Protocol):
    """Several answers to each dialogue's one target turn, growing a word at a time."""

    end: int
    """The word that ends an answer."""

    def advance(self, words: Tensor) -> Tensor:
        """Each answer's latest word [B, answers] -> log probabilities [B, answers, vocabulary]."""

    def follow(self, parents: Tensor) -> None:
        """Let answer [b, i] go on from what was answer [b, parents[b, i]]."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these dialogues alone."""
