"""Equations 4, 5 and 11: a dialogue's text and video, encoded once for all its turns."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from dialogcore.text.vocabulary import PAD
from pdc.config import ModelConfig
from pdc.model.attention import EncoderLayer, Memory, mean_by_turn, position_code
from pdc.model.dropout import Dropout
from pdc.model.inputs import Batch, Text
from pdc.model.video import VideoStream


@dataclass
class Context:
    embed: "WordEmbedding"
    history: Memory
    caption: Memory
    question: Memory
    video: list[Memory]
    """For each stream, the question's token states after attending to it."""
    past: Tensor
    """[B, T+1, d]: each turn's vector, from its question and answer, for later turns to use."""
    current: Tensor
    """[B, K, d]: each target turn's vector, from its question alone."""


class WordEmbedding(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary_size, config.width)
        self.initial_size = vocabulary_size
        """The size at which the table was initialised. Fine-tuning may add words later."""
        self.dropout = Dropout(config.dropout)

    def forward(self, words: Tensor, positions: Tensor) -> Tensor:
        """Embed + PosEncode. Glorot's small values are scaled up to match the position code."""
        width = self.table.embedding_dim
        scale = ((self.initial_size + width) / 2) ** 0.5
        return self.dropout(self.table(words) * scale + position_code(positions, width))


class ContextEncoder(nn.Module):
    def __init__(self, config: ModelConfig, video_widths: Mapping[str, int]) -> None:
        super().__init__()
        width = config.width
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.history_norm, self.text_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.turn_norm = nn.LayerNorm(width) if config.propagates else nn.Identity()
        self.streams = sorted(video_widths)
        self.video = nn.ModuleList(VideoStream(config, video_widths[s]) for s in self.streams)

    def forward(self, batch: Batch, embed: WordEmbedding) -> Context:
        history = embed(batch.history.words, batch.history.positions)
        # The turn's number lets the path generator find a turn's words in the history.
        history = self.history_norm(history + position_code(batch.history.turns, history.size(-1)))
        question = self._encode(batch.questions, embed)
        caption = self._encode(batch.caption, embed)

        every_turn = torch.arange(batch.edges.size(1), device=history.device)[None]
        past = mean_by_turn(history, batch.history.turns, every_turn)
        current = mean_by_turn(question, batch.questions.turns, batch.targets)
        vectors = torch.cat([past, current], dim=1)
        video = []
        for name, stream in zip(self.streams, self.video, strict=True):
            memory, vectors = stream(*batch.video[name], question, batch.questions.turns, vectors)
            video.append(memory)
        past, current = self.turn_norm(vectors).split([past.size(1), current.size(1)], dim=1)

        return Context(
            embed=embed,
            # The history opens with a marker of turn 0, so that turn 1 has something to see.
            history=Memory.from_turn(history, batch.history.turns + 1, batch.history.words != PAD),
            caption=Memory.from_turn(caption, 1, batch.caption.words != PAD),
            question=Memory.for_own_turn(question, batch.questions.turns),
            video=video,
            past=past,
            current=current,
        )

    def _encode(self, text: Text, embed: WordEmbedding) -> Tensor:
        states = embed(text.words, text.positions)
        for layer in self.layers:
            states = layer(states, text.turns)
        return self.text_norm(states)
