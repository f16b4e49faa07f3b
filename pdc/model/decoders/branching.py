"""A pretrained decoder's input, in which each target turn is a branch off the text it may see."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dialogcore.networks.language_model import LanguageModel
from dialogcore.runtime.devices import large_matrix_precision
from pdc.model.attention import Memory

# A CPU multiplies the matrices of a row this long at full speed.
_LONG_ROW = 128


@dataclass
class Branches:
    """Input embeddings, each with its position id and the turn [B, L] as which it attends."""

    memory: Memory
    turns: Tensor
    positions: Tensor

    @classmethod
    def own_turn(cls, states: Tensor, turns: Tensor, positions: Tensor) -> "Branches":
        return cls(Memory.for_own_turn(states, turns), turns, positions)

    @classmethod
    def joined(cls, parts: list["Branches"]) -> "Branches":
        """Join the parts in each row, and move the padding between them to the row's end."""
        turns = torch.cat([part.turns for part in parts], 1)
        order = (turns == 0).byte().argsort(dim=1, stable=True)
        # On a GPU, padding costs less than waiting to learn how much there is.
        order = order[:, : turns.count_nonzero(1).max()] if turns.is_cpu else order
        whole = Memory.joined([part.memory for part in parts])
        states = whole.states.take_along_dim(order[..., None], 1)
        memory = Memory(states, whole.first.gather(1, order), whole.last.gather(1, order))
        positions = torch.cat([part.positions for part in parts], 1)
        return cls(memory, turns.gather(1, order), positions.gather(1, order))

    def visible(self) -> Tensor:
        return self.memory.mask(self.turns).tril()

    def states(self, model: LanguageModel) -> Tensor:
        """Run the model on joined branches. On a CPU, long rows run singly, without padding."""
        x, positions, visible = self.memory.states, self.positions, self.visible()
        if not x.is_cpu or x.size(1) < _LONG_ROW:
            return model(x, positions, visible)
        rows = zip(x, positions, visible, self.turns.count_nonzero(1).tolist(), strict=True)
        # Within one autocast, the weights are converted once for all rows.
        with large_matrix_precision(x.device):
            states = [model(e[None, :n], p[None, :n], v[None, :, :n, :n])[0] for e, p, v, n in rows]
        return pad_sequence(states, batch_first=True)


class BranchingSearch:
    """All of a dialogue's hypotheses grow in one sequence, and each sees its own ancestors alone.

    The history's keys and values are then held once, and no cache is ever reordered.
    """

    def __init__(
        self, model: LanguageModel, prefix: Branches, turns: Tensor, positions: Tensor
    ) -> None:
        """`turns` and `positions` [B, hypotheses] are those of the answers' first tokens."""
        from transformers import DynamicCache

        self.model, self.cache, self.weights = model, DynamicCache(), model.output_weights()
        self.end: int = model.config.eos_token_id
        model(prefix.memory.states, prefix.positions, prefix.visible(), self.cache)
        self.visible, self.positions = prefix.memory.mask(turns)[:, 0], positions

    def step(self, words: Tensor) -> Tensor:
        own = torch.eye(words.size(1), dtype=torch.bool, device=words.device)
        self.visible = torch.cat([self.visible, own.expand(len(words), -1, -1)], dim=-1)
        x = self.model.embed(words)
        states = self.model(x, self.positions, self.visible[:, None], self.cache)
        self.positions = self.positions + 1
        return self.model.log_probabilities(states, self.weights)

    def reorder(self, parents: Tensor) -> None:
        self.visible = self.visible.take_along_dim(parents[..., None], 1)

    def select_rows(self, rows: Tensor) -> None:
        self.visible, self.positions = self.visible[rows], self.positions[rows]
        self.cache.batch_select_indices(rows)
