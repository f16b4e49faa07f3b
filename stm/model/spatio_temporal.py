"""The spatio-temporal matching network of Lu et al., ACL 2019."""

import copy

from torch import Tensor, nn

from stm.config import ModelConfig
from stm.model.cubes import Cubes, MatchingBlock, attention_cubes
from stm.model.encoders import Adapters, AttentionStack, FrozenLayers, RecurrentStack, WordEmbedding
from stm.model.inputs import Pairs, Sequences
from stm.model.ranker import Ranker, Sizes

# The first pool keeps the turns apart.
_STAGES = [([12], 1), ([24], 3), ([48, 48], 3)]


class STM(Ranker):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        channels = config.layers + 1
        self.embedding = (
            FrozenLayers(channels, sizes.width)
            if config.encoder == "pretrained"
            else WordEmbedding(sizes.words, sizes.width)
        )
        encoder = _encoder(config, sizes.width)
        # Two that start equal give images that mean something from the first step.
        self.encoders = nn.ModuleList(
            [encoder] if config.shared_encoder else [encoder, copy.deepcopy(encoder)]
        )
        self.block = MatchingBlock(channels, _STAGES, config.max_turns, config.max_words)

    def encode_candidates(self, text: Sequences) -> Sequences:
        return self.encoders[-1](self.embedding(text), text.lengths)

    def cubes(self, pairs: Pairs, candidates: Sequences) -> Cubes:
        messages = self.encoders[0](self.embedding(pairs.messages), pairs.messages.lengths)
        return attention_cubes(messages, candidates, pairs)

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        return self.block(self.cubes(pairs, candidates))


def _encoder(config: ModelConfig, width: int) -> nn.Module:
    match config.encoder:
        case "pretrained":
            return Adapters(width, config.hidden, config.layers + 1, config.dropout)
        case "transformer":
            return AttentionStack(
                width, config.hidden, config.layers, config.dropout, config.max_words
            )
        case _:
            kind = nn.GRU if config.encoder == "gru" else nn.LSTM
            return RecurrentStack(kind, width, config.hidden, config.layers, config.dropout)
