"""The paper's Transformer(query, key, value) block, with masks that keep turns apart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from dialogcore.networks.dropout import Dropout
from pdc.config import ModelConfig

NEVER = 2**30

Module = TypeVar("Module", bound=nn.Module)
Mask = Tensor | list[Tensor]
"""[B, 1, queries, keys] for padded states. For packed ones, [queries, keys] for each dialogue."""


@dataclass
class Memory:
    """States [B, L, d] to attend to. Target turns from `first` to `last` [B, L] may see each."""

    states: Tensor
    first: Tensor
    last: Tensor

    @classmethod
    def for_own_turn(cls, states: Tensor, turns: Tensor) -> "Memory":
        return cls(states, turns, turns)

    @classmethod
    def from_turn(cls, states: Tensor, first: Tensor | int, real: Tensor) -> "Memory":
        return cls(states, torch.where(real, first, NEVER), torch.where(real, NEVER, 0))

    @classmethod
    def joined(cls, memories: Sequence["Memory"]) -> "Memory":
        parts = zip(*(vars(memory).values() for memory in memories), strict=True)
        return cls(*(torch.cat(part, dim=1) for part in parts))

    def mask(self, turns: Tensor) -> Tensor:
        """Give a mask [B, 1, queries, L]. Padding sees everything, as an empty softmax fails."""
        turns = turns[:, None, :, None]
        first, last = self.first[:, None, None], self.last[:, None, None]
        return ((first <= turns) & (turns <= last)) | (turns == 0)


def module_list(modules: Iterable[Module]) -> Sequence[Module]:
    """Give an nn.ModuleList whose item type a type checker still knows."""
    return cast(Sequence[Module], nn.ModuleList(modules))


def mean_by_turn(states: Tensor, turns: Tensor, wanted: Tensor) -> Tensor:
    member = ((wanted[..., None] == turns[:, None]) & (turns[:, None] > 0)).to(states.dtype)
    return member @ states / member.sum(-1, keepdim=True).clamp(min=1)


def own_turn_mask(turns: Tensor, causal: bool) -> Tensor:
    same = turns[:, None, :, None] == turns[:, None, None, :]
    return same.tril() if causal else same


def position_code(positions: Tensor, width: int) -> Tensor:
    """Give the sinusoidal position encoding of equations 4 and 5, which suits any length."""
    rates = torch.exp(torch.arange(0, width, 2, device=positions.device) * -math.log(1e4) / width)
    angles = positions[..., None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Attention(nn.Module):
    """Pre-norm multi-head attention with a residual connection."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.LayerNorm(config.width)
        self.query = nn.Linear(config.width, config.width)
        self.key_value = nn.Linear(config.width, 2 * config.width)
        self.out = nn.Linear(config.width, config.width)
        self.dropout = Dropout(config.dropout)

    def project(self, states: Tensor) -> Tensor:
        """Give keys and values [B, L, 2, heads, d / heads], to compute once and reuse."""
        return self.key_value(states).unflatten(-1, (2, self.heads, -1))

    def read(self, x: Tensor, keys_values: Tensor, mask: Mask | None) -> Tensor:
        return self._read(x, self.norm(x), keys_values, mask)

    def _read(self, x: Tensor, normed: Tensor, keys_values: Tensor, mask: Mask | None) -> Tensor:
        queries = self.query(normed).unflatten(-1, (self.heads, -1))
        keys, values = keys_values.unbind(2)
        return x + self.dropout(self.out(_attend(queries, keys, values, mask).flatten(2)))

    def to_itself(self, x: Tensor, mask: Mask) -> Tensor:
        normed = self.norm(x)
        return self._read(x, normed, self.project(normed), mask)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Mask | None) -> Tensor:
    """Take [B, L, heads, d / heads] three times, and give the same shape as `queries`."""
    queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
    if not isinstance(mask, list):
        return scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2)
    asking, read = zip(*(block.shape for block in mask), strict=True)
    rows = zip(
        queries.split(asking, 2), keys.split(read, 2), values.split(read, 2), mask, strict=True
    )
    return torch.cat([scaled_dot_product_attention(*row) for row in rows], 2).transpose(1, 2)


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(config.width),
            nn.Linear(config.width, 4 * config.width),
            nn.ReLU(),
            nn.Linear(4 * config.width, config.width),
            Dropout(config.dropout),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


class EncoderLayer(nn.Module):
    """Transformer(X, X, X) within each turn's own tokens."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention = Attention(config)
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, own_turn: Mask) -> Tensor:
        return self.feed_forward(self.attention.to_itself(x, own_turn))
