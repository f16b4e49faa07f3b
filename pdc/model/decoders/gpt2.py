"""GPT-2 as the decoder, with M̃ and G̃ joined to its input embeddings (section 3.4).

A dialogue is one sequence: its text, then every target turn's graph tokens, then their answers.
Masks and positions make each turn a branch off the text that it may see.
"""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dialogcore.runtime.devices import bfloat16_autocast, has_bfloat16
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row
from pdc.model.attention import Memory, mean_by_turn, module_list
from pdc.model.context import Context
from pdc.model.decoders.prompts import PromptTokenizer
from pdc.model.decoders.protocol import Decoder, SearchState
from pdc.model.inputs import Batch

_FOLDER = "gpt2"
# Brings states of unit variance to about the size of GPT-2's word embeddings.
_TOKEN_SCALE = 0.1


class Gpt2Decoder(Decoder):
    weight_settings = ("pretrained",)

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, extra_sources: int, saved: Path | None
    ) -> None:
        super().__init__(config, vocabulary, extra_sources, saved)
        self.description = config.pretrained
        # Strictly, or a lost folder would be looked for on Hugging Face.
        source = (saved / _FOLDER).resolve(strict=True) if saved else config.pretrained
        self.prompts = PromptTokenizer(source)
        self.gpt2 = self.prompts.network(pretrained=not saved)
        self.to_tokens = module_list(
            nn.Linear(config.width, self.gpt2.config.n_embd) for _ in range(extra_sources)
        )

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        return self.prompts.rows(dialogue, targets, self.vocabulary)

    def text(self, tokens: Sequence[int]) -> str:
        return self.prompts.decode(tokens)

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return self.gpt2.parameters()

    def save_files(self, folder: Path) -> None:
        self.prompts.save(folder / _FOLDER)

    def forward(self, batch: Batch, context: Context, propagated: list[Memory]) -> Tensor:
        answers = batch.answers
        prefix, turns, positions = self.prefix(batch, context, propagated)
        whole = Memory.joined(
            [prefix, Memory.for_own_turn(self.gpt2.wte(answers.words), answers.turns)]
        )
        turns = torch.cat([turns, answers.turns], dim=1)
        order = _real_first(turns)
        packed, positions = _select(whole, order), torch.cat([positions, answers.positions], dim=1)
        mask = packed.mask(turns.gather(1, order)).tril()
        states = self.run(packed.states, positions.gather(1, order), mask)
        answer_places = (turns > 0).cumsum(1)[:, prefix.first.size(1) :] - 1
        states = answers.unpadded(states.take_along_dim(answer_places[..., None], 1))
        return _log_probabilities(states, self.output_weights())

    def start_search(
        self, batch: Batch, context: Context, propagated: list[Memory], hypotheses: int, words: int
    ) -> SearchState:
        return _BranchingSearch(self, batch, *self.prefix(batch, context, propagated), hypotheses)

    def prefix(
        self, batch: Batch, context: Context, propagated: list[Memory]
    ) -> tuple[Memory, Tensor, Tensor]:
        """Give the embeddings that precede the answers, with each token's turn and position."""
        prompt, answers, targets = batch.prompt, batch.answers, batch.targets
        assert prompt is not None
        video = [
            Memory.for_own_turn(mean_by_turn(stream.states, stream.first, targets), targets)
            for stream in context.video
        ]
        memories = [Memory.from_turn(self.gpt2.wte(prompt.words), prompt.turns, prompt.turns > 0)]
        turns, positions = [prompt.turns], [prompt.positions]
        for to_tokens, memory in zip(self.to_tokens, [*video, *propagated], strict=True):
            memories.append(
                Memory(to_tokens(memory.states) * _TOKEN_SCALE, memory.first, memory.last)
            )
            turns.append(memory.first)
            # Graph tokens take no room, so the answer follows its question as in pretraining.
            first_token = (memory.first[..., None] == answers.turns[:, None]).byte().argmax(-1)
            positions.append(answers.positions.gather(1, first_token))
        return Memory.joined(memories), torch.cat(turns, dim=1), torch.cat(positions, dim=1)

    def run(self, x: Tensor, positions: Tensor, mask: Tensor, cache: Any = None) -> Tensor:
        with bfloat16_autocast(x.device) if has_bfloat16(x.device) else nullcontext():
            return self.gpt2(
                inputs_embeds=x,
                position_ids=positions.clamp(max=self.gpt2.config.n_positions - 1),
                attention_mask=mask,
                cache=cache,
                use_cache=cache is not None,
            ).last_hidden_state

    def output_weights(self) -> Tensor:
        embeddings = self.gpt2.wte.weight
        # GPT-2's logits lie near -100, where bfloat16 is coarse. The softmax ignores this shift.
        centred = embeddings - embeddings.detach().mean(0)
        return centred.bfloat16() if has_bfloat16(centred.device) else centred


class _BranchingSearch:
    """All of a dialogue's hypotheses grow in one sequence, and each sees its own ancestors alone.

    The history's keys and values are then held once, and no cache is ever reordered.
    """

    def __init__(
        self,
        decoder: Gpt2Decoder,
        batch: Batch,
        prefix: Memory,
        turns: Tensor,
        positions: Tensor,
        hypotheses: int,
    ) -> None:
        from transformers import DynamicCache

        self.decoder, self.cache, self.weights = decoder, DynamicCache(), decoder.output_weights()
        self.end: int = decoder.gpt2.config.eos_token_id
        order = _real_first(turns)
        packed = _select(prefix, order)
        mask = packed.mask(turns.gather(1, order)).tril()
        decoder.run(packed.states, positions.gather(1, order), mask, self.cache)
        self.visible = packed.mask(batch.targets.expand(-1, hypotheses))[:, 0]
        self.positions = batch.answers.positions[:, :1].expand(-1, hypotheses)

    def step(self, words: Tensor) -> Tensor:
        own = torch.eye(words.size(1), dtype=torch.bool, device=words.device)
        self.visible = torch.cat([self.visible, own.expand(len(words), -1, -1)], dim=-1)
        x = self.decoder.gpt2.wte(words)
        states = self.decoder.run(x, self.positions, self.visible[:, None], self.cache)
        self.positions = self.positions + 1
        return _log_probabilities(states, self.weights)

    def reorder(self, parents: Tensor) -> None:
        self.visible = self.visible.take_along_dim(parents[..., None], 1)

    def select_rows(self, rows: Tensor) -> None:
        self.visible, self.positions = self.visible[rows], self.positions[rows]
        self.cache.batch_select_indices(rows)


def _real_first(turns: Tensor) -> Tensor:
    """Give indices [B, L'] that move each row's padding to its end, and keep the order."""
    padding = turns == 0
    order = padding.byte().argsort(dim=1, stable=True)
    # On a GPU, padding costs less than waiting to learn how much there is.
    return order[:, : (~padding).sum(1).max()] if turns.is_cpu else order


def _select(memory: Memory, order: Tensor) -> Memory:
    states = memory.states.take_along_dim(order[..., None], 1)
    return Memory(states, memory.first.gather(1, order), memory.last.gather(1, order))


def _log_probabilities(states: Tensor, weights: Tensor) -> Tensor:
    return nn.functional.linear(states.to(weights.dtype), weights).float().log_softmax(-1)
