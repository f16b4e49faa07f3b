"""Attention for a pass that holds several sequences' new tokens end to end, with no padding.

It plugs into transformers' `AttentionInterface`, so the rest of each layer is the model's own.
"""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

NAME = "turnpath_packed"
PASS_TOKENS = 400
"""Enough for a CPU's products at full speed, and few enough for their results to stay in cache."""


def additive_mask(visible: Tensor, window: int | None) -> Tensor:
    """Give the mask that every kind of attention takes, from booleans or weights.

    A sliding window counts visible tokens.
    """
    if window and window < visible.size(-1):
        visible = visible * (visible.flip(-1).cumsum(-1).flip(-1) <= window)
    return visible.float().log()


@dataclass
class KeyValueCache:
    """One sequence's keys and values. Memory is allocated once, and committed as it fills."""

    capacity: int
    shares_start_with: "KeyValueCache | None" = None
    """The cache that holds the tokens before this one's first pass."""
    layers: list[tuple[Tensor, Tensor]] = field(default_factory=list)
    """Each is [1, heads, capacity, d / heads]."""

    def extend(self, layer: int, start: int, keys: Tensor, values: Tensor) -> list[Tensor]:
        """Store new keys and values at `start`, and give all up to their end."""
        if layer == len(self.layers):
            self.layers.append((self._empty(keys), self._empty(values)))
            if source := self.shares_start_with:
                for own, shared in zip(self.layers[layer], source.layers[layer], strict=True):
                    own[:, :, :start] = shared[:, :, :start]
        end = start + keys.size(2)
        for own, new in zip(self.layers[layer], (keys, values), strict=True):
            own[:, :, start:end] = new
        return [own[:, :, :end] for own in self.layers[layer]]

    def keep(self, places: Tensor) -> None:
        """Keep only the tokens at these places, and close the gaps between them."""
        for own in chain.from_iterable(self.layers):
            own[:, :, : len(places)] = own.index_select(2, places)

    def _empty(self, like: Tensor) -> Tensor:
        return like.new_empty(1, like.size(1), self.capacity, like.size(3))


@dataclass
class Segment:
    """A sequence's share of a pass."""

    cache: KeyValueCache | None
    """None if the whole sequence is in this pass, and no later pass reads it."""
    visible: Tensor
    """What each new token may see, or with what weight, as [new, cached + new]."""


class PackedPass:
    def __init__(self, segments: list[Segment]) -> None:
        self.segments, self.layer = segments, 0
        self.sizes = [len(segment.visible) for segment in segments]
        self._masks: dict[tuple[int, int | None], list[Tensor]] = {}

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """Take [1, heads, N, d / heads] three times, and give [1, N, heads, d / heads]."""
        heads, groups = keys.size(1), queries.size(1) // keys.size(1)
        # The query heads that share a key head become more queries, so no key is repeated.
        queries = queries.unflatten(1, (heads, groups)).transpose(2, 3)
        queries = queries.to(values.dtype, memory_format=torch.contiguous_format).flatten(2, 3)
        parts = zip(
            self.segments,
            self._additive_masks(groups, window, values.dtype),
            queries.split([size * groups for size in self.sizes], 2),
            keys.to(values.dtype).split(self.sizes, 2),
            values.split(self.sizes, 2),
            strict=True,
        )
        read = []
        for segment, mask, own, *new in parts:
            start = mask.size(1) - len(segment.visible)
            seen = segment.cache.extend(self.layer, start, *new) if segment.cache else new
            read.append(_attention(own, seen[0], seen[1], mask, scale))
        self.layer += 1
        return torch.cat(read, 2).unflatten(2, (-1, groups)).transpose(1, 2).flatten(2, 3)

    def _additive_masks(self, groups: int, window: int | None, dtype: torch.dtype) -> list[Tensor]:
        if (groups, window) not in self._masks:
            masks = (additive_mask(segment.visible, window).to(dtype) for segment in self.segments)
            self._masks[groups, window] = [mask.repeat_interleave(groups, 0) for mask in masks]
        return self._masks[groups, window]


def _attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None
) -> Tensor:
    # There, the fused kernel's backward pass takes three times as long as these products'.
    if torch.is_grad_enabled() and values.is_cpu and values.dtype == torch.bfloat16:
        scores = mask.baddbmm(queries[0], keys[0].mT, alpha=scale or keys.size(-1) ** -0.5)
        return scores.softmax(-1) @ values
    return scaled_dot_product_attention(queries, keys, values, mask, scale=scale)


def packed_attention(
    _module: Any, queries: Tensor, keys: Tensor, values: Tensor, *_: Any, **options: Any
) -> tuple[Tensor, None]:
    """Attend as the `PackedPass` that the model was called with says."""
    scale, window = options.get("scaling"), options.get("sliding_window")
    return options["packed_pass"].attend(queries, keys, values, scale, window), None
