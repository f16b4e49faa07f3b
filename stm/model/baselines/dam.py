"""DAM, after Zhou et al. 2018: images from stacked self-attention and from cross-attention."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from stm.config import ModelConfig
from stm.model.cubes import MatchingBlock, attention_cubes
from stm.model.encoders import AttentionStack, AttentiveModule, WordEmbedding, attend
from stm.model.inputs import Pairs, Sequences, gather_real, pick, ragged_range, spread_real
from stm.model.ranker import Ranker, Sizes

_STAGES = [([32], 3), ([16], 3)]


class DAM(Ranker):
    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        self.embedding = WordEmbedding(sizes.words, sizes.width)
        self.encoder = AttentionStack(
            sizes.width, config.hidden, config.layers, config.dropout, config.max_words
        )
        widths = [sizes.width] + [2 * config.hidden] * config.layers
        self.to_candidate = nn.ModuleList(map(AttentiveModule, widths))
        self.to_turn = nn.ModuleList(map(AttentiveModule, widths))
        self.block = MatchingBlock(2 * len(widths), _STAGES, config.max_turns, config.max_words)

    def encode_candidates(self, text: Sequences) -> Sequences:
        return self.encoder(self.embedding(text), text.lengths)

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        messages = self.encode_candidates(pairs.messages)
        own = attention_cubes(messages, candidates, pairs)
        crossed = [self._cross(n, messages, candidates, pairs) for n in range(len(self.to_turn))]
        # The crossed images give every turn the room of the longest.
        _, turns, longest = crossed[0].shape
        turn, place = (
            part[None, :, None] for part in ragged_range(own.turns.new_full([turns], longest))
        )
        cells = own.read(own.words, turn.expand(len(own.words), -1, -1), place)
        cells = torch.cat([cells, torch.stack(crossed, -1).flatten(1, 2)], -1)
        room = torch.full_like(own.turns, longest)
        return self.block(replace(own, cells=cells, column_room=room))

    def _cross(
        self, layer: int, messages: Sequences, candidates: Sequences, pairs: Pairs
    ) -> Tensor:
        """[candidate words of all pairs, turns, context words], after each side saw the other."""
        turn_tokens, in_turn = (part[pairs.owners] for part in messages.padded(pairs.contexts))
        tokens, in_candidate = (part[:, None] for part in candidates.padded(pairs.offered))
        # [pairs, turns, words, width]
        turns = pick(messages.layers[layer], turn_tokens)
        candidate = pick(candidates.layers[layer], tokens).expand(-1, turns.shape[1], -1, -1)
        seen_turns = _on_real(
            self.to_candidate[layer], turns, attend(turns, candidate, in_candidate), in_turn
        )
        seen_candidate = _on_real(
            self.to_turn[layer],
            candidate,
            attend(candidate, turns, in_turn),
            in_candidate & in_turn[..., :1],
        )
        images = seen_candidate @ seen_turns.mT / math.sqrt(turns.shape[-1])
        return gather_real(images.transpose(1, 2), in_candidate[:, 0])


def _on_real(block: nn.Module, queries: Tensor, attended: Tensor, real: Tensor) -> Tensor:
    return spread_real(block(gather_real(queries, real), gather_real(attended, real)), real)
