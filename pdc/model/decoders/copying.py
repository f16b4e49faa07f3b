"""A pointer that lets a word be copied from the caption, the question or the history."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

_FLOOR = 1e-12


@dataclass
class Copies:
    """For each answer word, the C words that it could be a copy of."""

    gate: Tensor
    """[..., 1]: the logit of copying."""
    words: Tensor
    """[..., C]"""
    weights: Tensor
    """[..., C], which sum to 1."""

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Mix the copies with the vocabulary's `logits` [..., vocabulary]."""
        copying = self.gate.sigmoid()
        generated = logits.softmax(-1) * (1 - copying)
        return generated.scatter_add_(-1, self.words, self.weights * copying).add_(_FLOOR).log()

    def losses(self, logits: Tensor, labels: Tensor, slots: Tensor, smoothing: float) -> Tensor:
        """Give that mixture's smoothed cross entropy [tokens], without building the mixture.

        Copying scales all other words' probabilities alike, so only C + 1 words need mixing.
        `slots` [tokens, C] is the same for all places that hold one word.
        """
        log_p, copying, labels = logits.log_softmax(-1), self.gate.sigmoid(), labels[:, None]
        generated = log_p.gather(-1, torch.cat([labels, self.words], -1)).exp() * (1 - copying)
        of_label = (self.weights * (self.words == labels)).sum(-1, keepdim=True)
        by_slot = torch.zeros_like(self.weights).scatter_add(-1, slots, self.weights)
        copied = torch.cat([of_label, by_slot], -1) * copying
        mixed = (generated + copied + _FLOOR).log()
        gains = (mixed - (generated + _FLOOR).log())[:, 1:].sum(-1)
        mean = (log_p.sum(-1) + gains) / log_p.size(-1) + logsigmoid(-self.gate[:, 0])
        return -torch.lerp(mixed[:, 0], mean, smoothing)


def first_places(words: Tensor, vocabulary_size: int) -> Tensor:
    """Give, for each of `words` [B, C], the first place in its row that holds the same word."""
    places = torch.arange(words.size(1), device=words.device).expand_as(words)
    by_word = words.new_full((len(words), vocabulary_size), words.size(1))
    return by_word.scatter_reduce_(1, words, places, "amin").gather(1, words)


class CopyMechanism(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, 1)

    def forward(self, states: Tensor, keys: Tensor, mask: Tensor, words: Tensor) -> Copies:
        """Point from `states` [B, L, d] to `words` [B, C], which have `keys` [B, C, d]."""
        scores = self.query(states) @ keys.mT / states.size(-1) ** 0.5
        weights = scores.float().masked_fill(~mask, -torch.inf).softmax(-1)
        return Copies(self.gate(states).float(), words[:, None].expand_as(weights), weights)
