"""Batched beam search with a key-value cache, for one target turn in each dialogue."""

import torch
from torch import Tensor

from dialogcore.vocabulary import ANSWER, END
from pdc.model.config import SearchConfig
from pdc.model.decoder import Sources
from pdc.model.inputs import Batch
from pdc.model.network import PDC


@torch.inference_mode()
def decode(model: PDC, batch: Batch, config: SearchConfig) -> list[tuple[list[int], list[int]]]:
    """Each dialogue's greedy path, and the word ids of its best answer."""
    context = model.encode(batch)
    paths = model.path_generator.generate(batch, context)
    answers = _beam_search(model, model.sources(batch, context, paths, batch.targets), config)
    return [
        ([turn for turn in path if turn], [word for word in answer if word != END])
        for path, answer in zip(paths[:, 0].tolist(), answers.tolist(), strict=True)
    ]


def _beam_search(model: PDC, sources: Sources, config: SearchConfig) -> Tensor:
    """Beams are ranked by log probability / length ** length_penalty.

    A finished beam keeps its place and its score, so a dialogue's result does not depend on how
    long the rest of the batch goes on.
    """
    rows, beams, like = len(sources.copy_words), config.beam_size, model.embed.table.weight
    heads, width = model.config.heads, model.config.width
    cache = like.new_empty(
        config.max_words, model.config.decoder_layers, 2, rows * beams, heads, width // heads
    )
    words = torch.full((rows, beams, 1), ANSWER, device=like.device)
    totals = torch.full((rows, beams), -torch.inf, device=like.device)
    totals[:, 0] = 0
    lengths = torch.zeros_like(totals)
    first_beams = torch.arange(rows, device=like.device)[:, None] * beams

    for position in range(config.max_words):
        last = words[..., -1]
        finished = last == END
        if finished.all():
            break
        x = model.embed(last, torch.full_like(last, position))
        log_p = model.next_word(model.decoder.step(x, sources, cache, position), sources)
        # Markers are never said, and no answer is empty.
        log_p[..., : END + (position == 0)] = -torch.inf
        log_p.masked_fill_(finished[..., None], -torch.inf)
        log_p[..., END].masked_fill_(finished, 0)

        log_p, candidates = log_p.topk(min(beams, log_p.size(-1)))
        lengths = lengths + ~finished
        extended = totals[..., None] + log_p
        ranks = extended / lengths[..., None] ** config.length_penalty
        chosen = ranks.flatten(1).topk(beams).indices
        parents = chosen // candidates.size(-1)
        totals, lengths = extended.flatten(1).gather(1, chosen), lengths.gather(1, parents)
        order = (first_beams + parents).flatten()
        cache[: position + 1] = cache[: position + 1].index_select(3, order)
        new_words = candidates.flatten(1).gather(1, chosen)[..., None]
        words = torch.cat([words.flatten(0, 1)[order].view_as(words), new_words], dim=-1)
    return words[:, 0, 1:]
