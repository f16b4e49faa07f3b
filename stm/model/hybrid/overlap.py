"""Exact matches: how many rare words, word parts and marks of style two texts share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialogcore.text.tfidf import smoothed_idf
from stm.data.pretrained import KINDS

OVERLAPS = 2 * KINDS
_IDF_BUCKETS = 2**18


class NgramOverlap(nn.Module):
    idf: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("idf", torch.ones(KINDS, _IDF_BUCKETS))

    def count(self, batches: Iterable[Tensor]) -> None:
        """Set the inverse document frequencies from batches of hashes [texts, KINDS, n-grams]."""
        found, texts = torch.zeros_like(self.idf), 0
        for hashes in batches:
            texts += len(hashes)
            for counts, own in zip(found, hashes.unbind(1), strict=True):
                counts += torch.bincount(own[own > 0] % _IDF_BUCKETS, minlength=_IDF_BUCKETS)
        idf = smoothed_idf(found.clamp(max=texts).cpu().numpy(), texts)
        self.idf.copy_(torch.from_numpy(idf / idf.max()))

    def forward(self, messages: Tensor, candidates: Tensor) -> Tensor:
        """Give [messages, candidates, OVERLAPS]: each kind's TF-IDF cosine and log dot product.

        A text's n-grams are distinct, so each one's term weight is its idf.
        """
        overlaps = []
        for idf, left, right in zip(
            self.idf, messages.unbind(1), candidates.unbind(1), strict=True
        ):
            left_idf, right_idf = (idf[own % _IDF_BUCKETS] * (own > 0) for own in (left, right))
            known, rows = right.unique(return_inverse=True)
            table = idf.new_zeros(len(known), len(right)).scatter_(0, rows.T, right_idf.T)
            places = torch.searchsorted(known, left.contiguous()).clamp(max=len(known) - 1)
            shared = left_idf * (known[places] == left)
            dots = F.embedding_bag(places, table, per_sample_weights=shared, mode="sum")
            norms = left_idf.norm(dim=1)[:, None] * right_idf.norm(dim=1)
            # Scaled to about 1 for a telling match, as the other similarities are.
            overlaps += [5 * dots / norms.clamp(min=1e-6), 2 * dots.log1p()]
        return torch.stack(overlaps, -1)
