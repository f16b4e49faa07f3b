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
    """Replies after a heading and a context, as a trie that lies in one sequence.

    The sequence starts with the `stem`: the heading, and the contexts less their last token, which
    they have in common. Several contexts are blended: they end at the same position, and each gets
    an equal share of the weight that one would have in a reply's attention.
    """

    def __init__(
        self, heading: Tokens, contexts: Sequence[Tokens], replies: Sequence[Tokens]
    ) -> None:
        bodies = [context[:-1] for context in contexts]
        self._lengths, end = [len(heading), *map(len, bodies)], len(heading) + max(map(len, bodies))
        self.tokens, self.stem = [*chain(heading, *bodies)], sum(self._lengths)
        self.positions = [*chain(range(len(heading)), *(range(end - len(b), end) for b in bodies))]
        self.sources: list[int] = []
        """For each of the `targets`, the place whose state predicts it."""
        self.targets = [*chain.from_iterable(replies)]
        self._places: dict[tuple[int | None, int], int] = {}
        for reply in replies:
            place = None
            for position, token in enumerate([contexts[0][-1], *reply[:-1]], start=end):
                place = self._places.setdefault((place, token), len(self.tokens))
                if place == len(self.tokens):
                    self.tokens.append(token)
                    self.positions.append(position)
                self.sources.append(place)

    def visible(self) -> Tensor:
        """Give [tokens, tokens], the weight with which each sees itself and its ancestors."""
        visible, stem = np.eye(len(self.tokens), dtype=np.float32), self.stem
        parts = np.arange(len(self._lengths)).repeat(self._lengths)
        visible[:stem, :stem] = np.tril((parts == 0) | (parts == parts[:, None]))
        visible[stem:, :stem] = np.where(parts == 0, 1, 1 / (len(self._lengths) - 1))
        for (parent, _), place in self._places.items():
            if parent is not None:
                visible[place, stem:] += visible[parent, stem:]
        return torch.from_numpy(visible)


def token_log_likelihoods(
    model: LanguageModel, trees: Sequence[TokenTree], stem: KeyValueCache | None = None
) -> Tensor:
    """Give the log probabilities of the trees' targets, from one pass. They may share a `stem`."""
    weights, start = model.output_weights(), stem.capacity if stem else 0
    masks = [send(tree.visible()[start:], weights.device) for tree in trees]
    offsets = np.cumsum([0, *map(len, masks)]) - start
    tokens, positions, sources, targets = (
        send(torch.tensor([*chain.from_iterable(parts)]), weights.device)
        for parts in (
            (tree.tokens[start:] for tree in trees),
            (tree.positions[start:] for tree in trees),
            (np.add(tree.sources, n).tolist() for tree, n in zip(trees, offsets, strict=False)),
            (tree.targets for tree in trees),
        )
    )
    segments = [Segment(stem and KeyValueCache(mask.size(1), stem), mask) for mask in masks]
    states = _states(model, tokens, positions, segments)
    found = []
    for log_p in model.log_probability_parts(states[sources], weights):
        own, targets = targets[: len(log_p)], targets[len(log_p) :]
        found.append(log_p.gather(1, own[:, None])[:, 0])
    return torch.cat(found)


def _states(
    model: LanguageModel, tokens: Tensor, positions: Tensor, segments: list[Segment]
) -> Tensor:
    x, masks = model.embed(tokens), [segment.visible for segment in segments]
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
            stem, visible = KeyValueCache(size), send(first.visible()[:size, :size], device)
            tokens, positions = send(torch.tensor([first.tokens, first.positions]), device)
            _states(model, tokens[:size], positions[:size], [Segment(stem, visible)])
        batch, skipped = [first], stem.capacity if stem else 0
        while sum(len(tree.tokens) - skipped for tree in batch) < most and (t := next(trees, None)):
            batch.append(t)
        found = token_log_likelihoods(model, batch, stem).cpu()
        yield from (part.numpy() for part in found.split([len(tree.targets) for tree in batch]))
