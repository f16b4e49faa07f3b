"""One stream of video or audio features, as the turns and the question read it."""

from typing import Any

import torch
from torch import Tensor, nn

from pdc.config import ModelConfig
from pdc.model.attention import (
    Attention,
    FeedForward,
    Memory,
    module_list,
    own_turn_mask,
    position_code,
)


class VideoStream(nn.Module):
    mean: Tensor

    def __init__(self, config: ModelConfig, feature_width: int) -> None:
        super().__init__()
        # An encoder's features are mostly their mean, which would drown what tells videos apart.
        self.register_buffer("mean", torch.zeros(feature_width))
        self.register_load_state_dict_pre_hook(_add_format_1_mean)
        self.project = nn.Linear(feature_width, config.width)
        self.frame_norm, self.question_norm = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.within_question = module_list(Attention(config) for _ in range(config.decoder_layers))
        self.for_question = module_list(
            _CrossAttentionBlock(config) for _ in range(config.decoder_layers)
        )
        self.for_turns = _CrossAttentionBlock(config) if config.reads_graph else None

    def forward(
        self, features: Tensor, real: Tensor, question: Tensor, turns: Tensor, vectors: Tensor
    ) -> tuple[Memory, Tensor]:
        """Give MTN's query-aware states [B, L, d], and turn vectors after equation 11."""
        # Blank features stand for the mean.
        features = features - self.mean * (features != 0).any(-1, keepdim=True)
        # Normalised before the position code is added, because streams differ widely in scale.
        frames = self.frame_norm(self.project(features).relu())
        times = torch.arange(frames.size(1), device=frames.device)
        frames = frames + position_code(times, frames.size(-1))
        own_turn = own_turn_mask(turns, causal=False)
        for attention, block in zip(self.within_question, self.for_question, strict=True):
            question = block(attention.to_itself(question, own_turn), frames, real)
        if self.for_turns:
            vectors = self.for_turns(vectors, frames, real)
        return Memory.for_own_turn(self.question_norm(question), turns), vectors


def _add_format_1_mean(stream: Any, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    weights.setdefault(f"{prefix}mean", torch.zeros_like(stream.mean))


class _CrossAttentionBlock(nn.Module):
    """Transformer(X, I, I) for frames I [B, frames, d]."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(config), FeedForward(config)

    def forward(self, x: Tensor, frames: Tensor, real: Tensor) -> Tensor:
        attended = self.attention.read(x, self.attention.project(frames), real[:, None, None])
        return self.feed_forward(attended)
