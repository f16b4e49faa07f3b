"""The whole of PDC: context -> path -> propagation -> decoder, and its losses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dialogcore.plugins import DECODERS, PATH_RULES
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import ModelConfig, SearchConfig
from pdc.data.dialogues import Dialogue
from pdc.data.path_rules import with_rule_paths
from pdc.data.rows import Row
from pdc.data.windows import windows
from pdc.model.attention import Memory
from pdc.model.context import Context, ContextEncoder, WordEmbedding
from pdc.model.decoders.protocol import Decoder
from pdc.model.fixed_paths import most_relevant
from pdc.model.inputs import Batch
from pdc.model.path_generator import PathGenerator
from pdc.model.propagation import Propagation

MIN_ANSWER_LIMIT = 24


@dataclass
class Losses:
    """Sums and counts [B, K] for each target turn, so that they merge exactly."""

    answer: Tensor
    words: Tensor
    path: Tensor
    steps: Tensor
    question: Tensor
    """MTN's auto-encoding loss, over every stream."""
    question_words: Tensor

    def sums(self) -> Tensor:
        """Give [6]: each of the fields, summed over the batch."""
        return torch.stack([part.sum() for part in vars(self).values()])


class PDC(nn.Module):
    def __init__(
        self,
        config: ModelConfig,
        vocabulary: Vocabulary,
        video_widths: Mapping[str, int],
        saved: Path | None = None,
    ) -> None:
        """`saved` is the model folder whose weights are about to be loaded, if there is one."""
        super().__init__()
        self.config, self.video_widths = config, dict(video_widths)
        self.answer_limit = MIN_ANSWER_LIMIT
        """The most tokens that an answer gets by default. Training sets it."""
        self.embed = WordEmbedding(config, len(vocabulary))
        self.encoder = ContextEncoder(config, video_widths)
        self.path_generator = PathGenerator(config) if config.learns_paths else None
        self.propagation = Propagation(config)
        sources = len(video_widths) + self.propagation.gives_graph + config.path_propagation
        decoder_class = DECODERS.subclass(config.decoder, Decoder, "forward", "start_search")
        self.decoder: Decoder = decoder_class(config, vocabulary, sources, saved)
        for parameter in self.parameter_groups()[0]:
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
        if self.path_generator and config.retrieves:
            self.path_generator.start_from_signals()

    def token_limit(self, search: SearchConfig) -> int:
        """Give the most tokens of an answer in this search."""
        return search.max_words or self.answer_limit

    def parameter_groups(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        """Give the parameters that are randomly initialised, and those that are pretrained."""
        pretrained = dict.fromkeys(self.decoder.pretrained_parameters())
        return [p for p in self.parameters() if p not in pretrained], list(pretrained)

    def rows(self, dialogue: Dialogue, targets: list[int]) -> list[Row]:
        """Encode a dialogue as rows of a batch, with each target turn in exactly one of them."""
        if self.config.has_given_paths:
            dialogue = with_rule_paths(dialogue, targets, self.config)
        return [
            replace(
                row,
                dialogue=dialogue,
                numbers=w.numbers,
                skipped_turns=w.skipped_turns,
                texts_cut=w.texts_cut,
            )
            for w in windows(dialogue, targets, self.config, self.decoder.turns_that_fit)
            for row in (self.decoder.retrieved_rows if w.is_retrieved else self.decoder.rows)(
                w.dialogue, w.targets
            )
        ]

    def encode(self, batch: Batch) -> Context:
        return self.encoder(batch, self.embed)

    def choose_paths(self, batch: Batch, context: Context, beams: int = 1) -> Tensor:
        """Give paths [B, K, S] that are chosen with no knowledge of the answers."""
        if self.path_generator and self.config.learns_paths:
            return self.path_generator.generate(batch, context, beams)
        if not self.config.has_paths:
            return batch.targets[..., None]
        if self.config.has_given_paths:
            return most_relevant(batch)
        rule = PATH_RULES[self.config.paths]
        return rule(batch, count=self.config.last_turns, resample=self.training)

    def follow(self, batch: Batch, context: Context, paths: Tensor) -> tuple[Context, list[Memory]]:
        """Give what the decoder reads along `paths`: its context, and the propagated memories."""
        propagated = self.propagation(batch, context, paths)
        is_narrowed = batch.latest_turns is not None or self.config.history == "path"
        return context.only_on(paths, batch) if is_narrowed else context, propagated

    def forward(
        self,
        batch: Batch,
        true_paths: bool,
        label_smoothing: float = 0.0,
        generate_with_dropout: bool = True,
    ) -> Losses:
        """Give the losses of equations 1 and 10. `true_paths` replaces the generated paths."""
        context, answers, generator = self.encode(batch), batch.answers, self.path_generator
        keys_values = generator.project(batch, context) if generator else None
        if not generator:
            paths = self.choose_paths(batch, context)
        elif true_paths:
            paths = batch.paths
        else:
            generator.train(self.training and generate_with_dropout)
            paths = generator.generate(batch, context, keys_values=keys_values)
            generator.train(self.training)
        losses = self.decoder.losses(batch, *self.follow(batch, context, paths), label_smoothing)
        zeros = losses.new_zeros(batch.targets.shape)
        return Losses(
            *_by_target(answers.padded(losses), answers.turns, batch.targets),
            generator.losses(batch, context, keys_values).sum(-1) if generator else zeros,
            (batch.paths > 0).sum(-1) * batch.teaches_path if generator else zeros,
            *(self._question_losses(batch, context) if context.video else (zeros, zeros)),
        )

    def _question_losses(self, batch: Batch, context: Context) -> tuple[Tensor, Tensor]:
        """Give MTN's auto-encoding loss: the query-aware states must predict the question."""
        table, questions = self.embed.table.weight, batch.questions
        losses = [
            cross_entropy((stream.states @ table.T).mT, questions.words, reduction="none")
            for stream in context.video
        ]
        return _by_target(torch.stack(losses).mean(0), questions.turns, batch.targets)


def _by_target(losses: Tensor, turns: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    member = (turns[:, None] == targets[..., None]) & (targets[..., None] > 0)
    return (losses[:, None] * member).sum(-1), member.sum(-1)
