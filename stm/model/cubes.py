"""Equations 1 to 3, and 3D convolution over cubes of any real size.

A dense cube is nearly all padding. Here the cubes of all pairs lie end to end along the
candidate's words, and get just enough zeros between them to keep a filter from crossing over.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from stm.model.inputs import Pairs, Sequences, leading, pick, ragged_range

POOL = 3
# Finite, because a pool over nothing but padding must still give a gradient of zero.
_NEVER_THE_MAXIMUM = -1e4


@dataclass
class Cubes:
    cells: Tensor
    """[candidate words of all pairs, turns, context words, channels]"""
    words: Tensor
    """[pairs]: how many rows of `cells` each has."""
    real: Tensor
    """[pairs, turns, context words]"""

    def padded(self, words: int) -> Tensor:
        """[pairs, words, turns, context words, channels]"""
        dense = self.cells.new_zeros(len(self.words), words, *self.cells.shape[1:])
        return dense.index_put((leading(self.words, words),), self.cells)


def attention_cubes(messages: Sequences, candidates: Sequences, pairs: Pairs) -> Cubes:
    """One channel for each layer: the scaled dot products of candidate and context words."""
    context_tokens, real = messages.padded(pairs.contexts)
    tokens, counts = candidates.joined(pairs.options)
    in_strip = leading(counts)
    strips = tokens.new_zeros(in_strip.shape).masked_scatter(in_strip, tokens)
    images = [
        pick(candidate, strips)
        @ pick(context / math.sqrt(context.shape[1]), context_tokens.flatten(1)).mT
        for context, candidate in zip(messages.layers, candidates.layers, strict=True)
    ]
    cells = pick(torch.stack(images, -1).flatten(0, 1), in_strip.flatten().nonzero()[:, 0])
    return Cubes(
        cells.unflatten(1, real.shape[1:]), candidates.lengths[pairs.offered], real[pairs.owners]
    )


def convolve_and_pool(cubes: Cubes, convolutions: Sequence[nn.Conv3d], turn_pool: int) -> Cubes:
    """Convolutions with ELU, then a max-pool, as if each cube stood alone among zeros."""
    # At least one row of zeros after each cube, and the next starts a new pooling window.
    room = (cubes.words // POOL + 1) * POOL
    pair, place = ragged_range(room)
    filled = place < cubes.words[pair]
    real = (cubes.real[pair] & filled[:, None, None])[..., None].to(cubes.cells.dtype)
    strip = cubes.cells.new_zeros(len(pair), *cubes.cells.shape[1:])
    strip = strip.index_copy_(0, filled.nonzero()[:, 0], cubes.cells) * real

    # [1, channels, rows, turns, context words], with channels last in memory.
    strip, real = strip[None].permute(0, 4, 1, 2, 3), real[None].permute(0, 4, 1, 2, 3)
    for convolution in convolutions[:-1]:
        strip = F.elu(convolution(strip)) * real
    strip = convolutions[-1](strip).add_((1 - real) * _NEVER_THE_MAXIMUM)
    # ELU keeps order, so pooling first gives the same values for less work.
    strip = F.max_pool3d(strip, (POOL, turn_pool, POOL), ceil_mode=True)

    kept = filled[::POOL].nonzero()[:, 0]
    pooled = F.max_pool2d(cubes.real.to(strip.dtype), (turn_pool, POOL), ceil_mode=True)
    cells = F.elu(pick(strip.permute(0, 2, 3, 4, 1).squeeze(0), kept))
    cells = cells * pooled[pair[::POOL][kept]][..., None]
    return Cubes(cells, (cubes.words + POOL - 1) // POOL, pooled > 0)


class MatchingBlock(nn.Module):
    """Equation 4: stages of 3x3x3 convolutions and a pool, then a linear layer. Gives [pairs]."""

    def __init__(
        self,
        channels: int,
        stages: Sequence[tuple[Sequence[int], int]],
        max_turns: int,
        max_words: int,
    ) -> None:
        """A stage is its convolutions' filter counts, and how many turns its pool joins."""
        super().__init__()
        self.turn_pools = [turn_pool for _, turn_pool in stages]
        self.stages = nn.ModuleList()
        for filters, _ in stages:
            widths = zip([channels, *filters], filters, strict=False)
            self.stages.append(nn.ModuleList(nn.Conv3d(a, b, 3, padding=1) for a, b in widths))
            channels = filters[-1]
        words = math.ceil(max_words / POOL ** len(stages))
        self.shape = (words, math.ceil(max_turns / math.prod(self.turn_pools)), words, channels)
        self.to_score = nn.Linear(math.prod(self.shape), 1)

    def forward(self, cubes: Cubes) -> Tensor:
        for stage, turn_pool in zip(self.stages, self.turn_pools, strict=True):
            cubes = convolve_and_pool(cubes, list(stage.children()), turn_pool)  # type: ignore[arg-type]
        cells = cubes.padded(self.shape[0])
        missing = (0, 0, 0, self.shape[2] - cells.shape[3], 0, self.shape[1] - cells.shape[2])
        return self.to_score(F.pad(cells, missing).flatten(1))[:, 0]
