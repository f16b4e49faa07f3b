"""An exponential moving average of a network's weights."""

import copy

from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn


class MovingAverage(nn.Module):
    """Lightning's own callback would copy the whole training module, with its data."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        super().__init__()
        self.network, self.decay = copy.deepcopy(network).requires_grad_(False), decay

    def update(self, network: nn.Module, step: int) -> None:
        """Take in the weights after `step` steps. The decay starts low, to forget the first."""
        pairs = zip(self.network.parameters(), network.parameters(), strict=True)
        averages, weights = zip(*(pair for pair in pairs if pair[1].requires_grad), strict=True)
        get_ema_multi_avg_fn(min(self.decay, step / (step + 9)))(averages, weights, step)
        for average, buffer in zip(self.network.buffers(), network.buffers(), strict=True):
            average.copy_(buffer)
