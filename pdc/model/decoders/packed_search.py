"""A pretrained decoder's search on a CPU, where every token that is computed costs time.

It computes no padding and no finished hypothesis, and a start that prompts share only once.
"""

from collections.abc import Iterator
from itertools import chain

import torch
from torch import Tensor

from dialogcore.networks.language_model import LanguageModel
from dialogcore.networks.packed_attention import PASS_TOKENS, KeyValueCache, Segment
from pdc.model.decoders.branching import Branches

# Dropped hypotheses leave keys that nothing sees. Removing fewer costs more than it saves.
_UNSEEN_KEYS = 128


class PackedSearch:
    """As in `BranchingSearch`, a dialogue's hypotheses grow in one sequence."""

    def __init__(
        self, model: LanguageModel, prefix: Branches, turns: Tensor, positions: Tensor, words: int
    ) -> None:
        """`turns` and `positions` [B, hypotheses] are those of the answers' first tokens."""
        self.model, self.weights, self.positions = model, model.output_weights(), positions
        self.end: int = model.config.eos_token_id
        sizes, visible = prefix.turns.count_nonzero(1).tolist(), prefix.visible()[:, 0]
        seen = prefix.memory.mask(turns)[:, 0]
        self.visible = [own[:, :size] for own, size in zip(seen, sizes, strict=True)]
        self.caches = [KeyValueCache(size + words * turns.size(1)) for size in sizes]
        self.log_p = torch.zeros(turns.numel(), len(self.weights))
        """Reused, since a new tensor of this size costs as much as filling it."""
        segments, is_new = list[Segment](), torch.zeros_like(prefix.turns, dtype=torch.bool)
        for row, (source, start) in enumerate(_shared_starts(prefix, visible, sizes)):
            cache, size = self.caches[row], sizes[row]
            cache.shares_start_with = self.caches[source] if start else None
            segments.append(Segment(cache, visible[row, start:size, :size]))
            is_new[row, start:size] = True
            if is_new.sum() >= PASS_TOKENS or row == len(sizes) - 1:
                model.packed(prefix.memory.states[is_new], prefix.positions[is_new], segments)
                segments, is_new = [], torch.zeros_like(is_new)

    def step(self, words: Tensor) -> Tensor:
        is_live, segments = words != self.end, []
        own = torch.eye(words.size(1), dtype=torch.bool)
        for row in is_live.any(1).nonzero()[:, 0].tolist():
            visible = self.visible[row]
            seen = visible[is_live[row]].any(0).nonzero()[:, 0]
            if visible.size(1) - len(seen) >= _UNSEEN_KEYS:
                self.caches[row].keep(seen)
                visible = visible[:, seen]
            self.visible[row] = torch.cat([visible, own[:, is_live[row]]], 1)
            segments.append(Segment(self.caches[row], self.visible[row][is_live[row]]))
        x = self.model.embed(words[is_live])
        states = self.model.packed(x, self.positions[is_live], segments)
        self.positions = self.positions + 1
        parts = self.model.log_probability_parts(states, self.weights)
        places = is_live.flatten().nonzero()[:, 0].tolist()
        for place, own_log_p in zip(places, chain.from_iterable(parts), strict=True):
            self.log_p[place] = own_log_p
        return self.log_p[: words.numel()].unflatten(0, words.shape)

    def reorder(self, parents: Tensor) -> None:
        self.visible = [own[order] for own, order in zip(self.visible, parents, strict=True)]

    def select_rows(self, rows: Tensor) -> None:
        self.positions = self.positions[rows]
        self.visible = [self.visible[row] for row in rows.tolist()]
        self.caches = [self.caches[row] for row in rows.tolist()]


def _shared_starts(
    prefix: Branches, visible: Tensor, sizes: list[int]
) -> Iterator[tuple[int, int]]:
    """For each row, yield the earlier row that shares most of its start, and how many tokens.

    Tokens are the same if their embeddings, positions and masks are. A row keeps its last token.
    """
    trie: dict[tuple[tuple[int, int], int, bytes], int] = {}
    for row, size in enumerate(sizes):
        states, masks = prefix.memory.states[row].detach().numpy(), visible[row].numpy()
        source = shared = (row, 0)
        for place, position in enumerate(prefix.positions[row, : size - 1].tolist()):
            token = states[place].tobytes() + masks[place, :place].tobytes()
            source = trie.setdefault((source if place else (0, 0), position, token), row), place + 1
            shared = shared if source[0] == row else source
        yield shared
