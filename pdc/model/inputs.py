"""What the network reads: whole dialogues, with every token labelled by its turn.

Sizes: B dialogues, T turns, K target turns (those to answer), L tokens, S path steps, width d.
Turn 0 marks padding throughout.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dialogcore.runtime.devices import send
from pdc.model.packing import Packing


@dataclass
class Text:
    """Several turns' text, end to end. Each tensor is [B, L]."""

    words: Tensor
    turns: Tensor
    positions: Tensor
    real: Tensor
    """[tokens]: the indices in B * L that are not padding, found without waiting for a GPU."""

    @classmethod
    def of(cls, words: Tensor, turns: Tensor, positions: Tensor) -> "Text":
        return cls(words, turns, positions, turns.flatten().nonzero()[:, 0])

    def unpadded(self, values: Tensor) -> Tensor:
        """Turn [B, L, ...] into [tokens, ...] by dropping the padding."""
        return values.flatten(0, 1).index_select(0, self.real)

    def padded(self, values: Tensor) -> Tensor:
        """Turn [tokens] into [B, L], with zeros as the padding."""
        zeros = values.new_zeros(self.turns.numel())
        return zeros.index_copy(0, self.real, values).view_as(self.turns)


@dataclass
class Batch:
    targets: Tensor
    """[B, K] turn numbers."""
    seeds: np.ndarray
    """[B, K], from each target's number and question, so that sampling ignores the batch."""
    caption: Text
    history: Text
    questions: Text
    """Of the target turns."""
    edges: Tensor
    """[B, T+1, T+1], true at [later, earlier] where the whole turns link."""
    question_edges: Tensor
    """[B, K, T+1], true where a target's question links to that earlier turn."""
    video: dict[str, tuple[Tensor, Tensor]]
    """For each stream, features [B, frames, features] and which frames are real [B, frames]."""
    prompt: Text | None
    """The dialogue in the decoder's own tokens, each with the first turn that may see it."""
    answers: Text
    """Of the target turns, shifted right: the decoder's input in training."""
    next_words: Tensor
    """[B, L] labels for `answers`."""
    paths: Tensor
    """[B, K, S] ground truth, each starting with its target turn."""
    relevant: Tensor
    """[B, K, R]: a target's earlier turns in `relevance` or on a given path, best first."""
    teaches_path: Tensor
    """[B, K], false where the true path is out of the generator's reach, and adds no loss."""
    pack: bool = False
    """Whether layers skip the padding, if they run on a CPU."""
    signals: Tensor | None = None
    """[B, K, T+1, signals.WIDTH], of the turns in `relevance`, and zeros for the others."""
    latest_turns: int | None = None
    """If set, the decoder reads only this many of the latest turns, and those of the path."""

    def packing(self, turns: Tensor) -> Packing:
        return Packing(turns, self.pack and turns.is_cpu)

    def uniform(self, count: int) -> Tensor:
        """Sample uniform numbers [B, K, count] from the seeds, the same on any device."""
        seeds = self.seeds.flatten().tolist()
        samples = np.stack([np.random.default_rng(seed).random(count) for seed in seeds])
        return send(torch.from_numpy(samples).view(*self.seeds.shape, count), self.targets.device)

    def to(self, device: torch.device) -> "Batch":
        def move(part: Any) -> Any:
            if isinstance(part, Text):
                return Text(*map(move, vars(part).values()))
            if isinstance(part, dict):
                return {stream: tuple(map(move, pair)) for stream, pair in part.items()}
            return send(part, device) if isinstance(part, Tensor) else part

        return Batch(*map(move, vars(self).values()))
