"""Equations 2, 3 and 6 to 10: choosing, step by step, the earlier turns to reason through."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad, softplus

from dialogcore.networks.dropout import Dropout
from pdc.config import ModelConfig
from pdc.data import signals
from pdc.model.attention import Attention, FeedForward, Mask, Memory, position_code
from pdc.model.context import Context
from pdc.model.inputs import Batch
from pdc.model.packing import Packing

# No turn has the number 0, so it is both [EOP] and the padding after it.
END_OF_PATH = 0
_MAX_DISTANCE = 10
_SIGNAL_UNITS = 32
# A small corpus has too few steps for Glorot's small weights to grow to the size of logits.
_SIGNAL_GAIN = 4
_PRIOR_LOGIT, _RULE_LOGIT = -3.5, 3.6
"""A true path has about half of the rule's turns, and one in thirty of the other relevant ones."""
# Chosen on LoCoMo's dev conversations.
_CLOSE_SHARE = 0.25
_TEXT_GAIN = 4
"""Beside the signals, scores from text are scaled by this over the width. Each of Adam's steps
moves them in proportion to the width, so unscaled they would learn a small corpus by heart."""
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
        self.by_signals = None
        if config.retrieves:
            self.by_signals = nn.Sequential(
                nn.Linear(signals.WIDTH, _SIGNAL_UNITS), nn.GELU(), nn.Linear(_SIGNAL_UNITS, 1)
            )

    def start_from_signals(self) -> None:
        """Zero the output layers, so that the first paths are those of `Conversation.path`."""
        assert self.by_signals is not None
        for layer in (self.pointer, self.by_distance, self.to_end, self.by_signals[-1]):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def project(self, batch: Batch, context: Context) -> list[Tensor]:
        """Give the keys and values of the question and the history, which all steps share."""
        question, history = map(batch.packing(batch.targets).states, _sources(context))
        return [self.to_question.project(question), self.to_history.project(history)]

    def losses(
        self, batch: Batch, context: Context, keys_values: list[Tensor] | None = None
    ) -> Tensor:
        """Equation 10: cross-entropy [B, K, S] of the step after each true one, [EOP] included."""
        paths = batch.paths
        steps = batch.packing(torch.where(paths > 0, batch.targets[..., None], 0).flatten(1))
        z = steps.pack(self._embed(batch, paths).flatten(1, 2))
        d = self.to_path.to_itself(z, steps.own_turn_mask(causal=True))
        masks = list(map(steps.mask, _sources(context)))
        d = self._read(d, steps, keys_values or self.project(batch, context), masks)
        scores = self._scores(batch, context, d.unflatten(1, paths.shape[1:]))
        scores = scores.masked_fill(~self._allowed_steps(batch, paths), -torch.inf)
        following = pad(paths[..., 1:], (0, 1), value=END_OF_PATH)
        # After a path's end only [EOP] is allowed, so padding costs exactly nothing.
        losses = cross_entropy(scores.movedim(-1, 1), following, reduction="none")
        return losses * batch.teaches_path[..., None]

    def _embed(self, batch: Batch, paths: Tensor) -> Tensor:
        """Give Z [B, K, S, d]."""
        distances = self.distance(_clip(batch.targets[..., None] - paths))
        return position_code(paths, distances.size(-1)) + distances

    def _read(
        self, d: Tensor, steps: Packing, keys_values: list[Tensor], masks: list[Mask]
    ) -> Tensor:
        """Let the steps attend to the question, and then to the history (equations 7 and 8)."""
        d = self.to_question.read(d, keys_values[0], masks[0])
        d = self.to_history.read(d, keys_values[1], masks[1])
        return steps.unpack(self.dropout(self.norm(self.feed_forward(d))))

    def _scores(self, batch: Batch, context: Context, d: Tensor) -> Tensor:
        """Give scores [B, K, S, T+1] for the step that follows each of the steps `d` [B, K, S, d].

        Equation 9's matrix has a column for each turn number, which would cap a dialogue's
        length. Here a turn is scored by its vector and its clipped distance from the target.
        """
        past = self.dropout(context.past[:, 1:])
        scores = torch.einsum("bksd,btd->bkst", self.pointer(d), past) / d.size(-1) ** 0.5
        candidates = torch.arange(1, context.past.size(1), device=d.device)
        distances = _clip(batch.targets[..., None, None] - candidates).expand_as(scores)
        scores = scores + self.by_distance(d).gather(-1, distances)
        scores = torch.cat([self.to_end(d), scores], dim=-1).float()
        if self.by_signals is None:
            return scores
        return scores * (_TEXT_GAIN / d.size(-1)) + self._signal_scores(batch)

    def _signal_scores(self, batch: Batch) -> Tensor:
        """Give what the signals add to the scores, as [B, K, 1, T+1].

        They give each relevant turn a logit of being on the path. A step to a turn says that it
        is, and that those skipped are not, which has this log probability up to a constant.
        """
        assert self.by_signals is not None
        is_relevant = _is_relevant(batch)
        given = batch.signals
        if given is None:
            given = torch.zeros(*is_relevant.shape, signals.WIDTH, device=is_relevant.device)
        logits = _SIGNAL_GAIN * self.by_signals(given)[..., 0].float() + _PRIOR_LOGIT
        logits = logits + _RULE_LOGIT * given[..., signals.ON_PATH]
        still_open = softplus(logits) * is_relevant
        return (logits * is_relevant + still_open.cumsum(-1) - still_open)[:, :, None]

    def _allowed_steps(self, batch: Batch, paths: Tensor) -> Tensor:
        """Equation 9's mask [B, K, S, T+1]: [EOP], or an earlier turn that is adjacent.

        With retrieval, the turn must instead be one of the target's relevant ones.
        """
        if self.by_signals is None:
            rows = torch.arange(len(paths), device=paths.device)[:, None, None]
            onward = batch.edges[rows, paths[..., 1:]]
            allowed = torch.cat([batch.question_edges[:, :, None], onward], 2)
        else:
            numbers = torch.arange(batch.edges.size(1), device=paths.device)
            allowed = _is_relevant(batch)[:, :, None] & (numbers < paths[..., None])
        allowed[..., END_OF_PATH] = True
        return allowed

    @torch.no_grad()
    def generate(
        self,
        batch: Batch,
        context: Context,
        beams: int = 1,
        keys_values: list[Tensor] | None = None,
    ) -> Tensor:
        """Give the likeliest paths [B, K, S] that a beam search finds. One beam is greedy."""
        targets, sources = batch.packing(batch.targets), keys_values or self.project(batch, context)
        masks = list(map(targets.mask, _sources(context)))

        def next_scores(paths: Tensor) -> Tensor:
            """There is one layer, so only the last step needs to attend."""
            z = self._embed(batch, paths).flatten(0, 1)
            d = self.to_path.read(z[:, -1:], self.to_path.project(self.to_path.norm(z)), None)
            d = self._read(targets.pack(d.view(*paths.shape[:2], -1)), targets, sources, masks)
            scores = self._scores(batch, context, d[:, :, None])[:, :, 0]
            return scores.masked_fill(~self._allowed_steps(batch, paths)[:, :, -1], -torch.inf)

        paths = batch.targets[..., None, None]
        totals = torch.zeros(paths.shape[:3], device=paths.device)
        # Each step goes back in time, so no path has more steps than there are turns.
        for _ in range(batch.edges.size(1) - 1):
            if _should_check_for_end(paths) and not paths[..., -1].any():
                break
            scores = torch.stack([next_scores(beam) for beam in paths.unbind(2)], 2)
            extended = (totals[..., None] + scores.log_softmax(-1)).flatten(2)
            totals, chosen = extended.topk(min(beams, extended.size(-1)))
            parents, steps = chosen // scores.size(-1), chosen % scores.size(-1)
            steps = steps.masked_fill(~totals.isfinite(), END_OF_PATH)
            paths = torch.cat([paths.take_along_dim(parents[..., None], 2), steps[..., None]], -1)
        if self.by_signals is None:
            return trim_paths(paths[:, :, 0])
        return _with_close_seconds(paths[:, :, 0], next_scores(batch.targets[..., None]))


def _with_close_seconds(paths: Tensor, first_scores: Tensor) -> Tensor:
    """Add to paths [B, K, S] the turns whose odds of being on them are near the best turn's.

    Where several turns may be the one that is needed, the likeliest path has one of them, or none.
    """
    # A turn's odds are those of a step to it, against a step past it or to the end.
    odds = first_scores[..., 1:] - first_scores.logcumsumexp(-1)[..., :-1]
    odds = pad(odds, (1, 0), value=-torch.inf)
    is_close = odds > odds.amax(-1, keepdim=True) + math.log(_CLOSE_SHARE)
    is_close &= first_scores.softmax(-1)[..., :1] < 0.5
    numbers = torch.arange(first_scores.size(-1), device=paths.device)
    chosen = numbers * is_close.scatter(-1, paths, True)
    return trim_paths(chosen.sort(descending=True).values)


def trim_paths(paths: Tensor) -> Tensor:
    return paths[..., : (paths > 0).sum(-1).max()] if _should_check_for_end(paths) else paths


def _should_check_for_end(paths: Tensor) -> bool:
    """Finding where paths end synchronises a GPU, which costs more than a few idle steps."""
    return paths.is_cpu or paths.size(-1) > _GPU_STEPS_UNCHECKED + 1


def _sources(context: Context) -> tuple[Memory, Memory]:
    return context.question, context.history


def _clip(distances: Tensor) -> Tensor:
    return distances.clamp(0, _MAX_DISTANCE)


def _is_relevant(batch: Batch) -> Tensor:
    """Tell [B, K, T+1] which turns are among each target's `relevant` ones."""
    return torch.zeros_like(batch.question_edges).scatter(-1, batch.relevant, batch.relevant > 0)
