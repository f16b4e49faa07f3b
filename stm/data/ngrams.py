"""Texts as subword ids for an encoder that is trained, with hashed n-grams for exact matching.

An uncased encoder sees neither a rare word whole, nor how its author capitalises and punctuates.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import torch

from stm.data.pretrained import PretrainedEncoder
from stm.data.words import token_numbers
from stm.model.inputs import Sequences

KINDS = 3
"""Words, character 4-grams, and marks of style, in this order."""
MAX_NGRAMS = 320
"""Of each kind, in one text."""
_SHAPES = ((r"[^\W\dA-Z_]+", "a"), ("[A-Z]{2,}", "AA"), ("[A-Z]", "A"), (r"\d+", "0"))
_SHORT_WORD = 4


def ngrams(text: str) -> list[list[int]]:
    """Give the text's distinct n-grams of each kind, as hashes above 0."""
    shape, lower = text, f" {text.lower()} "
    for pattern, mark in _SHAPES:
        shape = re.sub(pattern, mark, shape)
    short = (f" {word}" for word in re.findall(r"[\w']+", text) if len(word) <= _SHORT_WORD)
    style = chain(short, *(_runs(f"\2{shape}\3", size) for size in (1, 2, 3)))
    return [_hashes(kind) for kind in (re.findall(r"\w+", lower), _runs(lower, 4), style)]


def _runs(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


def _hashes(items: Iterable[str]) -> list[int]:
    kept = list(dict.fromkeys(items))[:MAX_NGRAMS]
    return [zlib.crc32(item.encode(errors="replace")) >> 1 or 1 for item in kept]


class SubwordTexts:
    def __init__(self, texts: Sequence[str], encoder: PretrainedEncoder) -> None:
        tokens, self.cut = encoder.tokenize(texts)
        tokens = [ids[: encoder.max_words] for ids in tokens]
        self.lengths = np.array(list(map(len, tokens)))
        self._starts = self.lengths.cumsum() - self.lengths
        self._ids = np.fromiter(chain.from_iterable(tokens), np.int64)
        found = [np.array(kind, np.int32) for text in texts for kind in ngrams(text)]
        counts = np.array(list(map(len, found)))
        self._hashes = np.concatenate(found)
        self._counts = counts.reshape(-1, KINDS)
        self._hash_starts = (counts.cumsum() - counts)[::KINDS]

    def take(self, numbers: np.ndarray) -> Sequences:
        """Give two layers: ids [tokens], and hashes [texts, KINDS, MAX_NGRAMS] padded with 0."""
        ids = self._ids[token_numbers(self.lengths[numbers], self._starts[numbers])]
        counts = self._counts[numbers]
        hashes = np.zeros((len(numbers), KINDS, MAX_NGRAMS), np.int32)
        places = token_numbers(counts.sum(1), self._hash_starts[numbers])
        hashes[np.arange(MAX_NGRAMS) < counts[..., None]] = self._hashes[places]
        layers = [torch.from_numpy(ids), torch.from_numpy(hashes)]
        return Sequences(torch.from_numpy(self.lengths[numbers]), layers)
