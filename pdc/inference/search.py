"""Batched beam search and sampling with a key-value cache, for one target turn in each dialogue."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pdc.config import SearchConfig
from pdc.model.decoders.protocol import SearchState
from pdc.model.fixed_paths import wrong_paths
from pdc.model.inputs import Batch
from pdc.model.network import PDC

# Top-k sampling, because label smoothing gives the other words too much probability.
_TOP_K = 10
# Shrinking a batch copies its keys and values, which costs more than a few idle rows.
_SHRINK_AT = 0.9


@dataclass
class Decoded:
    path: list[int]
    beams: list[list[int]]
    """Word ids of the answers that beam search ended with, best first."""
    scores: list[float] = field(compare=False)
    """What those were ranked by. Their last bits vary with the batch."""
    samples: list[list[int]]


@torch.inference_mode()
def decode(model: PDC, batch: Batch, config: SearchConfig, oracle: bool = False) -> list[Decoded]:
    """Give each row's path and answers.

    With `oracle`, the decoder follows the batch's paths, which come from the answers.
    """
    context = model.encode(batch)
    paths = batch.paths if oracle else model.choose_paths(batch, context, config.path_beam_size)
    paths = wrong_paths(batch, paths) if config.wrong_paths else paths
    context, propagated = model.follow(batch, context, paths)
    beams, samples = config.beam_size, config.consensus
    state = model.decoder.start_search(
        batch, context, propagated, beams + samples, config.max_words
    )
    uniform = batch.uniform(config.max_words * samples).view(len(paths), config.max_words, samples)
    words, ranks = _search(state, batch.answers.words[:, :1], uniform, config)
    decoded = []
    for path, answers, own in zip(*(x.tolist() for x in (paths[:, 0], words, ranks)), strict=True):
        scores = list(filter(math.isfinite, own))
        tokens = [[word for word in answer if word != state.end] for answer in answers]
        decoded.append(
            Decoded(list(filter(None, path)), tokens[: len(scores)], scores, tokens[beams:])
        )
    return decoded


def _search(
    state: SearchState, start_tokens: Tensor, uniform: Tensor, config: SearchConfig
) -> tuple[Tensor, Tensor]:
    """Give words [B, beams + samples, length] and scores [B, beams], which are -inf for no answer.

    Beams are ranked by log probability / length ** length_penalty. A finished beam keeps its place
    and its score, and a dialogue may leave the batch when all its answers have ended.
    """
    rows, beams, samples = len(start_tokens), config.beam_size, config.consensus
    considered = max(beams, _TOP_K) if samples else beams
    words = start_tokens[..., None].expand(rows, beams + samples, 1)
    totals = torch.full((rows, beams), -torch.inf, device=words.device)
    totals[:, 0] = 0
    lengths = torch.zeros_like(totals)
    own_parents = torch.arange(beams, beams + samples, device=words.device).expand(rows, -1)
    active = torch.arange(rows, device=words.device)
    answers = words.new_full((rows, beams + samples, config.max_words), state.end)
    scores = torch.zeros_like(totals)

    for position in range(config.max_words):
        finished = words[..., -1] == state.end
        log_p = state.step(words[..., -1])
        if position == 0:
            log_p[..., state.end] = -torch.inf
        log_p, likeliest = log_p.topk(min(considered, log_p.size(-1)))
        log_p.masked_fill_(finished[..., None], -torch.inf)[..., 0].masked_fill_(finished, 0)
        likeliest.masked_fill_(finished[..., None], state.end)

        lengths = lengths + ~finished[:, :beams]
        extended = totals[..., None] + log_p[:, :beams]
        ranks = extended / lengths[..., None] ** config.length_penalty
        scores[active], chosen = ranks.flatten(1).topk(beams)
        parents = chosen // log_p.size(-1)
        totals, lengths = extended.flatten(1).gather(1, chosen), lengths.gather(1, parents)

        cumulative = log_p[:, beams:, :_TOP_K].softmax(-1).cumsum(-1)
        sampled = (cumulative[..., :-1] < uniform[:, position, :, None] * cumulative[..., -1:]).sum(
            -1
        )
        chosen = torch.cat([chosen, own_parents * log_p.size(-1) + sampled], dim=1)
        parents = torch.cat([parents, own_parents], dim=1)
        state.reorder(parents)
        new_words = likeliest.flatten(1).gather(1, chosen)[..., None]
        words = torch.cat([words.take_along_dim(parents[..., None], 1), new_words], dim=-1)

        answers[active, :, : position + 1] = words[..., 1:]
        kept = (new_words != state.end).flatten(1).any(1).nonzero()[:, 0]
        if len(kept) == 0:
            break
        if len(kept) <= _SHRINK_AT * len(active):
            state.select_rows(kept)
            active, words, uniform, own_parents = (
                part[kept] for part in (active, words, uniform, own_parents)
            )
            totals, lengths = totals[kept], lengths[kept]
    return answers, scores
