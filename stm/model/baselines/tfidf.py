"""The simplest baseline: the cosine of a context's and a candidate's TF-IDF vectors."""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from dialogcore.text.tfidf import term_weights
from stm.config import ModelConfig, TrainingConfig
from stm.model.inputs import Pairs, Sequences
from stm.model.ranker import Phase, Ranker, Sizes


class TfIdf(Ranker):
    idf: Tensor

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        # The last stands for every word outside the vocabulary.
        self.register_buffer("idf", torch.ones(sizes.words + 1))

    @classmethod
    def untrained(
        cls, config: ModelConfig, idf: Tensor, word_vectors: Callable[[], Tensor], offers_none: bool
    ) -> Self:
        network = cls(config, Sizes(len(idf) - 1, width=1, offers_none=False))
        network.idf.copy_(idf)
        return network

    def training_phases(self, config: TrainingConfig) -> list[Phase]:
        return []

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Format 1 saved the buffer under another name.
        if f"{prefix}rarity" in state:
            state[f"{prefix}idf"] = state.pop(f"{prefix}rarity")
        super()._load_from_state_dict(state, prefix, *rest)

    def encode_candidates(self, text: Sequences) -> Sequences:
        return Sequences(text.lengths, text.layers[:1])

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        context_tokens, context_lengths = pairs.messages.joined(pairs.contexts)
        tokens, lengths = candidates.joined(pairs.offered[:, None])
        ids = torch.cat([pairs.messages.layers[0][context_tokens], candidates.layers[0][tokens]])
        words, columns = ids.unique(return_inverse=True)
        rows = torch.repeat_interleave(torch.cat([context_lengths, lengths])).to(ids.device)
        counts = self.idf.new_zeros(len(context_lengths) + len(lengths), len(words))
        counts.index_put_((rows, columns), self.idf.new_ones(()), accumulate=True)
        idf = self.idf[words.clamp(max=self.sizes.words)]
        vectors = F.normalize(term_weights(counts, idf, torch.log))
        contexts, offered = vectors.split([len(context_lengths), len(lengths)])
        return (contexts[pairs.owners] * offered).sum(1)
