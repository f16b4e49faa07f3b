"""The paper's Transformer(query, key, value) block, with masks that keep turns apart."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from pdc.config import ModelConfig
from pdc.model.dropout import Dropout

NEVER = 2**30

Module = TypeVar("Module", bound=nn.Module)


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
        """Give keys and values [2, B, heads, L, d / heads], to compute once and reuse."""
        return self.key_value(states).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def read(self, x: Tensor, keys_values: Tensor, mask: Tensor | None) -> Tensor:
        queries = self.query(self.norm(x)).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = keys_values.unbind()
        attended = scaled_dot_product_attention(queries, keys, values, mask)
        return x + self.dropout(self.out(attended.transpose(1, 2).flatten(2)))

    def to_itself(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.read(x, self.project(self.norm(x)), mask)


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

    def forward(self, x: Tensor, turns: Tensor) -> Tensor:
        return self.feed_forward(self.attention.to_itself(x, own_turn_mask(turns, causal=False)))
