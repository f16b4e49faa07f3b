"""Dropout that needs a quarter as many random numbers on a CPU, where drawing them is slow."""

import math

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        """Do as `nn.Dropout`. On a CPU, the rate is rounded to a multiple of 1 / 65,536."""
        if not (self.training and self.p and input.is_cpu):
            return super().forward(input)
        words = torch.empty(math.ceil(input.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[: input.numel()].view(input.shape)
        dropped = round(self.p * _LEVELS)
        # Compared as floats, because a conversion from booleans is several times as slow.
        mask = draws.float().ge_(dropped - _LEVELS // 2).mul_(_LEVELS / (_LEVELS - dropped))
        return input * mask.to(input.dtype)
