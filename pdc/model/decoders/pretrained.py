"""A causal language model as the decoder, with M̃ and G̃ among its input embeddings (section 3.4).

A dialogue is one sequence: its text, then every target turn's graph tokens, then their answers.
Masks and positions make each turn a branch off the text that it may see.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from dialogcore.networks.language_model import LanguageModel
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row
from pdc.model.attention import Memory, mean_by_turn, module_list, own_turn_mask
from pdc.model.context import Context
from pdc.model.decoders.branching import Branches, BranchingSearch
from pdc.model.decoders.packed_search import PackedSearch
from pdc.model.decoders.path_prompts import along_paths, first_of_turn, path_rows, tokens_wanted
from pdc.model.decoders.prompts import SETTING, PromptTokenizer
from pdc.model.decoders.protocol import Decoder, SearchState
from pdc.model.inputs import Batch, Text

_FOLDER = "pretrained"
# About the size of GPT-2's word embeddings.
_FORMAT_1_TOKEN_SCALE = 0.1


class PretrainedDecoder(Decoder):
    weight_settings = ("pretrained",)

    def __init__(
        self, config: ModelConfig, vocabulary: Vocabulary, extra_sources: int, saved: Path | None
    ) -> None:
        super().__init__(config, vocabulary, extra_sources, saved)
        self.description = config.pretrained
        self.latest_turns = 0 if self.reads_path else config.last_turns
        source = _saved_files(saved) if saved else config.pretrained
        self.prompts = PromptTokenizer(source, config.keeps_text, config.max_prompt_tokens)
        self.model = LanguageModel(source, self.prompts.config, not saved, SETTING)
        embeddings = self.model.embed(torch.arange(self.model.embed.num_embeddings)[:1000])
        if not saved:
            # Brings states of unit variance to the size of the word embeddings.
            self.model.config.graph_token_scale = round(embeddings.std().item(), 4)
        self.token_scale = getattr(self.model.config, "graph_token_scale", _FORMAT_1_TOKEN_SCALE)
        self.to_tokens = module_list(
            nn.Linear(config.width, embeddings.size(-1)) for _ in range(extra_sources)
        )
        cue = torch.tensor(self.prompts.form.cue, dtype=torch.long)
        self.register_buffer("cue", cue, persistent=False)
        self.register_load_state_dict_pre_hook(_rename_format_1_weights)

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        if self.reads_path:
            return path_rows(self.prompts, dialogue, targets, self.vocabulary)
        return self.prompts.rows(dialogue, targets, self.vocabulary)

    def turns_that_fit(self, dialogue: Dialogue) -> int:
        return len(dialogue.turns) if self.reads_path else self.prompts.turns_that_fit(dialogue)

    def retrieved_rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        rows = path_rows(self.prompts, dialogue, targets, self.vocabulary)
        # A side question doesn't follow on from the latest turns, unless its path says so.
        latest = 0 if dialogue.turns[-1].is_side_question else self.latest_turns
        return [replace(row, latest_turns=latest) for row in rows]

    def tokens_cut(self, row: Row, path: list[int]) -> int:
        return row.tokens_cut + max(self._tokens_wanted(row, path) - self.prompts.room, 0)

    def tokens_read(self, row: Row, path: list[int]) -> int:
        return min(self._tokens_wanted(row, path), self.prompts.room) + len(self.prompts.form.cue)

    def _tokens_wanted(self, row: Row, path: list[int]) -> int:
        is_whole = row.latest_turns is None and not self.reads_path
        return row.prompt_size if is_whole else tokens_wanted(row, path)

    def text(self, tokens: Sequence[int]) -> str:
        return self.prompts.decode(tokens)

    def pretrained_parameters(self) -> Iterable[nn.Parameter]:
        return self.model.parameters()

    def freeze(self, layers: int, embeddings: bool) -> None:
        self.model.freeze(layers, embeddings, "pdc.training.frozen_layers")

    def save_files(self, folder: Path) -> None:
        self.prompts.save(folder / _FOLDER)

    def forward(self, batch: Batch, context: Context, propagated: list[Memory]) -> Tensor:
        assert batch.prompt is not None
        answers, (prefix, positions) = batch.answers, self._prefix(batch, context, propagated)
        turns = answers.turns
        if not self.to_tokens and context.paths is None:
            # With no tokens of its own before it, an answer has the same states in the history.
            turns = turns.masked_fill(_is_in_prompt(answers, batch.prompt), 0)
        own = Branches.own_turn(self.model.embed(answers.words), turns, positions)
        states = Branches.joined([*prefix, own]).states(self.model)
        before = torch.cat([part.turns for part in prefix], 1).count_nonzero(1)[:, None]
        places = torch.where(turns > 0, before + (turns > 0).cumsum(1) - 1, answers.positions)
        states = answers.unpadded(states.take_along_dim(places[..., None], 1))
        return self.model.log_probabilities(states, self.model.output_weights())

    @property
    def shares_starts(self) -> bool:
        return self.model.can_pack and self.model.embed.weight.is_cpu

    def start_search(
        self, batch: Batch, context: Context, propagated: list[Memory], hypotheses: int, words: int
    ) -> SearchState:
        parts, positions = self._prefix(batch, context, propagated)
        turns, positions = (own[:, :1].expand(-1, hypotheses) for own in (batch.targets, positions))
        if self.shares_starts:
            return PackedSearch(self.model, Branches.joined(parts), turns, positions, words)
        return BranchingSearch(self.model, Branches.joined(parts), turns, positions)

    def _prefix(
        self, batch: Batch, context: Context, propagated: list[Memory]
    ) -> tuple[list[Branches], Tensor]:
        """Give the parts that precede the answers, and the answers' positions [B, L]."""
        prompt, answers, targets = batch.prompt, batch.answers, batch.targets
        assert prompt is not None
        cue = self.get_buffer("cue")
        if context.paths is None:
            text = Memory.from_turn(self.model.embed(prompt.words), prompt.turns, prompt.turns > 0)
            parts, positions = [Branches(text, prompt.turns, prompt.positions)], answers.positions
        else:
            parts, lengths = along_paths(batch, context.paths, self.model.embed, self.prompts.room)
            starts = lengths.gather(1, first_of_turn(answers.turns, targets)) + len(cue)
            positions = starts + answers.positions

        def answer_start(turns: Tensor) -> Tensor:
            return positions.gather(1, first_of_turn(turns, answers.turns))

        if len(cue):
            turns = targets.repeat_interleave(len(cue), 1)
            back = torch.arange(-len(cue), 0, device=cue.device).repeat(targets.size(1))
            states = self.model.embed(cue.repeat(*targets.shape))
            parts.append(Branches.own_turn(states, turns, answer_start(turns) + back))
        video = [
            Memory.for_own_turn(mean_by_turn(stream.states, stream.first, targets), targets)
            for stream in context.video
        ]
        for to_tokens, memory in zip(self.to_tokens, [*video, *propagated], strict=True):
            # Graph tokens take no room, so the answer follows its question as in pretraining.
            tokens = to_tokens(memory.states) * self.token_scale
            parts.append(Branches.own_turn(tokens, memory.first, answer_start(memory.first)))
        return parts, positions


def _saved_files(model: Path) -> Path:
    """Give the folder of a saved decoder's config and tokenizer. Older models call it gpt2."""
    name = "gpt2" if (model / "gpt2").is_dir() else _FOLDER
    # Strictly, or a lost folder would be looked for on Hugging Face.
    return (model / name).resolve(strict=True)


def _is_in_prompt(answers: Text, prompt: Text) -> Tensor:
    """Tell [B, L] which tokens belong to an answer that the prompt holds, at the same positions."""
    places = answers.positions.clamp(max=prompt.words.size(1) - 1)
    is_past = prompt.turns.gather(1, places) > answers.turns
    is_same = (prompt.words.gather(1, places) == answers.words) & (places == answers.positions)
    differs = ~(is_past & is_same)
    return ~(own_turn_mask(answers.turns, causal=False)[:, 0] & differs[:, None]).any(-1)


def _rename_format_1_weights(
    _: nn.Module, weights: dict[str, Tensor], prefix: str, *__: Any
) -> None:
    old = f"{prefix}gpt2."
    for name in [name for name in weights if name.startswith(old)]:
        weights[f"{prefix}model.body.{name.removeprefix(old)}"] = weights.pop(name)
