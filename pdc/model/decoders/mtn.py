"""The MTN-style decoder (Le et al., 2019): each layer attends to every source in turn."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dialogcore.text.vocabulary import END, UNKNOWN, Vocabulary
from pdc.config import ModelConfig
from pdc.model.attention import Attention, FeedForward, Mask, Memory, module_list
from pdc.model.context import Context
from pdc.model.decoders.copying import Copies, CopyMechanism, first_places
from pdc.model.decoders.protocol import Decoder, SearchState
from pdc.model.inputs import Batch
from pdc.model.packing import Packing


@dataclass
class _Sources:
    """What the decoder reads, projected once for all of an answer's words."""

    keys_values: list[list[Tensor]]
    """By layer, then by source."""
    masks: list[Any]
    copy_keys: Tensor | None
    copy_mask: Tensor
    copy_words: Tensor

    def of_rows(self, rows: Tensor) -> "_Sources":
        return _Sources(
            [[source[rows] for source in layer] for layer in self.keys_values],
            [mask[rows] for mask in self.masks],
            None if self.copy_keys is None else self.copy_keys[rows],
            self.copy_mask[rows],
            self.copy_words[rows],
        )


class _Layer(nn.Module):
    def __init__(self, config: ModelConfig, sources: int) -> None:
        super().__init__()
        self.to_answer = Attention(config)
        self.to_sources = module_list(Attention(config) for _ in range(sources))
        self.feed_forward = FeedForward(config)

    def forward(self, x: Tensor, keys_values: list[Tensor], masks: list[Mask]) -> Tensor:
        """Everything after self-attention, which differs with and without a cache."""
        for attention, source, mask in zip(self.to_sources, keys_values, masks, strict=True):
            x = attention.read(x, source, mask)
        return self.feed_forward(x)


class MtnDecoder(Decoder):
    weight_settings = ("copy_words",)

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, extra_sources: int, saved: Path | None
    ) -> None:
        super().__init__(config, vocabulary, extra_sources, saved)
        # History, caption and question come first.
        sources = 3 + extra_sources
        self.layers = module_list(_Layer(config, sources) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(config.width)
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary)))
        self.copier = CopyMechanism(config.width) if config.copy_words else None
        self.copies_history = config.copy_history

    def forward(self, batch: Batch, context: Context, propagated: list[Memory]) -> Tensor:
        states, sources = self._read_answers(batch, context, propagated)
        return batch.answers.unpadded(self.log_probabilities(states, sources, context))

    def losses(
        self, batch: Batch, context: Context, propagated: list[Memory], smoothing: float
    ) -> Tensor:
        """Give the decoder's losses, running the output layer on real tokens only."""
        states, sources = self._read_answers(batch, context, propagated)
        real = batch.answers.unpadded
        logits, labels = self._logits(real(states), context), real(batch.next_words)
        if not (copies := self._copies(states, sources)):
            return cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
        rows, words = batch.answers.real // states.size(1), sources.copy_words
        slots = first_places(words, logits.size(-1)).index_select(0, rows)
        copies = Copies(real(copies.gate), words.index_select(0, rows), real(copies.weights))
        return copies.losses(logits, labels, slots, smoothing)

    def _read_answers(
        self, batch: Batch, context: Context, propagated: list[Memory]
    ) -> tuple[Tensor, _Sources]:
        answers, tokens = batch.answers, batch.packing(batch.answers.turns)
        sources = self.prepare(batch, context, propagated, tokens)
        x = context.embed(tokens.pack(answers.words), tokens.pack(answers.positions))
        mask = tokens.own_turn_mask(causal=True)
        for layer, keys_values in zip(self.layers, sources.keys_values, strict=True):
            x = layer(layer.to_answer.to_itself(x, mask), keys_values, sources.masks)
        return tokens.unpack(self.norm(x)), sources

    def start_search(
        self, batch: Batch, context: Context, propagated: list[Memory], hypotheses: int, words: int
    ) -> SearchState:
        sources = self.prepare(batch, context, propagated, Packing(batch.targets, enabled=False))
        return _CachedSearch(self, context, sources, len(batch.targets) * hypotheses, words)

    @torch.no_grad()
    def words_added(self, count: int) -> None:
        """Share the probability of <unknown> with the new words, so that no other's changes."""
        size = len(self.word_bias)
        self.word_bias[[UNKNOWN, *range(size - count, size)]] -= math.log(count + 1)

    def prepare(
        self, batch: Batch, context: Context, propagated: list[Memory], tokens: Packing
    ) -> _Sources:
        """Project the sources for `tokens`, which are the answers' words or the target turns."""
        memories = [context.history, context.caption, context.question, *context.video, *propagated]
        states = list(map(tokens.states, memories))
        texts = [(context.caption, batch.caption.words), (context.question, batch.questions.words)]
        texts += [(context.history, context.history_words)] if self.copies_history else []
        copyable = Memory.joined([memory for memory, _ in texts])
        return _Sources(
            keys_values=[
                [a.project(source) for a, source in zip(layer.to_sources, states, strict=True)]
                for layer in self.layers
            ],
            masks=list(map(tokens.mask, memories)),
            copy_keys=self.copier.key(copyable.states) if self.copier else None,
            copy_mask=copyable.mask(tokens.unpack(tokens.turns))[:, 0],
            copy_words=torch.cat([words for _, words in texts], dim=1),
        )

    def log_probabilities(self, states: Tensor, sources: _Sources, context: Context) -> Tensor:
        """Give [B, L, vocabulary] from the last layer's normalised output."""
        logits, copies = self._logits(states, context), self._copies(states, sources)
        return copies.log_probabilities(logits) if copies else logits.log_softmax(-1)

    def _logits(self, states: Tensor, context: Context) -> Tensor:
        """Output and embeddings are tied."""
        return nn.functional.linear(states, context.embed.table.weight, self.word_bias).float()

    def _copies(self, states: Tensor, sources: _Sources) -> Copies | None:
        if not self.copier:
            return None
        return self.copier(states, sources.copy_keys, sources.copy_mask, sources.copy_words)


class _CachedSearch:
    """A dialogue's hypotheses share its sources, and each has its own keys and values."""

    end = END

    def __init__(
        self, decoder: MtnDecoder, context: Context, sources: _Sources, hypotheses: int, words: int
    ) -> None:
        self.decoder, self.context, self.sources, self.position = decoder, context, sources, 0
        keys_values = sources.keys_values[0][0]
        self.cache = keys_values.new_empty(
            words, len(decoder.layers), hypotheses, *keys_values.shape[2:]
        )

    def step(self, words: Tensor) -> Tensor:
        x = self.context.embed(words, torch.full_like(words, self.position))
        shape, cache = x.shape, self.cache[: self.position + 1]
        for index, layer in enumerate(self.decoder.layers):
            attention, x = layer.to_answer, x.reshape(-1, 1, shape[-1])
            cache[-1, index] = attention.project(attention.norm(x))[:, 0]
            x = attention.read(x, cache[:, index].transpose(0, 1), mask=None)
            x = layer(x.view(shape), self.sources.keys_values[index], self.sources.masks)
        self.position += 1
        log_p = self.decoder.log_probabilities(self.decoder.norm(x), self.sources, self.context)
        # Special tokens are never generated.
        log_p[..., :END] = -torch.inf
        return log_p

    def reorder(self, parents: Tensor) -> None:
        firsts = torch.arange(len(parents), device=parents.device)[:, None] * parents.size(1)
        cache = self.cache[: self.position]
        cache[:] = cache.index_select(2, (firsts + parents).flatten())

    def select_rows(self, rows: Tensor) -> None:
        by_dialogue = self.cache.unflatten(2, (len(self.sources.copy_words), -1))
        self.cache = by_dialogue.index_select(2, rows).flatten(2, 3)
        self.sources = self.sources.of_rows(rows)
