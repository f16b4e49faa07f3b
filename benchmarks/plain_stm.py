"""STM with a dense cube for each pair. Masks make it give the same scores as the sheet."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from stm.model.cubes import POOL, MatchingBlock
from stm.model.inputs import Pairs, Sequences, gather_rows, length_mask
from stm.model.spatio_temporal import STM


class DenseSTM(STM):
    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        messages = self.encoders[0](self.embedding(pairs.messages), pairs.messages.lengths)
        size = (self.config.max_turns, self.config.max_words)
        return dense_scores(self.block, messages, candidates, pairs, *size)


def dense_scores(
    block: MatchingBlock,
    messages: Sequences,
    candidates: Sequences,
    pairs: Pairs,
    turns: int,
    words: int,
) -> Tensor:
    slots = F.pad(pairs.contexts, (0, turns - pairs.contexts.shape[1]), value=-1)
    contexts, context_real = _padded(messages, slots, words)
    options, option_real = _padded(candidates, pairs.options, words)
    offered = (pairs.options >= 0).flatten().nonzero()[:, 0]
    images = [
        torch.einsum("eoid,etjd->eoitj", option, context / math.sqrt(context.shape[-1]))
        for option, context in zip(options, contexts, strict=True)
    ]
    cubes = gather_rows(torch.stack(images, 2).flatten(0, 1), offered)
    real = option_real[:, :, None, :, None, None] & context_real[:, None, None, None]
    real = gather_rows(real.flatten(0, 1), offered).to(cubes.dtype)
    for stage, turn_pool in zip(block.stages, block.turn_pools, strict=True):
        *first, last = stage.children()
        for convolution in first:
            cubes = F.elu_(convolution(cubes)) * real
        # ELU takes padding to -1, its floor, so that it never wins a pool.
        cubes = F.elu_(last(cubes).add_(1e4 * (real - 1)))
        window = (POOL, turn_pool, POOL)
        real = F.max_pool3d(real, window, ceil_mode=True)
        cubes = F.max_pool3d(cubes, window, ceil_mode=True) * real
    return block.to_score(cubes.movedim(1, -1).flatten(1))[:, 0]


def _padded(texts: Sequences, chosen: Tensor, words: int) -> tuple[list[Tensor], Tensor]:
    """Each layer [*chosen.shape, words, width] with zeros for padding, and which words are real."""
    real = length_mask(texts.lengths_of(chosen), words)
    tokens = (texts.starts[chosen][..., None] + torch.arange(words)) * real
    real = real.to(texts.layers[0].device)
    return [gather_rows(layer, tokens) * real[..., None] for layer in texts.layers], real
