"""Batched beam search with a key-value cache, for one target turn in each dialogue."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from pdc.config import SearchConfig
from pdc.model.decoders.protocol import Decoder, SearchState
from pdc.model.fixed_paths import wrong_paths
from pdc.model.inputs import Batch
from pdc.model.network import PDC

# Shrinking a batch copies its keys and values, which costs more than a few idle rows.
_SHRINK_AT = 0.9
_RUN_TOKENS = 4

OnTokens = Callable[[list[int]], None]
"""Is given, after each step, the tokens that a batch's one answer is by now sure to start with."""


@dataclass
class SearchResult:
    path: list[int]
    beams: list[list[int]]
    """Word ids of the answers that beam search ended with, best first."""
    scores: list[float] = field(compare=False)
    """The scores that ranked those beams. Their last bits vary with the batch."""


@torch.inference_mode()
def decode(
    model: PDC,
    batch: Batch,
    config: SearchConfig,
    oracle: bool = False,
    on_tokens: OnTokens | None = None,
) -> list[SearchResult]:
    """Give each row's path and answers.

    With `oracle`, the decoder follows the batch's paths, which come from the answers.
    """
    context, limit = model.encode(batch), model.token_limit(config)
    paths = batch.paths if oracle else model.choose_paths(batch, context, config.path_beam_size)
    paths = wrong_paths(batch, paths) if config.wrong_paths else paths
    context, propagated = model.follow(batch, context, paths)
    state = model.decoder.start_search(batch, context, propagated, config.beam_size, limit)
    starts = batch.answers.words[:, :1]
    # AVSD's search stays the paper's, and a beam of one stays greedy, as an exported model is.
    stops_loops = model.config.keeps_text and config.beam_size > 1
    words, ranks = _beam_search(model.decoder, state, starts, config, limit, stops_loops, on_tokens)
    results = []
    for path, answers, own in zip(*(x.tolist() for x in (paths[:, 0], words, ranks)), strict=True):
        scores = list(filter(math.isfinite, own))
        tokens = [[word for word in answer if word != state.end] for answer in answers]
        results.append(SearchResult(list(filter(None, path)), tokens[: len(scores)], scores))
    return results


def _beam_search(
    decoder: Decoder,
    state: SearchState,
    start_tokens: Tensor,
    config: SearchConfig,
    limit: int,
    stops_loops: bool,
    on_tokens: OnTokens | None,
) -> tuple[Tensor, Tensor]:
    """Give words [B, beams, length] and scores [B, beams], which are -inf for no answer.

    Beams are ranked by log probability / length ** length_penalty. A finished beam keeps its place
    and its score, and a dialogue may leave the batch when all its answers have ended.
    """
    rows, beams = len(start_tokens), config.beam_size
    # Each dialogue starts with one hypothesis, and the other beams are empty.
    words = start_tokens.new_full((rows, beams, 1), state.end)
    words[:, 0] = start_tokens
    totals = torch.full((rows, beams), -torch.inf, device=words.device)
    totals[:, 0] = 0
    lengths = torch.zeros_like(totals)
    active = torch.arange(rows, device=words.device)
    answers = words.new_full((rows, beams, limit), state.end)
    scores = torch.zeros_like(totals)

    for position in range(limit):
        finished = words[..., -1] == state.end
        log_p = decoder.checked(state.step(words[..., -1]), finished.shape)
        if position == 0:
            log_p[..., state.end] = -torch.inf
        if stops_loops and position >= _RUN_TOKENS:
            penalise_repeats(log_p, words[..., 1:])
        log_p, top_words = log_p.topk(min(beams, log_p.size(-1)))
        log_p.masked_fill_(finished[..., None], -torch.inf)[..., 0].masked_fill_(finished, 0)
        top_words.masked_fill_(finished[..., None], state.end)

        lengths = lengths + ~finished
        extended = totals[..., None] + log_p
        ranks = extended / lengths[..., None] ** config.length_penalty
        scores[active], chosen = ranks.flatten(1).topk(beams)
        parents = chosen // log_p.size(-1)
        totals, lengths = extended.flatten(1).gather(1, chosen), lengths.gather(1, parents)

        state.reorder(parents)
        new_words = top_words.flatten(1).gather(1, chosen)[..., None]
        words = torch.cat([words.take_along_dim(parents[..., None], 1), new_words], dim=-1)

        answers[active, :, : position + 1] = words[..., 1:]
        if on_tokens:
            on_tokens(_settled_start(words[0, totals[0].isfinite(), 1:], state.end))
        kept = (new_words != state.end).flatten(1).any(1).nonzero()[:, 0]
        if len(kept) == 0:
            break
        if len(kept) <= _SHRINK_AT * len(active):
            state.select_rows(kept)
            active, words, totals, lengths = (own[kept] for own in (active, words, totals, lengths))
    return answers, scores


def penalise_repeats(log_p: Tensor, words: Tensor) -> None:
    """Charge a token a nat for each time after the first that `words` hold the run it would end.

    Each round of a loop is likelier than the last, so beam search would go on to the limit. One
    repeat is free, since real answers say names and code twice.
    """
    runs = words.unfold(-1, _RUN_TOKENS, 1)
    is_under_way = (runs[..., :-1] == words[..., None, 1 - _RUN_TOKENS :]).all(-1)
    endings = runs[..., -1]
    counts = torch.zeros_like(log_p).scatter_add_(-1, endings, is_under_way.to(log_p.dtype))
    charges = (counts.gather(-1, endings) - 1).clamp(min=0)
    log_p.scatter_(-1, endings, log_p.gather(-1, endings) - charges)


def _settled_start(beams: Tensor, end: int) -> list[int]:
    """Give the tokens that all beams which can still win agree on. `beams` has the best first."""
    is_finished = beams[:, -1] == end
    rivals = beams[~is_finished | (is_finished.cumsum(0) == 1)]
    agreed = ((rivals == rivals[0]) & (rivals != end)).all(0).cumprod(0).bool()
    return rivals[0, agreed].tolist()
