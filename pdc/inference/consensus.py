"""Minimum Bayes risk: choosing the answer that agrees best with the model's own samples."""

from collections import Counter
from collections.abc import Sequence

_Gram = tuple[str, ...]


def consensus(candidates: Sequence[str], samples: Sequence[str]) -> str:
    """Give the text nearest to the samples, by cosines of 1- to 4-grams. The first wins ties."""
    vectors = {text: _unit_grams(text) for text in (*candidates, *samples)}
    pooled: dict[_Gram, float] = {}
    for sample in samples:
        for gram, weight in vectors[sample].items():
            pooled[gram] = pooled.get(gram, 0) + weight

    def agreement(text: str) -> float:
        # A sample's agreement with itself doesn't count.
        own = text not in candidates
        total = sum(w * (pooled.get(gram, 0) - own * w) for gram, w in vectors[text].items())
        return total / max(len(samples) - own, 1)

    return max(vectors, key=agreement)


def _unit_grams(text: str) -> dict[_Gram, float]:
    words = [word for word in text.split() if any(map(str.isalnum, word))]
    weights: dict[_Gram, float] = {}
    for n in range(1, 5):
        counts = Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))
        length = sum(count**2 for count in counts.values()) ** 0.5
        weights |= {gram: count / length for gram, count in counts.items()}
    return weights
