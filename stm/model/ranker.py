"""What all the networks have in common, so that they share training, ranking and saving."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from dialogcore.runtime.devices import send
from stm.config import ModelConfig
from stm.model.inputs import Pairs, Sequences


@dataclass(frozen=True)
class Sizes:
    """What the data decides."""

    words: int
    width: int
    """Of a word vector or a pretrained state."""
    offers_none: bool
    """Whether training had examples in which no candidate is right."""


class Ranker(nn.Module):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config, self.sizes = config, sizes
        if sizes.offers_none:
            self.none_bias = nn.Parameter(torch.zeros(()))

    @property
    def device(self) -> torch.device:
        return next(iter(self.state_dict().values())).device

    def encode_candidates(self, text: Sequences) -> Sequences:
        """The part of the work that needs no context."""
        raise NotImplementedError

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        """[pairs]: scores, from encoded candidates."""
        raise NotImplementedError

    def none_score(self, option_counts: Tensor) -> Tensor:
        """The more candidates there are, the less likely each is, so NONE rises against them."""
        return self.none_bias + send(option_counts.log(), self.none_bias.device)
