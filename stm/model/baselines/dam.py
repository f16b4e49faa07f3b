"""DAM, after Zhou et al. 2018: images from stacked self-attention and from cross-attention."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from dialogcore.runtime.devices import send
from stm.config import ModelConfig, TrainingConfig
from stm.model.cubes import MatchingBlock, attention_cubes
from stm.model.encoders import AttentionStack, AttentiveModule, WordEmbedding, attend
from stm.model.inputs import Pairs, Sequences, gather_rows, unpad
from stm.model.ranker import Phase, Ranker, Sizes

_STAGES = [([32], 3), ([16], 3)]
_FINE_TUNING_RATE = 0.2
_IMAGES_PER_PASS, _LIKE_LENGTH = 64, 4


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
        pair, slot = own.turns.nonzero().T
        turns, offered = pairs.contexts[pairs.owners[pair], slot], pairs.offered[pair]
        # Every turn meets every candidate. Padded together, most of that work would be padding.
        sizes = own.turns[pair, slot] // _LIKE_LENGTH * self.config.max_words + own.words[pair]
        per_pass = _IMAGES_PER_PASS if own.cells.is_cpu else 64 * _IMAGES_PER_PASS
        crossed, places = [], []
        for chosen in sizes.argsort(stable=True).split(per_pass):
            images, real = self._cross(messages, turns[chosen], candidates, offered[chosen])
            crossed.append(unpad(images, real))
            places.append(own.places(pair[chosen], slot[chosen], *real.shape[1:])[real])
        cells = own.cells.new_zeros(own.cells.shape).flatten(0, 1)
        cells[send(torch.cat(places), cells.device)] = torch.cat(crossed).to(cells.dtype)
        return self.block(replace(own, cells=torch.cat([own.cells, cells.view_as(own.cells)], -1)))

    def _cross(
        self, messages: Sequences, turns: Tensor, candidates: Sequences, offered: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Give cross-attention images [images, candidate words, turn words, layers], and a mask."""
        turn_tokens, in_turn = messages.padded(turns)
        tokens, in_candidate = candidates.padded(offered)
        images = []
        for to_candidate, to_turn, message_states, candidate_states in zip(
            self.to_candidate, self.to_turn, messages.layers, candidates.layers, strict=True
        ):
            turn = gather_rows(message_states, turn_tokens)
            candidate = gather_rows(candidate_states, tokens)
            attended_turn = to_candidate(turn, attend(turn, candidate, in_candidate))
            attended_candidate = to_turn(candidate, attend(candidate, turn, in_turn))
            images.append(attended_candidate @ attended_turn.mT / math.sqrt(turn.shape[-1]))
        return torch.stack(images, -1), in_candidate[:, :, None] & in_turn[:, None]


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
