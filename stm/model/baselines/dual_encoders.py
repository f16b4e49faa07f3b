"""The two comparison models that encode context and candidate as separate vectors."""

import torch
from torch import Tensor, nn

from dialogcore.runtime.devices import send
from stm.config import ModelConfig
from stm.model.encoders import WordEmbedding, last_states
from stm.model.inputs import Pairs, Sequences, gather_rows, ragged_range
from stm.model.ranker import Ranker, Sizes


class _LstmEncoder(Ranker):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        self.embedding = WordEmbedding(sizes.words, sizes.width)
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = nn.LSTM(sizes.width, 2 * config.hidden)
        # With an even forget gate, a last state would hold only the last few words.
        with torch.no_grad():
            self.lstm.bias_hh_l0.chunk(4)[1].fill_(2)  # type: ignore[operator]

    def encode(self, embedded: Tensor, lengths: Tensor) -> Tensor:
        return last_states(self.lstm, self.dropout(embedded), lengths)

    def encode_candidates(self, text: Sequences) -> Sequences:
        vectors = self.encode(self.embedding(text), text.lengths)
        return Sequences(torch.ones_like(text.lengths), [vectors])


class DualLSTM(_LstmEncoder):
    """The challenge's baseline, after Lowe et al. 2015: the context is one sequence."""

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        self.turn_start = nn.Parameter(torch.zeros(sizes.width))
        self.bilinear = nn.Parameter(torch.eye(2 * config.hidden))

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        first = send(ragged_range(pairs.messages.lengths)[1] == 0, self.turn_start.device)
        embedded = self.embedding(pairs.messages) + first[:, None] * self.turn_start
        tokens, lengths = pairs.messages.joined(pairs.contexts.flip(1))
        contexts = self.encode(gather_rows(embedded, tokens), lengths) @ self.bilinear
        return (
            gather_rows(contexts, pairs.owners) * gather_rows(candidates.layers[0], pairs.offered)
        ).sum(1)


class DME(_LstmEncoder):
    """The dual multi-turn encoder: a dot product for each turn, and a weight for each slot."""

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        self.slot_weights = nn.Parameter(1 / torch.arange(2.0, config.max_turns + 2))

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        messages = self.encode(self.embedding(pairs.messages), pairs.messages.lengths)
        filled = send(pairs.contexts >= 0, messages.device)
        weights = self.slot_weights[: filled.shape[1]] * filled
        contexts = (gather_rows(messages, pairs.contexts.clamp(min=0)) * weights[..., None]).sum(1)
        return (
            gather_rows(contexts, pairs.owners) * gather_rows(candidates.layers[0], pairs.offered)
        ).sum(1)
