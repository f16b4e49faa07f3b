"""Picking out the tokens of each target turn's path, for a decoder that reads no other turns."""

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def on_path(turns: Tensor, paths: Tensor) -> Tensor:
    """Tell [B, K, L] which tokens of `turns` [B, L] are in an earlier turn of `paths` [B, K, S]."""
    earlier = paths[..., 1:, None]
    return ((earlier == turns[:, None, None]) & (earlier > 0)).any(2)


def copies_by_target(wanted: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Give each of `targets` [B, K] a copy of its `wanted` tokens [B, K, L], end to end.

    The results [B, L'] are each copy's index in L, and its target turn, which is 0 for padding.
    Their size depends on the paths, so this waits for a GPU.
    """
    wanted = wanted & (targets[..., None] > 0)
    rows, slots, places = wanted.nonzero().unbind(1)
    by_row = torch.stack([places, targets[rows, slots]], 1).split(wanted.sum((1, 2)).tolist())
    places, turns = pad_sequence(list(by_row), batch_first=True).unbind(-1)
    return places, turns
