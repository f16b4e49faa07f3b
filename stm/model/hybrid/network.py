"""The hybrid network. Its score is the sum of a dot product, turn matches and STM's cube."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialogcore.networks.kept_casts import keep_casts
from dialogcore.runtime.devices import send
from dialogcore.runtime.hugging_face import split_layers
from stm.config import ModelConfig, TrainingConfig
from stm.data.batching import Texts
from stm.data.pretrained import PretrainedEncoder
from stm.data.speakers import FIRST_PROFILE_ROLE
from stm.model.cubes import Cubes, attention_cubes
from stm.model.encoders import FrozenLayers
from stm.model.hybrid.overlap import NgramOverlap
from stm.model.hybrid.turns import STYLE_WIDTH, Contexts, ContextVector, TurnAttention, TurnMatching
from stm.model.inputs import Pairs, Sequences, gather_rows, ragged_range, repad, unpad
from stm.model.ranker import Sizes
from stm.model.spatio_temporal import STM

_STYLE_BUCKETS = 2**14
_TOKENS_PER_PASS, _EXAMPLES_PER_SHEET = 600, 16
_TEXTS_FOR_THE_MEAN, _TEXTS_PER_COUNT = 500, 4_000
# The layers over pooled vectors are small, and learn too slowly at the convolutions' rate.
_FASTER = 8


class HybridSTM(STM):
    """An encoded text has the cube's layers [tokens, width], then its vector and its n-grams."""

    embedding: FrozenLayers
    encodes_messages_alike = True

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(replace(config, max_turns=config.cube_turns, linked_turns=0), sizes)
        self.config, width = config, sizes.width + STYLE_WIDTH
        self.style = nn.Parameter(0.1 * torch.randn(_STYLE_BUCKETS, STYLE_WIDTH))
        self.overlap = NgramOverlap()
        self.attention = TurnAttention(width, config.max_turns)
        self.context_vector = ContextVector(width, config.dropout)
        self.matching = TurnMatching(width, config.max_turns, config.dropout)
        nn.init.zeros_(self.block.to_score.weight)

    def attach(self, encoder: PretrainedEncoder) -> None:
        """Make the encoder a part of this network, so that it is trained with it."""
        self.transformer, self.chosen_layers = encoder.model, encoder.chosen.tolist()
        # Texts are short, and on a CPU fused attention is slow in bfloat16.
        self.transformer.set_attn_implementation("eager")
        keep_casts(self.transformer)
        # Most subwords are too rare to learn from, and their table is half of a small encoder.
        self.transformer.get_input_embeddings().requires_grad_(False)
        if pooler := getattr(self.transformer, "pooler", None):
            pooler.requires_grad_(False)

    def freeze(self, config: TrainingConfig) -> None:
        _, upper = split_layers(
            self.transformer, config.frozen_layers, "stm.training.frozen_layers"
        )
        # Training anything below them, such as a position bias, needs gradients through them all.
        if config.frozen_layers or not config.encoder_learning_rate:
            self.transformer.requires_grad_(False)
            upper.requires_grad_(config.encoder_learning_rate > 0)

    @contextmanager
    def own_weights(self) -> Iterator[None]:
        transformer = self.transformer
        del self.transformer
        try:
            yield
        finally:
            self.transformer = transformer

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # On a CPU, drawing the encoder's dropout masks takes a good part of a step.
        if hasattr(self, "transformer"):
            self.transformer.eval()
        return self

    def parameter_groups(self, config: TrainingConfig) -> list[dict[str, Any]]:
        rates = dict.fromkeys(("style", "attention", "matching"), _FASTER * config.learning_rate)
        rates["transformer"] = config.encoder_learning_rate
        groups: dict[float, list[Tensor]] = {}
        for name, weight in self.named_parameters():
            if weight.requires_grad:
                rate = rates.get(name.partition(".")[0], config.learning_rate)
                groups.setdefault(rate, []).append(weight)
        return [{"params": weights, "lr": rate} for rate, weights in groups.items()]

    @torch.no_grad()
    def fit_statistics(self, texts: Texts) -> None:
        numbers = np.arange(len(texts.lengths))
        parts = np.array_split(numbers, len(numbers) // _TEXTS_PER_COUNT + 1)
        self.overlap.count(texts.take(part).layers[1] for part in parts)
        sample = texts.take(numbers[:: len(numbers) // _TEXTS_FOR_THE_MEAN + 1])
        self.embedding.mean.copy_(self._hidden_states(sample).mean(0))

    def _hidden_states(self, text: Sequences) -> Tensor:
        """Give [tokens, layers, width]. Texts of like length pass together, with little padding."""
        lengths, order = text.lengths.sort(stable=True)
        per_pass = _TOKENS_PER_PASS if text.layers[0].is_cpu else 16 * _TOKENS_PER_PASS
        passes = (lengths.cumsum(0) // per_pass).unique_consecutive(return_counts=True)[1]
        states, places = [], []
        for chosen in order.split(passes.tolist()):
            tokens, real = text.padded(chosen)
            ids = gather_rows(text.layers[0], tokens)
            every = self.transformer(
                input_ids=ids,
                attention_mask=send(real.long(), ids.device),
                output_hidden_states=True,
            ).hidden_states
            states.append(unpad(torch.stack([every[n] for n in self.chosen_layers], 2), real))
            places.append(tokens[real])
        return gather_rows(torch.cat(states), torch.cat(places).argsort())

    def _vectors(self, text: Sequences, states: Tensor) -> Tensor:
        owners = send(ragged_range(text.lengths)[0], states.device)
        centred = states[:, -1] - self.embedding.mean[-1]
        meaning = centred.new_zeros(len(text.lengths), self.sizes.width).index_add(
            0, owners, centred
        )
        marks = text.layers[1][:, -1].long()
        rows = (marks % (_STYLE_BUCKETS - 1) + 1) * (marks > 0)
        style = F.embedding_bag(rows, self.style, mode="sum", padding_idx=0)
        return torch.cat([F.normalize(meaning), F.normalize(style)], 1)

    def text_vectors(self, text: Sequences) -> Tensor:
        """Give each text's vector [texts, width], which is all that retrieval keeps of it."""
        return self._vectors(text, self._hidden_states(text))

    def context_vectors(self, vectors: Tensor, turns: Tensor, roles: Tensor) -> Tensor:
        """Give [examples, width], for contexts whose `turns` are rows of `vectors`."""
        contexts = Contexts.of(vectors, turns, roles, self.config.max_turns)
        return self.context_vector(contexts, self.attention(contexts))

    def encode_candidates(self, text: Sequences) -> Sequences:
        states = self._hidden_states(text)
        adapted = self.encoders[0](self.embedding(Sequences(text.lengths, [states])), text.lengths)
        return Sequences(
            text.lengths, [*adapted.layers, self._vectors(text, states), text.layers[1]]
        )

    def _with_encoded_messages(self, pairs: Pairs, candidates: Sequences) -> Pairs:
        is_encoded = len(pairs.messages.layers) == len(candidates.layers)
        return (
            pairs if is_encoded else replace(pairs, messages=self.encode_candidates(pairs.messages))
        )

    def cubes(self, pairs: Pairs, candidates: Sequences) -> Cubes:
        pairs = self._with_encoded_messages(pairs, candidates)
        messages, contexts = _token_states(pairs.messages, pairs.contexts)
        offered, options = _token_states(candidates, pairs.options)
        return attention_cubes(messages, offered, Pairs(messages, contexts, options))

    def cube_scores(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        """Give [examples, most options]: what the cube of the latest turns adds to a score."""
        assert pairs.roles is not None
        turns = pairs.contexts.where(pairs.roles < FIRST_PROFILE_ROLE, -1)
        turns = turns[:, : self.config.cube_turns]
        # A sheet of cubes is as wide as its longest context.
        order = pairs.messages.lengths_of(turns).sum(1).argsort(stable=True)
        scores = []
        for rows in order.split(_EXAMPLES_PER_SHEET):
            part = Pairs(pairs.messages, turns[rows], pairs.options[rows])
            scores.append(repad(self.block(self.cubes(part, candidates)), part.options >= 0))
        return gather_rows(torch.cat(scores), order.argsort())

    def pooled_scores(self, pairs: Pairs, candidates: Sequences) -> tuple[Tensor, Tensor]:
        """Give the dot products, and those plus the turn matches, both [examples, most options]."""
        assert pairs.roles is not None
        used, turns = _renumbered(pairs.contexts)
        offered, options = _renumbered(pairs.options)
        options = options.clamp(min=0)
        messages, message_ngrams = (gather_rows(x, used) for x in pairs.messages.layers[-2:])
        vectors, ngrams = (gather_rows(x, offered) for x in candidates.layers[-2:])
        contexts = Contexts.of(messages, turns, pairs.roles, self.config.max_turns)
        weights = self.attention(contexts)
        every = self.context_vector(contexts, weights) @ vectors.T
        dots = gather_rows(
            every.flatten(), torch.arange(len(every))[:, None] * len(vectors) + options
        )
        overlaps = self.overlap(message_ngrams, ngrams)
        return dots, dots + self.matching(contexts, weights, vectors, options, overlaps, dots)

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        pairs = self._with_encoded_messages(pairs, candidates)
        _, scores = self.pooled_scores(pairs, candidates)
        return unpad(scores + self.cube_scores(pairs, candidates), pairs.options >= 0)


def _renumbered(chosen: Tensor) -> tuple[Tensor, Tensor]:
    """Give the distinct choices, and `chosen` as indices into them, with -1 kept."""
    used = chosen[chosen >= 0].unique()
    return used, torch.searchsorted(used, chosen.contiguous()).where(chosen >= 0, -1)


def _token_states(encoded: Sequences, chosen: Tensor) -> tuple[Sequences, Tensor]:
    """Give the cube's layers of only the chosen texts, and `chosen` as indices into those."""
    used, renumbered = _renumbered(chosen)
    tokens, lengths = encoded.joined(used[:, None])
    return Sequences(lengths, [gather_rows(x, tokens) for x in encoded.layers[:-2]]), renumbered
