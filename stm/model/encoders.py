"""Section 2.1: from an utterance's tokens to the states of every layer."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence

from dialogcore.runtime.devices import send
from stm.model.inputs import Sequences, gather_rows, length_mask, repad, unpad

TOKEN_SCALE = 0.5
"""The scale of a rare word's embedding, at which its match with itself stands out in an image."""


class WordEmbedding(nn.Module):
    """A word outside the vocabulary gets fixed signs from its spelling, so it matches itself."""

    def __init__(self, words: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(words, width)

    def forward(self, text: Sequences) -> Tensor:
        ids, signs = text.layers
        known = ids < self.table.num_embeddings
        return torch.where(known[:, None], self.table(ids * known), signs * TOKEN_SCALE)


def run_recurrent(cell: nn.RNNBase, states: Tensor, lengths: Tensor) -> Tensor:
    """Run an RNN from [tokens, in] to [tokens, out], with no step spent on padding."""
    numbers, _ = Sequences(lengths, []).padded(torch.arange(len(lengths)))
    order = pack_padded_sequence(numbers, lengths, batch_first=True, enforce_sorted=False)
    packed = gather_rows(states, order.data).to(cell.all_weights[0][0].dtype)
    # Under autocast, cuDNN would run it in float16, which needs loss scaling.
    with torch.autocast("cuda" if states.is_cuda else "cpu", enabled=False):
        outputs, _ = cell(PackedSequence(packed, order.batch_sizes))
    return gather_rows(outputs.data, order.data.argsort())


def last_states(cell: nn.RNNBase, states: Tensor, lengths: Tensor) -> Tensor:
    return gather_rows(run_recurrent(cell, states, lengths), lengths.cumsum(0) - 1)


class RecurrentStack(nn.Module):
    def __init__(
        self, kind: type[nn.GRU | nn.LSTM], width: int, hidden: int, layers: int, dropout: float
    ) -> None:
        super().__init__()
        inputs = [width] + [2 * hidden] * (layers - 1)
        self.cells = nn.ModuleList(kind(size, hidden, bidirectional=True) for size in inputs)
        self.dropout = nn.Dropout(dropout)

    def forward(self, embedded: Tensor, lengths: Tensor) -> Sequences:
        layers = [embedded]
        for cell in self.cells:
            layers.append(run_recurrent(cell, self.dropout(layers[-1]), lengths))  # type: ignore[arg-type]
        return Sequences(lengths, layers)


class AttentiveModule(nn.Module):
    """DAM's block: attention with one head and no projections, then a feed-forward layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
        for norm in (self.first_norm, self.second_norm):
            nn.init.constant_(norm.weight, TOKEN_SCALE)

    def forward(self, queries: Tensor, attended: Tensor) -> Tensor:
        states = self.first_norm(queries + attended)
        return self.second_norm(states + self.feed(states))


def attend(queries: Tensor, keys: Tensor, real: Tensor) -> Tensor:
    """Attend from [..., queries, width] to the `real` [..., keys] of [..., keys, width]."""
    scores = queries @ keys.mT / math.sqrt(keys.shape[-1])
    return scores.masked_fill(send(~real[..., None, :], keys.device), -1e4).softmax(-1) @ keys


class AttentionStack(nn.Module):
    """The paper's Transformer encoder, which is DAM's self-attention."""

    def __init__(self, width: int, hidden: int, layers: int, dropout: float, longest: int) -> None:
        super().__init__()
        self.narrow = nn.Linear(width, 2 * hidden)
        self.positions = nn.Parameter(0.1 * torch.randn(longest, 2 * hidden))
        self.blocks = nn.ModuleList(AttentiveModule(2 * hidden) for _ in range(layers))
        self.dropout = nn.Dropout(dropout)

    def forward(self, embedded: Tensor, lengths: Tensor) -> Sequences:
        real = length_mask(lengths)
        states = self.narrow(self.dropout(embedded)) + gather_rows(
            self.positions, real.nonzero()[:, 1]
        )
        layers = [embedded]
        for block in self.blocks:
            padded = repad(states, real)
            states = block(states, unpad(attend(padded, padded, real), real))
            layers.append(states)
        return Sequences(lengths, layers)


class FrozenLayers(nn.Module):
    """Pretrained states, centred and of one length, so that an image holds cosines."""

    mean: Tensor

    def __init__(self, layers: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(layers, width))

    def forward(self, text: Sequences) -> Tensor:
        (features,) = text.layers
        unit = F.normalize(features.to(self.mean.dtype) - self.mean, dim=-1)
        return unit * (TOKEN_SCALE * math.sqrt(self.mean.shape[1]))


class Adapters(nn.Module):
    """For each frozen layer, a learned weight for each token and a low-rank shift."""

    def __init__(self, width: int, hidden: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(layers, width, hidden) / math.sqrt(width))
        self.up = nn.Parameter(torch.zeros(layers, hidden, width))
        self.gate = nn.Parameter(torch.zeros(layers, hidden, 1))
        self.dropout = nn.Dropout(dropout)

    def forward(self, embedded: Tensor, lengths: Tensor) -> Sequences:
        layers = []
        for states, down, up, gate in zip(
            embedded.unbind(1), self.down, self.up, self.gate, strict=True
        ):
            inner = self.dropout(F.gelu(states @ down))
            layers.append(states * (2 * torch.sigmoid(inner @ gate)) + inner @ up)
        return Sequences(lengths, layers)
