"""A network's scores for whole examples, for validation and ranking alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from dialogcore.runtime.batch_sizes import batch_tokens
from stm.data.batching import Texts, context_size, index_pairs, make_pairs
from stm.data.examples import RankingExample
from stm.model.inputs import Sequences
from stm.model.ranker import Ranker

# What each thing counts for, of `batch_tokens`. These bound memory, and have no say in the scores.
_TOKENS_PER_KEPT_CANDIDATE = 4
_TOKENS_PER_ENCODED_CANDIDATE = 32
_FEWEST_TOKENS_PER_PAIR = 80


@torch.no_grad()
def score_examples(
    network: Ranker, examples: Sequence[RankingExample], texts: Texts
) -> list[np.ndarray]:
    """Give each example's score for every option, and last for NONE if the network offers it."""
    device, tokens = network.device, batch_tokens()
    scores = []
    alike = network.encodes_messages_alike
    for block, candidates in _blocks(examples, tokens // _TOKENS_PER_KEPT_CANDIDATE, alike):
        encoded = Sequences.concatenate(
            [
                network.encode_candidates(texts.take(part).to(device))
                for part in _parts(candidates, max(tokens // _TOKENS_PER_ENCODED_CANDIDATE, 1))
            ]
        )
        # A text is scored once, so that two options with that text tie exactly.
        distinct = [np.unique(example.options) for example in block]
        found: list[list[np.ndarray]] = [[] for _ in block]
        for batch in _batches(block, distinct, texts, tokens):
            pieces = [piece for _, piece in batch]
            pairs = (
                index_pairs(pieces, encoded, candidates, candidates)
                if alike
                else make_pairs(pieces, texts, candidates).to(device)
            )
            flat = network(pairs, encoded).cpu()
            for (index, _), part in zip(
                batch, flat.split([len(piece.options) for piece in pieces]), strict=True
            ):
                found[index].append(part.numpy())
        for example, options, parts in zip(block, distinct, found, strict=True):
            row = np.concatenate(parts)[options.searchsorted(example.options)]
            if network.sizes.offers_none:
                count = torch.tensor(len(example.options))
                row = np.append(row, network.none_score(count).item())
            scores.append(row)
    return scores


def _parts(numbers: np.ndarray, size: int) -> list[np.ndarray]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def _blocks(
    examples: Sequence[RankingExample], kept: int, with_messages: bool
) -> Iterator[tuple[list[RankingExample], np.ndarray]]:
    """Yield runs of examples whose distinct candidates fit in memory once encoded."""
    block: list[RankingExample] = []
    candidates: set[int] = set()
    for number, example in enumerate(examples, start=1):
        block.append(example)
        candidates.update(example.options.tolist(), example.context.tolist() * with_messages)
        if len(candidates) >= kept or number == len(examples):
            yield block, np.array(sorted(candidates))
            block, candidates = [], set()


def _batches(
    block: Sequence[RankingExample], distinct: Sequence[np.ndarray], texts: Texts, tokens: int
) -> Iterator[list[tuple[int, RankingExample]]]:
    """Yield batches of pairs, short contexts first. The longer they get, the fewer pairs fit."""
    batch: list[tuple[int, RankingExample]] = []
    pairs = 0
    for size, index in sorted((context_size(e, texts), index) for index, e in enumerate(block)):
        most = max(tokens // max(size // 2, _FEWEST_TOKENS_PER_PAIR), 1)
        for options in _parts(distinct[index], most):
            if pairs + len(options) > most:
                yield batch
                batch, pairs = [], 0
            batch.append((index, replace(block[index], options=options)))
            pairs += len(options)
    yield batch
