"""Table 5's paths that are not learned. They ignore the graph."""

import torch
from torch import Tensor

from pdc.model.inputs import Batch
from pdc.model.path_generator import trim_paths


def last_turns(batch: Batch, count: int) -> Tensor:
    """Give paths [B, K, S] of the target and the `count` turns before it."""
    back = torch.arange(min(count + 1, batch.edges.size(1)), device=batch.targets.device)
    return trim_paths((batch.targets[..., None] - back).clamp(min=0))


def random_turns(batch: Batch, resample: bool) -> Tensor:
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
    return trim_paths((numbers * taken).sort(descending=True).values)
