"""The training loss of a batch: cross entropy of a softmax over each example's candidates."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from dialogcore.runtime.devices import send
from stm.data.batching import Batch
from stm.model.hybrid.network import HybridSTM
from stm.model.ranker import Ranker

# The dot product must also rank well alone, since it retrieves from a pool.
_RETRIEVAL_WEIGHT = 0.3
_NEVER = -1e4


def cross_entropy(network: Ranker, logits: Tensor, batch: Batch) -> Tensor:
    """Give each example's loss from `logits` [examples, most options]. Right ones share it."""
    offered, right = batch.pairs.options >= 0, batch.right
    if network.sizes.offers_none:
        logits = torch.cat([logits, network.none_score(offered.sum(1, keepdim=True))], 1)
        right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    return _mean_log_loss(logits, right)


def _mean_log_loss(logits: Tensor, right: Tensor) -> Tensor:
    return -logits.log_softmax(1).masked_fill(~right, 0).sum(1) / right.sum(1).clamp(min=1)


def hybrid_loss(network: HybridSTM, batch: Batch, hard_negatives: int) -> Tensor:
    """Give each example's loss, for a batch whose contexts and options share one table of texts.

    The scores from vectors are cheap, so they meet every option. The cube learns what to add to
    them from the right options and a few hard negatives, which stand for all wrong ones.
    """
    encoded = network.encode_candidates(batch.candidates)
    pairs = replace(batch.pairs, messages=encoded)
    offered = send(pairs.options >= 0, batch.right.device)
    dots, pooled = (
        scores.float().masked_fill(~offered, -math.inf)
        for scores in network.pooled_scores(pairs, encoded)
    )
    hard, log_weight = sample_hard_negatives(
        pooled.detach(), offered & ~batch.right, hard_negatives
    )
    chosen = hard | batch.right
    # Cubes are laid out on the host, so this is the one choice that it waits for.
    few = replace(pairs, options=pairs.options.where(chosen.cpu(), -1))
    whole = pooled.detach() + network.cube_scores(few, encoded).float() + hard * log_weight
    return (
        cross_entropy(network, pooled, batch)
        + cross_entropy(network, whole.masked_fill(~chosen, -math.inf), batch)
        + _RETRIEVAL_WEIGHT * _mean_log_loss(dots, batch.right)
    ) / (2 + _RETRIEVAL_WEIGHT)


def sample_hard_negatives(scores: Tensor, wrong: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw up to `count` wrong options of each example, by the softmax of their scores.

    Gives their mask, and [examples, 1] to add to their scores so that they weigh as much as all.
    """
    scores = scores.masked_fill(~wrong, _NEVER)
    gumbel = -torch.empty_like(scores).exponential_().log()
    drawn = (scores + gumbel).topk(min(count, scores.shape[1])).indices
    hard = torch.zeros_like(wrong).scatter(1, drawn, True) & wrong
    share = scores.masked_fill(~hard, _NEVER).logsumexp(1, keepdim=True)
    return hard, scores.logsumexp(1, keepdim=True) - share
