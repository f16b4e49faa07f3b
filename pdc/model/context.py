"""Equations 4, 5 and 11: a dialogue's text and video, encoded once for all its turns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from dialogcore.networks.dropout import Dropout
from dialogcore.text.vocabulary import PAD
from pdc.config import ModelConfig
from pdc.data.dialogues import Features
from pdc.model.attention import EncoderLayer, Memory, mean_by_turn, position_code
from pdc.model.inputs import Batch, Text
from pdc.model.path_history import copies_by_target, on_path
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
    history_words: Tensor
    """[B, L]: the word ids of `history`."""
    paths: Tensor | None = None
    """[B, K, S], if the decoder is to read no other earlier turns than these."""

    def only_on(self, paths: Tensor, batch: Batch) -> "Context":
        """Give the context in which each target turn's history is that of its path."""
        wanted = on_path(batch.history.turns, paths)
        # The opening marker, so that a path of no earlier turn has something to see.
        wanted[..., 0] = True
        places, turns = copies_by_target(wanted, batch.targets)
        states = self.history.states.take_along_dim(places[..., None], 1)
        history, words = Memory.for_own_turn(states, turns), self.history_words.gather(1, places)
        return replace(self, history=history, history_words=words, paths=paths)


class WordEmbedding(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary_size: int) -> None:
        super().__init__()
        self.table = nn.Embedding(vocabulary_size, config.width)
        self.initial_size = vocabulary_size
        """The size at which the table was initialised. Fine-tuning may add words later."""
        self.dropout = Dropout(config.dropout)

    def forward(self, words: Tensor, positions: Tensor) -> Tensor:
        """Embed + PosEncode."""
        return self.dropout(self.scaled(words) + position_code(positions, self.table.embedding_dim))

    def scaled(self, words: Tensor) -> Tensor:
        """Embed alone. Glorot's small values are scaled up to match the position code."""
        return self.table(words) * ((self.initial_size + self.table.embedding_dim) / 2) ** 0.5


class ContextEncoder(nn.Module):
    def __init__(self, config: ModelConfig, video_widths: Mapping[str, int]) -> None:
        super().__init__()
        width = config.width
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.history_norm, self.text_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.turn_norm = nn.LayerNorm(width) if config.reads_graph else nn.Identity()
        self.from_words = config.turn_vectors == "words"
        self.streams = sorted(video_widths)
        self.video = nn.ModuleList(VideoStream(config, video_widths[s]) for s in self.streams)

    def centre_features(self, videos: Iterable[Features]) -> None:
        """Set each stream's mean from some training videos."""
        means = [[video[name].mean(0, dtype=float) for name in self.streams] for video in videos]
        for stream, own in zip(self.video, zip(*means, strict=True), strict=True):
            stream.get_buffer("mean").copy_(torch.from_numpy(np.mean(own, 0)))

    def forward(self, batch: Batch, embed: WordEmbedding) -> Context:
        history = self._encode_history(batch, embed)
        question = self._encode(batch, batch.questions, embed)
        caption = self._encode(batch, batch.caption, embed)

        every_turn = torch.arange(batch.edges.size(1), device=history.device)[None]
        past, current = history, question
        if self.from_words:
            # A mean keeps the slow waves of the position code, while the words cancel out.
            past, current = (embed.scaled(text.words) for text in (batch.history, batch.questions))
        past = mean_by_turn(past, batch.history.turns, every_turn)
        current = mean_by_turn(current, batch.questions.turns, batch.targets)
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
            history_words=batch.history.words,
        )

    def _encode_history(self, batch: Batch, embed: WordEmbedding) -> Tensor:
        text, tokens = batch.history, batch.packing(batch.history.words != PAD)
        states = embed(tokens.pack(text.words), tokens.pack(text.positions))
        # The turn's number lets the path generator find a turn's words in the history.
        numbers = torch.arange(batch.edges.size(1), device=states.device)
        by_turn = nn.functional.embedding(
            tokens.pack(text.turns), position_code(numbers, states.size(-1))
        )
        return tokens.unpack(self.history_norm(states + by_turn))

    def _encode(self, batch: Batch, text: Text, embed: WordEmbedding) -> Tensor:
        tokens = batch.packing(text.turns)
        states = embed(tokens.pack(text.words), tokens.pack(text.positions))
        for layer in self.layers:
            states = layer(states, tokens.own_turn_mask(causal=False))
        return tokens.unpack(self.text_norm(states))
