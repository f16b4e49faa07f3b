"""Minimum Bayes risk: choosing the answer that agrees best with the model's own samples."""

from collections.abc import Sequence

from pdc.inference.ngrams import ORDERS, count_ngrams, scored_words


def consensus(candidates: Sequence[str], samples: Sequence[str]) -> str:
    """Give the text nearest to the samples, by cosines of 1- to 4-grams. The first wins ties."""
    vectors = {text: _unit_grams(text) for text in (*candidates, *samples)}
    pooled: dict[str, float] = {}
    for sample in samples:
        for gram, weight in vectors[sample].items():
            pooled[gram] = pooled.get(gram, 0) + weight

    def agreement(text: str) -> float:
        # A sample's agreement with itself doesn't count.
        own = text not in candidates
        total = sum(w * (pooled.get(gram, 0) - own * w) for gram, w in vectors[text].items())
        return total / max(len(samples) - own, 1)

    return max(vectors, key=agreement)


def _unit_grams(text: str) -> dict[str, float]:
    words = scored_words(text)
    weights: dict[str, float] = {}
    for n in ORDERS:
        counts = count_ngrams(words, n)
        length = sum(count**2 for count in counts.values()) ** 0.5
        weights |= {gram: count / length for gram, count in counts.items()}
    return weights
