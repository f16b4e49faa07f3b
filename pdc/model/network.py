"""The whole of PDC: context -> path -> propagation -> decoder, and its two losses."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from pdc.model.attention import Memory
from pdc.model.config import ModelConfig
from pdc.model.context import Context, ContextEncoder, WordEmbedding
from pdc.model.decoder import Decoder, Sources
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


class PDC(nn.Module):
    def __init__(
        self, config: ModelConfig, vocabulary_size: int, video_widths: Mapping[str, int]
    ) -> None:
        super().__init__()
        self.config, self.video_widths = config, dict(video_widths)
        self.embed = WordEmbedding(config, vocabulary_size)
        self.encoder = ContextEncoder(config, video_widths)
        self.path_generator = PathGenerator(config)
        self.propagation = Propagation(config)
        # History, caption, question, each video stream, M̃ and G̃.
        self.decoder = Decoder(config, vocabulary_size, sources=5 + len(video_widths))
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)

    def encode(self, batch: Batch) -> Context:
        return self.encoder(batch, self.embed)

    def sources(self, batch: Batch, context: Context, paths: Tensor, turns: Tensor) -> Sources:
        caption, question = context.caption, context.question
        memories = [context.history, caption, question, *context.video]
        memories += self.propagation(batch, context, paths)
        copyable = Memory(
            torch.cat([caption.states, question.states], dim=1),
            torch.cat([caption.first, question.first], dim=1),
            torch.cat([caption.last, question.last], dim=1),
        )
        copy_words = torch.cat([batch.caption.words, batch.questions.words], dim=1)
        return self.decoder.prepare(memories, copyable, copy_words, turns)

    def next_word(self, states: Tensor, sources: Sources) -> Tensor:
        return self.decoder.log_probabilities(states, sources, self.embed.table.weight)

    def forward(self, batch: Batch, true_paths: bool, label_smoothing: float = 0.0) -> Losses:
        """Equations 1 and 10. The decoder follows the true paths, or else the generated ones."""
        context, answers = self.encode(batch), batch.answers
        paths = batch.paths if true_paths else self.path_generator.generate(batch, context)
        sources = self.sources(batch, context, paths, answers.turns)
        states = self.decoder(self.embed(answers.words, answers.positions), answers.turns, sources)
        log_p = self.next_word(states, sources)
        losses = -log_p.gather(-1, batch.next_words[..., None])[..., 0]
        if label_smoothing:
            losses = torch.lerp(losses, -log_p.mean(-1), label_smoothing)
        targets = batch.targets[..., None]
        member = (answers.turns[:, None] == targets) & (targets > 0)
        return Losses(
            answer=(losses[:, None] * member).sum(-1),
            words=member.sum(-1),
            path=self.path_generator.losses(batch, context).sum(-1),
            steps=(batch.paths > 0).sum(-1),
        )
