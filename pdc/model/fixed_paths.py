"""Paths that are not learned: those of Table 5, two simple rules, and wrong ones for a test."""

import torch
from torch import Tensor

from pdc.model.inputs import Batch
from pdc.model.path_generator import trim_paths


def last_turns(batch: Batch, count: int, **_: object) -> Tensor:
    """Give paths [B, K, S] of the target and the `count` turns before it."""
    back = torch.arange(min(count + 1, batch.edges.size(1)), device=batch.targets.device)
    return trim_paths((batch.targets[..., None] - back).clamp(min=0))


def random_turns(batch: Batch, resample: bool, **_: object) -> Tensor:
    """Give paths [B, K, S] of the target and random earlier turns. Every length is equally likely.

    Without `resample`, a question at a turn always gets the same path.
    """
    size, targets = batch.edges.size(1), batch.targets[..., None]
    if resample:
        uniform = torch.rand(*batch.targets.shape, size, device=targets.device)
    else:
        uniform = batch.uniform(size)
    numbers = torch.arange(size, device=targets.device)
    # No turn has the number 0, so its sample can be the threshold for the others.
    taken = ((uniform < uniform[..., :1]) & (numbers < targets)) | (numbers == targets)
    return _falling(numbers * taken)


def latest_link(batch: Batch, **_: object) -> Tensor:
    """Give paths [B, K, S] of the target and the latest turn that its question links to, if any."""
    numbers = torch.arange(batch.edges.size(1), device=batch.targets.device)
    return trim_paths(torch.stack([batch.targets, (numbers * batch.question_edges).amax(-1)], -1))


def most_relevant(batch: Batch, count: int | None = None, **_: object) -> Tensor:
    """Give paths [B, K, S] of the target and the first `count` of its `relevant` turns."""
    return _falling(torch.cat([batch.targets[..., None], batch.relevant[..., :count]], -1))


def wrong_paths(batch: Batch, paths: Tensor) -> Tensor:
    """Replace each path's earlier turns by as many random others, and by at least one.

    A path gets fewer where too few other turns come before its target.
    """
    size, targets = batch.edges.size(1), batch.targets[..., None]
    numbers = torch.arange(size, device=targets.device)
    is_other = (numbers > 0) & (numbers < targets) & (paths[..., None] != numbers).all(2)
    ranks = batch.uniform(size).masked_fill(~is_other, 1).argsort().argsort()
    count = (paths[..., 1:] > 0).sum(-1, keepdim=True).clamp(min=1)
    return _falling(numbers * ((is_other & (ranks < count)) | (numbers == targets)))


def _falling(turns: Tensor) -> Tensor:
    return trim_paths(turns.sort(descending=True).values)
