"""The learning rate schedule of both models."""

from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LinearLR, LRScheduler, SequentialLR


def warmup_schedule(optimizer: Optimizer, steps: int, warmup_steps: float) -> dict[str, Any]:
    """Give what `configure_optimizers` returns for a linear warm-up and a linear decay to zero."""
    warmup = round(warmup_steps)
    schedule: LRScheduler = LinearLR(optimizer, 1, 0, total_iters=max(steps - warmup, 1))
    if warmup:
        # The first step already has a rate above zero, so that no batch is wasted.
        rise = LinearLR(optimizer, 1 / warmup, 1, total_iters=warmup - 1)
        schedule = SequentialLR(optimizer, [rise, schedule], milestones=[warmup])
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
