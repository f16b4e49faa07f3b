"""Texts for a Hugging Face encoder: its states if it is frozen, or else subword ids and n-grams."""

import logging
import math
import re
import shutil
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from dialogcore.errors import TurnpathError
from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.hugging_face import load_encoder
from dialogcore.storage.files import published_file
from stm.data.words import token_numbers
from stm.model.inputs import Sequences

_TEXTS_PER_BATCH = 64
_log = logging.getLogger(__name__)
KINDS = 3
"""Words, character 4-grams, and marks of style, in this order."""
MAX_NGRAMS = 320
"""Of each kind, in one text."""
_SHAPES = ((r"[^\W\dA-Z_]+", "a"), ("[A-Z]{2,}", "AA"), ("[A-Z]", "A"), (r"\d+", "0"))
_SHORT_WORD = 4


class PretrainedEncoder:
    def __init__(self, name: str, layers: int, max_words: int) -> None:
        self.tokenizer, self.model = load_encoder(name, "stm.model.pretrained")
        config = self.model.config
        if layers > config.num_hidden_layers:
            raise TurnpathError(
                f"stm.model.layers is {layers}, but '{name}' has only {config.num_hidden_layers}. "
                "Lower it."
            )
        self.chosen = np.linspace(0, config.num_hidden_layers, layers + 1).round().astype(int)
        self.width: int = config.hidden_size
        self.max_tokens = min(max(max_words, 3), self.tokenizer.model_max_length)
        self.max_words = max_words

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def tokenize(self, texts: Sequence[str]) -> tuple[list[list[int]], int]:
        """Give each text's token ids, and the number of texts that were cut."""
        # Users' text stays text, even if it spells one of the encoder's markers.
        options = {"split_special_tokens": True, "return_attention_mask": False}
        whole = self.tokenizer(list(texts), **options)["input_ids"]
        long = [number for number, ids in enumerate(whole) if len(ids) > self.max_tokens]
        for number in long:
            whole[number] = self.tokenizer(
                texts[number], truncation=True, max_length=self.max_tokens, **options
            )["input_ids"]
        return [ids or [self.tokenizer.unk_token_id] for ids in whole], len(long)

    @torch.no_grad()
    def states(self, texts: Sequence[list[int]]) -> list[np.ndarray]:
        """Give each text's states [tokens, layers, width]. The first token holds their mean."""
        device = choose_device()
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, texts)), batch_first=True)
        lengths = torch.tensor(list(map(len, texts)))[:, None]
        real = (torch.arange(ids.shape[1]) < lengths).to(device)
        every = self.model.to(device)(
            input_ids=ids.to(device), attention_mask=real.long(), output_hidden_states=True
        ).hidden_states
        states = torch.stack([every[layer] for layer in self.chosen], 2) * real[..., None, None]
        states[:, 0] = states.sum(1) / lengths[..., None].to(device)
        kept = states.half().cpu().numpy()
        return [rows[: min(len(t), self.max_words)] for rows, t in zip(kept, texts, strict=True)]


class FeatureTexts:
    """Holds texts as a frozen encoder's states, computed once and kept on disk."""

    def __init__(self, texts: Sequence[str], encoder: PretrainedEncoder, file: Path) -> None:
        """A `file` of the right size is reused, so it must belong to these texts and encoder."""
        tokens, self.cut = encoder.tokenize(texts)
        self.lengths = np.minimum(list(map(len, tokens)), encoder.max_words)
        self._starts, self._file = self.lengths.cumsum() - self.lengths, file
        self._shape = (int(self.lengths.sum()), len(encoder.chosen), encoder.width)
        if file.exists() and file.stat().st_size != 2 * math.prod(self._shape):
            _log.warning("%s: the cached features are damaged, so they are computed again.", file)
            file.unlink()
        if not file.exists():
            self._compute(tokens, encoder)

    def _compute(self, tokens: list[list[int]], encoder: PretrainedEncoder) -> None:
        token_bytes = 2 * math.prod(self._shape[1:])
        with published_file(self._file) as draft, draft.open("wb") as out:
            if (needed := token_bytes * self._shape[0]) > shutil.disk_usage(draft.parent).free:
                raise TurnpathError(
                    f"{self._file.parent}: has no room for {needed / 2**30:.1f} GiB of pretrained "
                    "features. Free some, or lower stm.model.layers."
                )
            by_length = np.argsort(self.lengths, kind="stable")
            for start in range(0, len(tokens), _TEXTS_PER_BATCH):
                chosen = by_length[start : start + _TEXTS_PER_BATCH]
                computed = encoder.states([tokens[number] for number in chosen])
                for number, states in zip(chosen, computed, strict=True):
                    out.seek(self._starts[number] * token_bytes)
                    out.write(states.tobytes())

    def take(self, numbers: np.ndarray) -> Sequences:
        """Give these texts as one layer of shape [tokens, chosen layers, width]."""
        # Mapped anew each time, so that the process doesn't hold on to pages that it has read.
        features = np.memmap(self._file, np.float16, "r", shape=self._shape)
        rows = features[token_numbers(self.lengths[numbers], self._starts[numbers])]
        return Sequences(torch.from_numpy(self.lengths[numbers]), [torch.from_numpy(rows)])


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
    """Holds texts as subword ids for an encoder that is trained, with hashed n-grams.

    An uncased encoder sees no rare word whole, nor how its author capitalises and punctuates.
    """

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
