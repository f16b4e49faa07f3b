"""Equations 2, 3 and 6 to 10: choosing, step by step, the earlier turns to reason through."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

from pdc.config import ModelConfig
from pdc.model.attention import Attention, FeedForward, own_turn_mask, position_code
from pdc.model.context import Context
from pdc.model.dropout import Dropout
from pdc.model.inputs import Batch

# No turn has the number 0, so it is both [EOP] and the padding after it.
END_OF_PATH = 0
_MAX_DISTANCE = 10
_GPU_STEPS_UNCHECKED = 16


class PathGenerator(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        # With few labels, this part overfits long before the decoder does.
        config = replace(config, dropout=config.path_dropout)
        self.dropout = Dropout(config.dropout)
        self.distance = nn.Embedding(_MAX_DISTANCE + 1, config.width)
        self.to_path, self.to_question, self.to_history = (Attention(config) for _ in range(3))
        self.feed_forward = FeedForward(config)
        self.norm = nn.LayerNorm(config.width)
        self.pointer = nn.Linear(config.width, config.width)
        self.by_distance = nn.Linear(config.width, _MAX_DISTANCE + 1)
        self.to_end = nn.Linear(config.width, 1)

    def forward(
        self, batch: Batch, context: Context, paths: Tensor, keys_values: list[Tensor] | None = None
    ) -> Tensor:
        """Give scores [B, K, S, T+1] for the step that follows each step of `paths` [B, K, S].

        Equation 9's matrix has a column for each turn number, which would cap a dialogue's
        length. Here a turn is scored by its vector and its clipped distance from the target.
        `keys_values` is from `_project`, for a caller that takes several steps.
        """
        targets, width = batch.targets[..., None], context.past.size(-1)
        z = position_code(paths, width) + self.distance(_clip(targets - paths))
        turns = targets.expand_as(paths).flatten(1)
        d = self.to_path.to_itself(z.flatten(1, 2), own_turn_mask(turns, causal=True))
        question, history = keys_values or self._project(context)
        d = self.to_question.read(d, question, context.question.mask(turns))
        d = self.to_history.read(d, history, context.history.mask(turns))
        d = self.dropout(self.norm(self.feed_forward(d)))

        candidates = torch.arange(1, context.past.size(1), device=paths.device)
        scores = self.pointer(d) @ self.dropout(context.past[:, 1:]).mT / width**0.5
        scores = scores + self.by_distance(d).gather(-1, _clip(turns[..., None] - candidates))
        scores = torch.cat([self.to_end(d), scores], dim=-1).unflatten(1, paths.shape[1:])
        return scores.float().masked_fill(~_allowed_steps(batch, paths), -torch.inf)

    def _project(self, context: Context) -> list[Tensor]:
        question, history = context.question.states, context.history.states
        return [self.to_question.project(question), self.to_history.project(history)]

    def losses(self, batch: Batch, context: Context) -> Tensor:
        """Equation 10: cross-entropy [B, K, S] of the step after each true one, [EOP] included."""
        following = pad(batch.paths[..., 1:], (0, 1), value=END_OF_PATH)
        scores = self(batch, context, batch.paths)
        # After a path's end only [EOP] is allowed, so padding costs exactly nothing.
        return cross_entropy(scores.movedim(-1, 1), following, reduction="none")

    @torch.no_grad()
    def generate(self, batch: Batch, context: Context, beams: int = 1) -> Tensor:
        """Give the likeliest paths [B, K, S] that a beam search finds. One beam is greedy."""
        paths, keys_values = batch.targets[..., None, None], self._project(context)
        totals = torch.zeros(paths.shape[:3], device=paths.device)
        # Each step goes back in time, so no path has more steps than there are turns.
        for _ in range(batch.edges.size(1) - 1):
            if _should_check_for_end(paths) and not paths[..., -1].any():
                break
            by_beam = [self(batch, context, p, keys_values)[:, :, -1] for p in paths.unbind(2)]
            scores = torch.stack(by_beam, 2)
            extended = (totals[..., None] + scores.log_softmax(-1)).flatten(2)
            totals, chosen = extended.topk(min(beams, extended.size(-1)))
            parents, steps = chosen // scores.size(-1), chosen % scores.size(-1)
            steps = steps.masked_fill(~totals.isfinite(), END_OF_PATH)
            paths = torch.cat([paths.take_along_dim(parents[..., None], 2), steps[..., None]], -1)
        return trim_paths(paths[:, :, 0])


def trim_paths(paths: Tensor) -> Tensor:
    return paths[..., : (paths > 0).sum(-1).max()] if _should_check_for_end(paths) else paths


def _should_check_for_end(paths: Tensor) -> bool:
    """Finding where paths end synchronises a GPU, which costs more than a few idle steps."""
    return paths.is_cpu or paths.size(-1) > _GPU_STEPS_UNCHECKED + 1


def _clip(distances: Tensor) -> Tensor:
    return distances.clamp(0, _MAX_DISTANCE)


def _allowed_steps(batch: Batch, paths: Tensor) -> Tensor:
    """Equation 9's mask [B, K, S, T+1]: an earlier adjacent turn, or [EOP]."""
    rows = torch.arange(len(paths), device=paths.device)[:, None, None]
    allowed = torch.cat([batch.question_edges[:, :, None], batch.edges[rows, paths[..., 1:]]], 2)
    allowed[..., END_OF_PATH] = True
    return allowed
