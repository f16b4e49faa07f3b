"""Texts as word ids, and the initial word embeddings."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch

from dialogcore.text.cleanup import split_words
from dialogcore.text.tfidf import smoothed_idf
from dialogcore.text.vocabulary import MARKERS, PAD, Vocabulary
from stm.model.encoders import TOKEN_SCALE
from stm.model.inputs import Sequences

FindVectors = Callable[[Sequence[str]], np.ndarray]
"""Words to [words, width], with zeros for a word that has no vector."""

# The weight of a word's hashed spelling, which separates it from words with similar vectors.
_SPELLING_SHARE = 0.5


def words_of(text: str) -> list[str]:
    # A blank message is still a turn.
    return split_words(text) or [MARKERS[PAD]]


def spelling_bits(words: Sequence[str], width: int) -> np.ndarray:
    """Hash each word to `width` bits, [words, width / 8], in the same way on every machine."""
    size = math.ceil(width / 8)
    digests = b"".join(hashlib.shake_128(word.encode()).digest(size) for word in words)
    return np.frombuffer(digests, np.uint8).reshape(len(words), size)


def _signs(bits: np.ndarray, width: int) -> np.ndarray:
    return np.unpackbits(bits, axis=1, count=width).view(np.int8) * np.int8(2) - np.int8(1)


def spelling_vectors(words: Sequence[str], width: int) -> torch.Tensor:
    """Give the embeddings [words, width] that these words have while outside the vocabulary."""
    return torch.from_numpy(_signs(spelling_bits(words, width), width)) * TOKEN_SCALE


def token_numbers(lengths: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Give the indices of these texts' tokens, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


class WordTexts:
    """Words outside the vocabulary get ids of their own, past its end."""

    def __init__(
        self, texts: Sequence[str], vocabulary: Vocabulary, width: int, max_words: int
    ) -> None:
        ids = {word: number for number, word in enumerate(vocabulary.words)}
        flat: list[int] = []
        whole_lengths = []
        for words in map(words_of, texts):
            flat += [ids.setdefault(word, len(ids)) for word in words[:max_words]]
            whole_lengths.append(len(words))
        self.lengths = np.minimum(whole_lengths, max_words)
        self.cut = int((self.lengths < whole_lengths).sum())
        self._starts = self.lengths.cumsum() - self.lengths
        self._ids, self._bits, self._width = np.array(flat), spelling_bits(list(ids), width), width

    def take(self, numbers: np.ndarray) -> Sequences:
        """Give two layers: ids [tokens], and their spellings' signs [tokens, width]."""
        ids = self._ids[token_numbers(self.lengths[numbers], self._starts[numbers])]
        layers = [ids, _signs(self._bits[ids], self._width)]
        return Sequences(torch.from_numpy(self.lengths[numbers]), list(map(torch.tensor, layers)))


def count_words(texts: Sequence[str], min_count: int) -> tuple[Vocabulary, np.ndarray]:
    """Give the words in at least `min_count` texts, and their inverse document frequencies.

    Those are scaled so that the last, which stands for any other word, is 1.
    """
    counts = Counter(word for text in texts for word in set(words_of(text)))
    vocabulary = Vocabulary.of_counts(counts, min_count)
    found = np.array([counts[word] for word in vocabulary.words] + [0])
    idf = smoothed_idf(found, len(texts))
    return vocabulary, idf / idf[-1]


def initial_vectors(vocabulary: Vocabulary, idf: np.ndarray, find: FindVectors) -> torch.Tensor:
    """Give centred pretrained vectors, scaled by idf so that rare words match more strongly."""
    vectors = _unit(find(vocabulary.words).astype(np.float32))
    found, width = vectors.any(axis=1), vectors.shape[1]
    if found.any():
        # What all words share would make any two match.
        vectors[found] = _unit(vectors[found] - vectors[found].mean(axis=0))
    spelled = _signs(spelling_bits(vocabulary.words, width), width) / math.sqrt(width)
    lengths = TOKEN_SCALE * math.sqrt(width) * idf[:-1, None]
    return torch.tensor(_unit(vectors + _SPELLING_SHARE * spelled) * lengths, dtype=torch.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-8)
