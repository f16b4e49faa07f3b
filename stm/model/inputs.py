"""What the networks take: utterances end to end with no padding, and who is paired with whom.

Lengths and indices stay on the host, which can then plan every step without waiting for a GPU.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from dialogcore.runtime.devices import send


def gather_rows(rows: Tensor, index: Tensor) -> Tensor:
    """Give `rows[index]`, with a backward pass that is faster and, on a CPU, repeatable."""
    return rows.index_select(0, send(index.flatten(), rows.device)).unflatten(0, index.shape)


def unpad(padded: Tensor, real: Tensor) -> Tensor:
    """Give `padded[real]`, for a mask on the host."""
    return gather_rows(padded.flatten(0, real.dim() - 1), real.flatten().nonzero()[:, 0])


def repad(rows: Tensor, real: Tensor, filler: float = 0) -> Tensor:
    """Undo `unpad`, with `filler` as the padding."""
    places = send(real.flatten().nonzero()[:, 0], rows.device)
    padded = rows.new_full((real.numel(), *rows.shape[1:]), filler)
    return padded.index_copy(0, places, rows).unflatten(0, real.shape)


def ragged_range(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Give, for each item of concatenated runs, its run and its index in that run."""
    run = torch.repeat_interleave(lengths)
    return run, torch.arange(len(run)) - (lengths.cumsum(0) - lengths)[run]


def length_mask(lengths: Tensor, width: int | None = None) -> Tensor:
    """Give a mask [..., width] that is true at the first `lengths` places."""
    return torch.arange(width or int(lengths.max())) < lengths[..., None]


@dataclass
class Sequences:
    lengths: Tensor
    """[sequences], each at least 1."""
    layers: list[Tensor]
    """Each [tokens, ...], with the tokens of all sequences end to end."""

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    def lengths_of(self, chosen: Tensor) -> Tensor:
        """Give the chosen sequences' lengths. A choice of -1 is no sequence, and has length 0."""
        return self.lengths[chosen] * (chosen >= 0)

    def padded(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Give token indices [*chosen.shape, longest], and a mask of those that are real."""
        real = length_mask(self.lengths_of(chosen))
        steps = torch.arange(real.shape[-1])
        return (self.starts[chosen][..., None] + steps) * real, real

    def joined(self, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Give the chosen sequences' concatenated token indices, and each row's total length."""
        lengths = self.lengths_of(chosen)
        run, place = ragged_range(lengths.flatten())
        return self.starts[chosen.flatten()][run] + place, lengths.sum(-1)

    @staticmethod
    def concatenate(parts: Sequence["Sequences"]) -> "Sequences":
        layers = zip(*(part.layers for part in parts), strict=True)
        return Sequences(torch.cat([part.lengths for part in parts]), list(map(torch.cat, layers)))

    def to(self, device: torch.device) -> "Sequences":
        return Sequences(self.lengths, [send(layer, device) for layer in self.layers])


@dataclass
class Pairs:
    """Contexts with their candidates. Scores come in the order of `options >= 0`."""

    messages: Sequences
    contexts: Tensor
    """[examples, turns]: a message, or -1. Slot 0 is always the latest turn."""
    options: Tensor
    """[examples, most options]: a candidate, or -1."""
    roles: Tensor | None = None
    """[examples, turns]: who wrote each turn, as `stm.data.speakers` numbers them."""

    @property
    def owners(self) -> Tensor:
        """[pairs]: each pair's example."""
        return (self.options >= 0).nonzero()[:, 0]

    @property
    def offered(self) -> Tensor:
        """[pairs]: each pair's candidate."""
        return self.options[self.options >= 0]

    def to(self, device: torch.device) -> "Pairs":
        return replace(self, messages=self.messages.to(device))
