"""DME-SMN, after Wu et al. 2017: 2D convolution for each turn, then a GRU over the turns."""

import math

import torch
from torch import Tensor, nn

from stm.config import ModelConfig
from stm.model.cubes import POOL, attention_cubes, convolve_and_pool
from stm.model.encoders import WordEmbedding, last_states, run_recurrent
from stm.model.inputs import Pairs, Sequences, unpad
from stm.model.ranker import Ranker, Sizes

_FILTERS, _MATCHING_WIDTH = 8, 50


class SMN(Ranker):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        self.embedding = WordEmbedding(sizes.words, sizes.width)
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(sizes.width, 2 * config.hidden)
        self.bilinear = nn.Parameter(torch.eye(2 * config.hidden))
        # One turn deep, so it is a 2D filter on each turn's images.
        self.convolution = nn.Conv3d(2, _FILTERS, (3, 1, 3), padding=(1, 0, 1))
        side = math.ceil(config.max_words / POOL)
        self.to_matching = nn.Parameter(0.02 * torch.randn(side, side, _FILTERS, _MATCHING_WIDTH))
        self.over_turns = nn.GRU(_MATCHING_WIDTH, _MATCHING_WIDTH)
        self.to_score = nn.Linear(_MATCHING_WIDTH, 1)

    def encode_candidates(self, text: Sequences) -> Sequences:
        embedded = self.embedding(text)
        states = run_recurrent(self.gru, self.dropout(embedded), text.lengths)
        return Sequences(text.lengths, [embedded, states])

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        messages = self.encode_candidates(pairs.messages)
        messages.layers[1] = messages.layers[1] @ self.bilinear
        cubes = attention_cubes(messages, candidates, pairs)
        cubes = convolve_and_pool(cubes, [self.convolution], turn_pool=1)
        cells = cubes.dense(int(cubes.words.max()), cubes.turns.shape[1], int(cubes.turns.max()))
        weights = self.to_matching[: cells.shape[1], : cells.shape[3]]
        matching = torch.einsum("pwthc,whcm->ptm", cells, weights).tanh()
        turns = cubes.turns > 0
        oldest_first = unpad(matching.flip(1), turns.flip(1))
        return self.to_score(last_states(self.over_turns, oldest_first, turns.sum(1)))[:, 0]
