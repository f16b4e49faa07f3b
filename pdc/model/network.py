"""The whole of PDC: context -> path -> propagation -> decoder, and its losses."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from pdc.config import ModelConfig
from pdc.model.context import Context, ContextEncoder, WordEmbedding
from pdc.model.decoders.gpt2 import Gpt2Decoder
from pdc.model.decoders.mtn import MtnDecoder
from pdc.model.fixed_paths import last_turns, random_turns
from pdc.model.inputs import Batch
from pdc.model.path_generator import PathGenerator
from pdc.model.propagation import Propagation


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
        """[6]: each of the above over the batch."""
        return torch.stack([part.sum() for part in vars(self).values()])


class PDC(nn.Module):
    def __init__(
        self,
        config: ModelConfig,
        vocabulary_size: int,
        video_widths: Mapping[str, int],
        gpt2: Any = None,
    ) -> None:
        super().__init__()
        self.config, self.video_widths = config, dict(video_widths)
        self.embed = WordEmbedding(config, vocabulary_size)
        self.encoder = ContextEncoder(config, video_widths)
        self.path_generator = PathGenerator(config) if config.learns_paths else None
        self.propagation = Propagation(config)
        sources = len(video_widths) + config.graph_propagation + config.path_propagation
        self.decoder = (
            Gpt2Decoder(config, gpt2, sources)
            if config.decoder == "gpt2"
            else MtnDecoder(config, vocabulary_size, sources)
        )
        for parameter in self.parameters_by_origin()[0]:
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def parameters_by_origin(self) -> tuple[list[nn.Parameter], list[nn.Parameter]]:
        """Those that start from chance, and those that are pretrained."""
        groups: tuple[list[nn.Parameter], list[nn.Parameter]] = ([], [])
        for name, parameter in self.named_parameters():
            groups[name.startswith("decoder.gpt2.")].append(parameter)
        return groups

    def encode(self, batch: Batch) -> Context:
        return self.encoder(batch, self.embed)

    def choose_paths(self, batch: Batch, context: Context, beams: int = 1) -> Tensor:
        """[B, K, S], with no knowledge of the answers."""
        if self.path_generator:
            return self.path_generator.generate(batch, context, beams)
        if not self.config.path_propagation:
            return batch.targets[..., None]
        if self.config.paths == "last":
            return last_turns(batch, self.config.last_turns)
        return random_turns(batch, afresh=self.training)

    def forward(self, batch: Batch, true_paths: bool, label_smoothing: float = 0.0) -> Losses:
        """Equations 1 and 10. With `true_paths`, they stand in for those that it generates."""
        context, answers, generator = self.encode(batch), batch.answers, self.path_generator
        paths = batch.paths if true_paths and generator else self.choose_paths(batch, context)
        log_p = self.decoder(batch, context, self.propagation(batch, context, paths))
        losses = -log_p.gather(-1, answers.unpadded(batch.next_words)[:, None])[:, 0]
        if label_smoothing:
            losses = torch.lerp(losses, -log_p.mean(-1), label_smoothing)
        nothing = losses.new_zeros(batch.targets.shape)
        return Losses(
            *_by_target(answers.padded(losses), answers.turns, batch.targets),
            generator.losses(batch, context).sum(-1) if generator else nothing,
            (batch.paths > 0).sum(-1) if generator else nothing,
            *(self._question_losses(batch, context) if context.video else (nothing, nothing)),
        )

    def _question_losses(self, batch: Batch, context: Context) -> tuple[Tensor, Tensor]:
        """What a question has found in a stream must still spell that question."""
        table, questions = self.embed.table.weight, batch.questions
        losses = [
            cross_entropy((stream.states @ table.T).mT, questions.words, reduction="none")
            for stream in context.video
        ]
        return _by_target(torch.stack(losses).mean(0), questions.turns, batch.targets)


def _by_target(losses: Tensor, turns: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    member = (turns[:, None] == targets[..., None]) & (targets[..., None] > 0)
    return (losses[:, None] * member).sum(-1), member.sum(-1)
