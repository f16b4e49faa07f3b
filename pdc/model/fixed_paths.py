"""Table 5's paths that are not learned. They pay no heed to the graph."""

import torch
from torch import Tensor

from pdc.model.inputs import Batch
from pdc.model.path_generator import trim_paths


def last_turns(batch: Batch, count: int) -> Tensor:
    """[B, K, S]: the target, and the `count` turns before it."""
    back = torch.arange(min(count + 1, batch.edges.size(1)), device=batch.targets.device)
    return trim_paths((batch.targets[..., None] - back).clamp(min=0))


def random_turns(batch: Batch, afresh: bool) -> Tensor:
    """[B, K, S]: the target, and a random set of earlier turns, every size of it equally likely.

    Unless they are drawn `afresh`, a question at a turn always gets the same path.
    """
    size, targets = batch.edges.size(1), batch.targets[..., None]
    if afresh:
        chance = torch.rand(*batch.targets.shape, size, device=targets.device)
    else:
        chance = batch.chance(size)
    numbers = torch.arange(size, device=targets.device)
    # No turn has the number 0, so its draw is free to be the bar for the others.
    taken = ((chance < chance[..., :1]) & (numbers < targets)) | (numbers == targets)
    return trim_paths((numbers * taken).sort(descending=True).values)
