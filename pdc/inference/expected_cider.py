"""Minimum Bayes risk under CIDEr-D: scoring each answer against others that could be right."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from pdc.inference.ngrams import ORDERS, count_ngrams, scored_words

# The width of CIDEr-D's penalty on a difference in length.
_SIGMA = 6
# Enough to tell common n-grams from rare ones, and a bound on the table's size.
_MAX_TEXTS, _MAX_WORDS = 50_000, 50


@dataclass
class DocumentFrequencies:
    """Of n-grams in the training answers. An empty table weighs all n-grams alike."""

    texts: int = 0
    counts: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, answers: Iterable[str]) -> "DocumentFrequencies":
        texts = [scored_words(answer)[:_MAX_WORDS] for answer in islice(answers, _MAX_TEXTS)]
        counts = Counter(gram for words in texts for n in ORDERS for gram in count_ngrams(words, n))
        # CIDEr gives an n-gram of one text the weight of an unseen one.
        return cls(len(texts), {gram: count for gram, count in counts.items() if count > 1})

    def idf(self, gram: str) -> float:
        return math.log(self.texts / self.counts.get(gram, 1)) if self.texts else 1


def expected_cider(
    candidates: Iterable[str], references: Mapping[str, float], frequencies: DocumentFrequencies
) -> dict[str, float]:
    """Give each candidate's mean CIDEr-D against the `references`, which have weights."""
    others = [(_Weighted(text, frequencies), weight) for text, weight in references.items()]
    total, scores = sum(references.values()), {}
    for text in candidates:
        own = _Weighted(text, frequencies)
        scores[text] = sum(weight * own.cider(other) for other, weight in others) / total
    return scores


class _Weighted:
    """A text's TF-IDF weights for each order of n-gram."""

    def __init__(self, text: str, frequencies: DocumentFrequencies) -> None:
        words = scored_words(text)
        self.length = len(words)
        self.weights = [
            {gram: count * frequencies.idf(gram) for gram, count in count_ngrams(words, n).items()}
            for n in ORDERS
        ]
        self.norms = [math.hypot(*weights.values()) or 1 for weights in self.weights]

    def cider(self, reference: "_Weighted") -> float:
        orders = zip(self.weights, reference.weights, self.norms, reference.norms, strict=True)
        cosines = (
            sum(
                min(weight, theirs[gram]) * theirs[gram]
                for gram, weight in own.items()
                if gram in theirs
            )
            / (own_norm * their_norm)
            for own, theirs, own_norm, their_norm in orders
        )
        penalty = math.exp(-((self.length - reference.length) ** 2) / (2 * _SIGMA**2))
        return 10 * penalty * sum(cosines) / len(ORDERS)
