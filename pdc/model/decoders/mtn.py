"""The MTN-style decoder (Le et al., 2019): each layer attends to every source in turn."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dialogcore.text.vocabulary import END, UNKNOWN, Vocabulary
from pdc.config import ModelConfig
from pdc.model.attention import Attention, FeedForward, Memory, module_list, own_turn_mask
from pdc.model.context import Context
from pdc.model.decoders.copying import Copies, CopyMechanism, first_places
from pdc.model.decoders.protocol import Decoder, SearchState
from pdc.model.inputs import Batch


@dataclass
class _Sources:
    """What the decoder reads, projected once for all of an answer's words."""

    keys_values: list[list[Tensor]]
    """By layer, then by source."""
    masks: list[Tensor]
    copy_keys: Tensor | None
    copy_mask: Tensor
    copy_words: Tensor

    def of_rows(self, rows: Tensor) -> "_Sources":
        return _Sources(
            [[source[:, rows] for source in layer] for layer in self.keys_values],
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

    def forward(self, x: Tensor, keys_values: list[Tensor], masks: list[Tensor]) -> Tensor:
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

    def forward(self, batch: Batch, context: Context, propagated: list[Memory]) -> Tensor:
        x, sources = self._read_answers(batch, context, propagated)
        return batch.answers.unpadded(self.log_probabilities(x, sources, context))

    def losses(
        self, batch: Batch, context: Context, propagated: list[Memory], smoothing: float
    ) -> Tensor:
        """The output layer runs on real tokens only."""
        x, sources = self._read_answers(batch, context, propagated)
        states, real = self.norm(x), batch.answers.unpadded
        logits, labels = self._logits(real(states), context), real(batch.next_words)
        if not (copies := self._copies(states, sources)):
            return cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
        slots = real(first_places(sources.copy_words)[:, None].expand_as(copies.words))
        return Copies(*map(real, vars(copies).values())).losses(logits, labels, slots, smoothing)

    def _read_answers(
        self, batch: Batch, context: Context, propagated: list[Memory]
    ) -> tuple[Tensor, _Sources]:
        answers = batch.answers
        sources = self.prepare(batch, context, propagated, answers.turns)
        x = context.embed(answers.words, answers.positions)
        mask = own_turn_mask(answers.turns, causal=True)
        for layer, keys_values in zip(self.layers, sources.keys_values, strict=True):
            x = layer(layer.to_answer.to_itself(x, mask), keys_values, sources.masks)
        return x, sources

    def start_search(
        self, batch: Batch, context: Context, propagated: list[Memory], hypotheses: int, words: int
    ) -> SearchState:
        sources = self.prepare(batch, context, propagated, batch.targets)
        return _CachedSearch(self, context, sources, len(batch.targets) * hypotheses, words)

    @torch.no_grad()
    def words_added(self, count: int) -> None:
        """The new words share the probability of <unknown>, so that no other word's changes."""
        size = len(self.word_bias)
        self.word_bias[[UNKNOWN, *range(size - count, size)]] -= math.log(count + 1)

    def prepare(
        self, batch: Batch, context: Context, propagated: list[Memory], turns: Tensor
    ) -> _Sources:
        """Project the sources. `turns` [B, L] or [B, 1] is the target turn of each word."""
        memories = [context.history, context.caption, context.question, *context.video, *propagated]
        copyable = Memory.joined([context.caption, context.question])
        return _Sources(
            keys_values=[
                [a.project(m.states) for a, m in zip(layer.to_sources, memories, strict=True)]
                for layer in self.layers
            ],
            masks=[memory.mask(turns) for memory in memories],
            copy_keys=self.copier.key(copyable.states) if self.copier else None,
            copy_mask=copyable.mask(turns)[:, 0],
            copy_words=torch.cat([batch.caption.words, batch.questions.words], dim=1),
        )

    def log_probabilities(self, x: Tensor, sources: _Sources, context: Context) -> Tensor:
        """Give [B, L, vocabulary] from the last layer's output."""
        states = self.norm(x)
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
        _, _, heads, _, size = keys_values.shape
        self.cache = keys_values.new_empty(words, len(decoder.layers), 2, hypotheses, heads, size)

    def step(self, words: Tensor) -> Tensor:
        x = self.context.embed(words, torch.full_like(words, self.position))
        shape, cache = x.shape, self.cache[: self.position + 1]
        for index, layer in enumerate(self.decoder.layers):
            attention, x = layer.to_answer, x.reshape(-1, 1, shape[-1])
            cache[-1, index] = attention.project(attention.norm(x))[..., 0, :]
            x = attention.read(x, cache[:, index].movedim(0, -2), mask=None)
            x = layer(x.view(shape), self.sources.keys_values[index], self.sources.masks)
        self.position += 1
        log_p = self.decoder.log_probabilities(x, self.sources, self.context)
        # Special tokens are never generated.
        log_p[..., :END] = -torch.inf
        return log_p

    def reorder(self, parents: Tensor) -> None:
        firsts = torch.arange(len(parents), device=parents.device)[:, None] * parents.size(1)
        cache = self.cache[: self.position]
        cache[:] = cache.index_select(3, (firsts + parents).flatten())

    def select_rows(self, rows: Tensor) -> None:
        by_dialogue = self.cache.unflatten(3, (len(self.sources.copy_words), -1))
        self.cache = by_dialogue.index_select(3, rows).flatten(3, 4)
        self.sources = self.sources.of_rows(rows)
