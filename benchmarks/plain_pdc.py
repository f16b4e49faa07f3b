"""PDC's beam search for one example and one hypothesis at a time, with no cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from dialogcore.text.vocabulary import END
from pdc.config import SearchConfig
from pdc.data.batching import collate
from pdc.data.rows import Row
from pdc.model.decoders.mtn import MtnDecoder
from pdc.model.inputs import Text
from pdc.model.network import PDC


@torch.inference_mode()
def next_word_scorer(network: PDC, row: Row) -> Callable[[list[int]], Tensor]:
    """The dialogue is encoded once. The decoder then reads each hypothesis whole."""
    device = network.embed.table.weight.device
    batch = collate([row]).to(device)
    context = network.encode(batch)
    context, propagated = network.follow(batch, context, network.choose_paths(batch, context))
    start_token, start = int(row.answers[0, 0]), batch.answers.positions[:, :1]

    @torch.inference_mode()
    def log_probabilities(words: list[int]) -> Tensor:
        prefix = torch.tensor([[start_token, *words]], device=device)
        positions = start + torch.arange(prefix.size(1), device=device)
        batch.answers = Text.of(prefix, batch.targets.expand_as(prefix), positions)
        return network.decoder(batch, context, propagated)[-1]

    return log_probabilities


@torch.inference_mode()
def beam_search(network: PDC, row: Row, config: SearchConfig, end: int = END) -> list[list[int]]:
    after = next_word_scorer(network, row)
    markers = END if isinstance(network.decoder, MtnDecoder) else 0
    beams: list[tuple[float, list[int]]] = [(0.0, [])]
    for _ in range(network.token_limit(config)):
        extended = []
        for total, words in beams:
            if words[-1:] == [end]:
                extended.append((total, words))
                continue
            log_p = after(words)
            log_p[:markers] = -torch.inf
            if not words:
                log_p[end] = -torch.inf
            best = log_p.topk(min(config.beam_size, len(log_p)))
            pairs = zip(best.values.tolist(), best.indices.tolist(), strict=True)
            extended += [(total + p, [*words, word]) for p, word in pairs if p > -torch.inf]
        extended.sort(key=lambda beam: -beam[0] / len(beam[1]) ** config.length_penalty)
        beams = extended[: config.beam_size]
    return [[word for word in words if word != end] for _, words in beams]
