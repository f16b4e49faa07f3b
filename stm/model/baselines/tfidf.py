"""The floor: the cosine of a context's and a candidate's word counts, weighted by rarity."""

import torch
from torch import Tensor
from torch.nn import functional as F

from stm.config import ModelConfig
from stm.model.inputs import Pairs, Sequences
from stm.model.ranker import Ranker, Sizes


class TfIdf(Ranker):
    rarity: Tensor

    def __init__(self, config: ModelConfig, sizes: Sizes) -> None:
        super().__init__(config, sizes)
        # The last stands for every word outside the vocabulary.
        self.register_buffer("rarity", torch.ones(sizes.words + 1))

    def encode_candidates(self, text: Sequences) -> Sequences:
        return Sequences(text.lengths, text.layers[:1])

    def forward(self, pairs: Pairs, candidates: Sequences) -> Tensor:
        context_tokens, context_lengths = pairs.messages.joined(pairs.contexts)
        tokens, lengths = candidates.joined(pairs.offered[:, None])
        ids = torch.cat([pairs.messages.layers[0][context_tokens], candidates.layers[0][tokens]])
        words, columns = ids.unique(return_inverse=True)
        rows = torch.repeat_interleave(torch.cat([context_lengths, lengths])).to(ids.device)
        counts = self.rarity.new_zeros(len(context_lengths) + len(lengths), len(words))
        counts.index_put_((rows, columns), self.rarity.new_ones(()), accumulate=True)
        damped = torch.where(counts > 0, 1 + counts.log(), 0)
        vectors = F.normalize(damped * self.rarity[words.clamp(max=self.sizes.words)])
        contexts, offered = vectors.split([len(context_lengths), len(lengths)])
        return (contexts[pairs.owners] * offered).sum(1)
