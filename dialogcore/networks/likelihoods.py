"""How likely a language model finds replies after contexts. A shared start is read once."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from dialogcore.networks.language_model import LanguageModel
from dialogcore.networks.packed_attention import PASS_TOKENS, KeyValueCache, Segment
from dialogcore.runtime.devices import send

Tokens = list[int]
_GPU_PASSES = 10


class TokenTree:
    """Each reply after each context, as a trie that lies in one sequence.

    The sequence starts with the `stem`, which is the contexts less their last tokens.
    """

    def __init__(self, contexts: Sequence[Tokens], replies: Sequence[Tokens]) -> None:
        self._nodes: dict[tuple[int, int], int] = {}
        ends = [(self._grow(-1, context[:-1]) or [-1])[-1] for context in contexts]
        self.stem = len(self._nodes)
        self.sources = [
            node
            for end, context in zip(ends, contexts, strict=True)
            for reply in replies
            for node in self._grow(end, [context[-1], *reply[:-1]])
        ]
        """For each of the `targets`, the place whose state predicts it."""
        self.targets = [*chain.from_iterable(replies)] * len(contexts)
        self.tokens = [token for _, token in self._nodes]

    def _grow(self, node: int, tokens: Tokens) -> list[int]:
        return [node := self._nodes.setdefault((node, token), len(self._nodes)) for token in tokens]

    def visible(self) -> Tensor:
        """Give [tokens, tokens], in which each sees itself and its ancestors."""
        visible = np.eye(len(self.tokens), dtype=bool)
        for (parent, _), node in self._nodes.items():
            if parent >= 0:
                visible[node] |= visible[parent]
        return torch.from_numpy(visible)


def token_log_likelihoods(
    model: LanguageModel, trees: Sequence[TokenTree], stem: KeyValueCache | None = None
) -> Tensor:
    """Give the log probabilities of the trees' targets, from one pass. They may share a `stem`."""
    weights, start = model.output_weights(), stem.capacity if stem else 0
    masks = [send(tree.visible()[start:], weights.device) for tree in trees]
    offsets = np.cumsum([0, *map(len, masks)]) - start
    tokens, sources, targets = (
        send(torch.tensor([*chain.from_iterable(parts)]), weights.device)
        for parts in (
            (tree.tokens[start:] for tree in trees),
            (np.add(tree.sources, n).tolist() for tree, n in zip(trees, offsets, strict=False)),
            (tree.targets for tree in trees),
        )
    )
    segments = [Segment(stem and KeyValueCache(mask.size(1), stem), mask) for mask in masks]
    states = _states(model, tokens, segments)
    found = []
    for log_p in model.log_probability_parts(states[sources], weights):
        own, targets = targets[: len(log_p)], targets[len(log_p) :]
        found.append(log_p.gather(1, own[:, None])[:, 0])
    return torch.cat(found)


def _states(model: LanguageModel, tokens: Tensor, segments: list[Segment]) -> Tensor:
    x, masks = model.embed(tokens), [segment.visible for segment in segments]
    positions = torch.cat([mask.sum(1) - 1 for mask in masks])
    if model.can_pack:
        return model.packed(x, positions, segments)
    return model(x[None], positions[None], torch.block_diag(*masks)[None, None])[0]


@torch.no_grad()
def log_likelihoods(
    model: LanguageModel, trees: Iterator[TokenTree], share_stem: bool = False
) -> Iterator[np.ndarray]:
    """Yield the log probabilities of each tree's targets. A stem that they share is read once."""
    device, stem = model.embed.weight.device, None
    most = PASS_TOKENS * (1 if device.type == "cpu" else _GPU_PASSES)
    for first in trees:
        if share_stem and model.can_pack and stem is None and (size := first.stem):
            stem, tokens = KeyValueCache(size), send(torch.tensor(first.tokens[:size]), device)
            _states(model, tokens, [Segment(stem, send(first.visible()[:size, :size], device))])
        batch, skipped = [first], stem.capacity if stem else 0
        while sum(len(tree.tokens) - skipped for tree in batch) < most and (t := next(trees, None)):
            batch.append(t)
        found = token_log_likelihoods(model, batch, stem).cpu()
        yield from (part.numpy() for part in found.split([len(tree.targets) for tree in batch]))
