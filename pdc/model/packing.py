"""Running layers on a batch's real tokens alone, which saves a CPU the work on padding."""

import torch
from torch import Tensor

from pdc.model.attention import Mask, Memory, own_turn_mask


class Packing:
    """The tokens whose `turns` [B, L] are above 0, end to end as one row [1, N].

    Finding them would make a GPU wait, so `enabled` may be false. Every method then gives the
    padded form, and the layers compute the same values from it.
    """

    def __init__(self, turns: Tensor, enabled: bool) -> None:
        self.enabled, self._shape = enabled, turns.shape
        if enabled:
            self._places = turns.flatten().nonzero()[:, 0]
            self._lengths = turns.count_nonzero(1).tolist()
        self.turns = self.pack(turns)

    def pack(self, values: Tensor) -> Tensor:
        """Turn [B, L, ...] into [1, N, ...]."""
        return values.flatten(0, 1).index_select(0, self._places)[None] if self.enabled else values

    def unpack(self, values: Tensor) -> Tensor:
        """Turn [1, N, ...] into [B, L, ...], with zeros as the padding."""
        if not self.enabled:
            return values
        zeros = values.new_zeros(self._shape.numel(), *values.shape[2:])
        return zeros.index_copy_(0, self._places, values.squeeze(0)).unflatten(0, self._shape)

    def own_turn_mask(self, causal: bool) -> Mask:
        """Give the mask for self-attention within each turn."""
        if not self.enabled:
            return own_turn_mask(self.turns, causal)
        same = (turns[:, None] == turns for turns in self._rows(self.turns))
        return [_additive(block.tril() if causal else block) for block in same]

    def states(self, memory: Memory) -> Tensor:
        """Give a memory's states in the form that `mask` expects."""
        return Packing(memory.last, self.enabled).pack(memory.states)

    def mask(self, memory: Memory) -> Mask:
        """Give the mask with which these tokens attend to a memory."""
        if not self.enabled:
            return memory.mask(self.turns)
        keys = Packing(memory.last, enabled=True)
        numbers = torch.arange(int(self.turns.max()) + 1)[:, None]
        by_turn = (keys.pack(memory.first) <= numbers) & (numbers <= keys.pack(memory.last))
        blocks = zip(
            _additive(by_turn).split(keys._lengths, 1), self._rows(self.turns), strict=True
        )
        return [block.index_select(0, turns) for block, turns in blocks]

    def _rows(self, values: Tensor) -> list[Tensor]:
        return list(values[0].split(self._lengths))


def _additive(visible: Tensor) -> Tensor:
    """Attention would otherwise convert a boolean mask again in every layer."""
    return torch.where(visible, 0.0, -torch.inf)
