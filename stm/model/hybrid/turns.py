"""Scores from one vector for each text: a dot product, and a small network over turn matches."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialogcore.runtime.devices import send
from stm.data.speakers import FIRST_PROFILE_ROLE, ROLES
from stm.model.hybrid.overlap import OVERLAPS
from stm.model.inputs import gather_rows, repad, unpad

STYLE_WIDTH = 32
_POOLS, _HEADS, _HEAD_WIDTH, _MATCH_WIDTH, _QUERY_HIDDEN = 3, 4, 16, 24, 128
# A text's vector has unit parts. These bring its entries to a size that linear layers expect.
_INPUT_SCALE = 6
_MEANING_SCALE, _STYLE_SCALE = 15.0, 3.0


class Contexts(NamedTuple):
    vectors: Tensor
    """[messages, width]"""
    turns: Tensor
    """[examples, turns]: a message, or -1. It is on the host, as the next two are."""
    roles: Tensor
    slots: Tensor
    """[examples, turns]: how far back a turn is. A profile's passages share one further slot."""

    @staticmethod
    def of(vectors: Tensor, turns: Tensor, roles: Tensor, max_turns: int) -> "Contexts":
        slots = torch.arange(turns.shape[1]).clamp(max=max_turns).expand_as(turns)
        return Contexts(vectors, turns, roles, slots.where(roles < FIRST_PROFILE_ROLE, max_turns))


class _TurnFeatures(nn.Module):
    """A sum of what a turn's distance, its speaker's role and its own text each say."""

    def __init__(self, width: int, max_turns: int, features: int) -> None:
        super().__init__()
        self.by_slot = nn.Parameter(0.1 * torch.randn(max_turns + 1, features))
        self.by_role = nn.Parameter(0.1 * torch.randn(ROLES, features))
        self.by_text = nn.Linear(width, features, bias=False)

    def forward(self, contexts: Contexts) -> Tensor:
        """Give [real turns, features]."""
        real = contexts.turns >= 0
        return (
            gather_rows(self.by_slot, contexts.slots[real])
            + gather_rows(self.by_role, contexts.roles[real])
            + gather_rows(self.by_text(_INPUT_SCALE * contexts.vectors), contexts.turns[real])
        )


class TurnAttention(nn.Module):
    """Gives weights [examples, pools, turns]. The last pool is the latest turn alone."""

    def __init__(self, width: int, max_turns: int) -> None:
        super().__init__()
        self.logits = _TurnFeatures(width, max_turns, _POOLS)
        self.logits.by_slot.data -= 0.5 * torch.arange(max_turns + 1.0).log1p()[:, None]

    def forward(self, contexts: Contexts) -> Tensor:
        weights = repad(self.logits(contexts), contexts.turns >= 0, -1e4).softmax(1).mT
        latest = (torch.arange(weights.shape[2]) == 0).expand(len(weights), 1, -1)
        return torch.cat([weights, send(latest, weights.device).to(weights.dtype)], 1)


class ContextVector(nn.Module):
    """Gives vectors [examples, width], whose dot product with a candidate's vector is a score."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.log_scales = nn.Parameter(torch.tensor([_MEANING_SCALE, _STYLE_SCALE]).log())
        last = nn.Linear(_QUERY_HIDDEN, width)
        for weight in last.parameters():
            nn.init.zeros_(weight)
        # A reply follows its context and does not repeat it, so the mean needs a learned shift.
        first = nn.Linear(2 * width, _QUERY_HIDDEN)
        self.shift = nn.Sequential(nn.Dropout(dropout), first, nn.GELU(), last)

    def forward(self, contexts: Contexts, weights: Tensor) -> Tensor:
        pooled = weights @ gather_rows(contexts.vectors, contexts.turns.clamp(min=0))
        parts = pooled[:, 0, :-STYLE_WIDTH], pooled[:, 1, -STYLE_WIDTH:]
        scaled = [F.normalize(p) * s for p, s in zip(parts, self.log_scales.exp(), strict=True)]
        return torch.cat(scaled, 1) + self.shift(_INPUT_SCALE * pooled[:, -2:].flatten(1))


class TurnMatching(nn.Module):
    """Compares each turn with each option in several ways, and pools the results over turns."""

    def __init__(self, width: int, max_turns: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.queries, self.keys = (nn.Linear(width, _HEADS * _HEAD_WIDTH) for _ in range(2))
        self.turn = _TurnFeatures(width, max_turns, _MATCH_WIDTH)
        self.match = nn.Linear(2 + _HEADS + OVERLAPS, _MATCH_WIDTH, bias=False)
        self.pooled = nn.Linear((_POOLS + 1) * _MATCH_WIDTH + 1, 2 * _MATCH_WIDTH)
        self.candidate = nn.Linear(width, 2 * _MATCH_WIDTH, bias=False)
        self.to_score = nn.Linear(2 * _MATCH_WIDTH, 1)

    def similarities(self, messages: Tensor, candidates: Tensor) -> Tensor:
        """Give [messages, candidates, 2 + heads]: two cosines, then bilinear scores."""
        meaning = messages[:, :-STYLE_WIDTH] @ candidates[:, :-STYLE_WIDTH].T
        style = messages[:, -STYLE_WIDTH:] @ candidates[:, -STYLE_WIDTH:].T
        queries, keys = (
            layer(self.dropout(_INPUT_SCALE * vectors)).unflatten(1, (_HEADS, -1))
            for layer, vectors in ((self.queries, messages), (self.keys, candidates))
        )
        bilinear = torch.einsum("mhd,chd->hmc", queries, keys) / _HEAD_WIDTH**0.5
        return torch.stack([4 * meaning, 2 * style, *bilinear], -1)

    def forward(
        self,
        contexts: Contexts,
        weights: Tensor,
        candidates: Tensor,
        options: Tensor,
        overlaps: Tensor,
        vector_scores: Tensor,
    ) -> Tensor:
        """Give scores [examples, options], for `options` that are rows of `candidates`."""
        real = contexts.turns >= 0
        owners = real.nonzero()[:, 0]
        table = torch.cat([self.similarities(contexts.vectors, candidates), overlaps], -1)
        cells = contexts.turns[real][:, None] * len(candidates) + options[owners]
        turns = self.turn(contexts._replace(vectors=self.dropout(contexts.vectors)))
        matches = (self.match(gather_rows(table.flatten(0, 1), cells)) + turns[:, None]).relu()
        # One matrix product pools every example's turns, with no padded copy of the matches.
        is_own = send(owners == torch.arange(len(real))[:, None], weights.device)
        pooling = unpad(weights.mT, real).T * is_own[:, None]
        pooled = (pooling.flatten(0, 1) @ matches.flatten(1)).view(
            *weights.shape[:2], -1, _MATCH_WIDTH
        )
        features = [pooled.transpose(1, 2).flatten(2), vector_scores[..., None] / 4]
        own = gather_rows(self.candidate(self.dropout(_INPUT_SCALE * candidates)), options)
        return 3 * self.to_score((self.pooled(torch.cat(features, -1)) + own).relu())[..., 0]
