"""The MTN-style decoder (Le et al., 2019): each layer attends to every source in turn."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pdc.model.attention import Attention, FeedForward, Memory, module_list, own_turn_mask
from pdc.model.config import ModelConfig


@dataclass
class Sources:
    """What the decoder reads, projected once for all of an answer's words."""

    keys_values: list[list[Tensor]]
    """By layer, then by source."""
    masks: list[Tensor]
    copy_keys: Tensor | None
    copy_mask: Tensor
    copy_words: Tensor


class _Layer(nn.Module):
    def __init__(self, config: ModelConfig, sources: int) -> None:
        super().__init__()
        self.to_answer = Attention(config)
        self.to_sources = module_list(Attention(config) for _ in range(sources))
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, keys_values: list[Tensor], masks: list[Tensor]) -> Tensor:
        """Everything after self-attention, which differs with and without a cache."""
        for attention, source, mask in zip(self.to_sources, keys_values, masks, strict=True):
            x = attention.read(x, source, mask)
        return self.feed_forward(x)


class Decoder(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary_size: int, sources: int) -> None:
        super().__init__()
        self.layers = module_list(_Layer(config, sources) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(config.width)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.copier = _Copier(config.width) if config.copy_words else None

    def prepare(
        self, memories: list[Memory], copyable: Memory, copy_words: Tensor, turns: Tensor
    ) -> Sources:
        """`turns` [B, L] or [B, 1] gives the target turn of each word to be decoded."""
        return Sources(
            keys_values=[
                [a.project(m.states) for a, m in zip(layer.to_sources, memories, strict=True)]
                for layer in self.layers
            ],
            masks=[memory.mask(turns) for memory in memories],
            copy_keys=self.copier.key(copyable.states) if self.copier else None,
            copy_mask=copyable.mask(turns)[:, 0],
            copy_words=copy_words,
        )

    def forward(self, x: Tensor, turns: Tensor, sources: Sources) -> Tensor:
        """States [B, L, d] for whole answers laid end to end."""
        mask = own_turn_mask(turns, causal=True)
        for layer, keys_values in zip(self.layers, sources.keys_values, strict=True):
            x = layer(layer.to_answer.to_itself(x, mask), keys_values, sources.masks)
        return self.norm(x)

    def step(self, x: Tensor, sources: Sources, cache: Tensor, position: int) -> Tensor:
        """States [B, beams, d] for one more word. A dialogue's beams share its sources.

        `cache` [words, layers, 2, B * beams, heads, d / heads] gains this word's keys and values.
        """
        shape = x.shape
        for index, layer in enumerate(self.layers):
            attention, x = layer.to_answer, x.reshape(-1, 1, shape[-1])
            cache[position, index] = attention.project(attention.norm(x))[..., 0, :]
            x = attention.read(x, cache[: position + 1, index].movedim(0, -2), mask=None)
            x = layer(x.view(shape), sources.keys_values[index], sources.masks)
        return self.norm(x)

    def log_probabilities(self, states: Tensor, sources: Sources, embeddings: Tensor) -> Tensor:
        """[B, L, vocabulary]. The output layer shares the word embeddings."""
        logits = nn.functional.linear(states, embeddings, self.word_bias).float()
        return self.copier(states, logits, sources) if self.copier else logits.log_softmax(-1)


class _Copier(nn.Module):
    """Lets a word be drawn from the caption or the question instead of the vocabulary."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.gate = nn.Linear(width, 1)

    def forward(self, states: Tensor, logits: Tensor, sources: Sources) -> Tensor:
        assert sources.copy_keys is not None
        scores = self.query(states) @ sources.copy_keys.mT / states.size(-1) ** 0.5
        weights = scores.float().masked_fill(~sources.copy_mask, -torch.inf).softmax(-1)
        copying = self.gate(states).float().sigmoid()
        words = sources.copy_words[:, None].expand_as(weights)
        mixed = (logits.softmax(-1) * (1 - copying)).scatter_add_(-1, words, weights * copying)
        return mixed.add_(1e-12).log()
