"""DAM, after Zhou et al. 2018: images from stacked self-attention and from cross-attention."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from stm.config import ModelConfig, TrainingConfig
from stm.model.cubes import MatchingBlock, attention_cubes
from stm.model.encoders import AttentionStack, AttentiveModule, WordEmbedding, attend
from stm.model.inputs import Pairs, Sequences, gather_rows, ragged_range, repad, unpad
from stm.model.ranker import Phase, Ranker, Sizes

_STAGES = [([32], 3), ([16], 3)]
_FINE_TUNING_RATE = 0.2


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
        """Give cross-attention images [candidate words of all pairs, turns, context words]."""
        turn_tokens, in_turn = (part[pairs.owners] for part in messages.padded(pairs.contexts))
        tokens, in_candidate = (part[:, None] for part in candidates.padded(pairs.offered))
        # [pairs, turns, words, width]
        turns = gather_rows(messages.layers[layer], turn_tokens)
        candidate = gather_rows(candidates.layers[layer], tokens).expand(-1, turns.shape[1], -1, -1)
        attended_turns = _apply_unpadded(
            self.to_candidate[layer], turns, attend(turns, candidate, in_candidate), in_turn
        )
        attended_candidate = _apply_unpadded(
            self.to_turn[layer],
            candidate,
            attend(candidate, turns, in_turn),
            in_candidate & in_turn[..., :1],
        )
        images = attended_candidate @ attended_turns.mT / math.sqrt(turns.shape[-1])
        return unpad(images.transpose(1, 2), in_candidate[:, 0])


class FineTunedDAM(DAM):
    """DAM, and then one epoch at a lower rate with a negative from each example's own context."""

    def training_phases(self, config: TrainingConfig) -> list[Phase]:
        fine_tuning = replace(
            config,
            epochs=1,
            learning_rate=config.learning_rate * _FINE_TUNING_RATE,
            negatives=config.negatives or 1,
            seed=(config.seed + 1) % 2**31,
        )
        return [*super().training_phases(config), Phase("fine-tuning", fine_tuning, True)]


def _apply_unpadded(block: nn.Module, queries: Tensor, attended: Tensor, real: Tensor) -> Tensor:
    return repad(block(unpad(queries, real), unpad(attended, real)), real)
