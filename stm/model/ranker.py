"""The base of all ranking networks, through which they share training, ranking and saving."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn

from dialogcore.plugins import RANKERS
from dialogcore.runtime.devices import send
from stm.config import ModelConfig, TrainingConfig
from stm.model.encoders import WordEmbedding
from stm.model.inputs import Pairs, Sequences


@dataclass(frozen=True)
class Sizes:
    """The sizes of a network that come from its data and not from its settings."""

    words: int
    width: int
    """Of a word vector or a pretrained state."""
    offers_none: bool
    """Whether training had examples in which no candidate is right."""


@dataclass(frozen=True)
class Phase:
    """One run of the training loop. Its name is that of its checkpoint's folder."""

    name: str
    config: TrainingConfig
    context_negatives: bool = False
    """Whether each example also gets a message of its own context as a wrong candidate."""


class Ranker(nn.Module):
    """A subclass defines `encode_candidates` and `forward`. `stm.config` registers Turnpath's."""

    encodes_messages_alike = False
    """Whether `forward` also takes messages that `encode_candidates` has encoded."""

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__()
        self.config, self.sizes = config, sizes
        if sizes.offers_none:
            self.none_bias = nn.Parameter(torch.zeros(()))
        if config.name not in RANKERS.own:
            self.register_forward_hook(_check_scores)
            self.__dict__["encode_candidates"] = partial(_checked_encoding, self)

    @classmethod
    def untrained(
        cls, config: ModelConfig, idf: Tensor, word_vectors: Callable[[], Tensor], offers_none: bool
    ) -> Self:
        """Build a network for a new vocabulary, with `word_vectors()` in each `WordEmbedding`.

        `idf` has a value for each word of the vocabulary, and a last one for any other word.
        """
        vectors = word_vectors()
        network = cls(config, Sizes(len(vectors), vectors.shape[1], offers_none))
        for module in network.modules():
            if isinstance(module, WordEmbedding):
                module.table.weight.data.copy_(vectors)
        return network

    def training_phases(self, config: TrainingConfig) -> list[Phase]:
        """Give the runs of the training loop in their order. With none, nothing is trained."""
        return [Phase("training", config)]

    def parameter_groups(self, config: TrainingConfig) -> list[dict[str, Any]]:
        """Give the optimiser's groups of weights, each with its learning rate."""
        return [{"params": list(self.parameters()), "lr": config.learning_rate}]

    def own_weights(self) -> AbstractContextManager[None]:
        """Leave a pretrained encoder, which is saved apart, out of `state_dict` in this block."""
        return nullcontext()

    @property
    def device(self) -> torch.device:
        return next(iter(self.state_dict().values())).device

    def encode_candidates(self, text: Sequences) -> Sequences:
        """Do the work on the candidates that needs no context, so that it can be reused."""
        raise NotImplementedError

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        """Give a score [pairs] for each context with each of its encoded candidates."""
        raise NotImplementedError

    def none_score(self, option_counts: Tensor) -> Tensor:
        """Give the score of NONE, which rises with the number of candidates."""
        return self.none_bias + send(option_counts.log(), self.none_bias.device)


def ranker_class(name: str) -> type[Ranker]:
    """Import and give the network that `stm.model.name` stands for."""
    return RANKERS.subclass(name, Ranker, "encode_candidates", "forward")


def _checked_encoding(network: Ranker, text: Sequences) -> Sequences:
    encoded = type(network).encode_candidates(network, text)
    if not isinstance(encoded, Sequences) or len(encoded.lengths) != len(text.lengths):
        cause = "must give `Sequences` from `encode_candidates`, with one sequence for each text."
        raise RANKERS.refusal(network.config.name, cause)
    return encoded


def _check_scores(network: Ranker, arguments: tuple[Any, ...], scores: object) -> None:
    name, count = network.config.name, len(arguments[0].offered)
    if not isinstance(scores, Tensor) or scores.shape != (count,):
        given = list(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
        raise RANKERS.refusal(
            name, f"gave {given}, but must give a score for each pair: [{count}]."
        )
    if not scores.isfinite().all():
        raise RANKERS.refusal(name, "gave a score that is not finite.")
