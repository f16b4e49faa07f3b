"""NOESIS subtask 2: retrieving a shortlist from one shared pool, and ranking it with a model."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from dialogcore.runtime.batch_sizes import BATCH_TOKENS
from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.runtime.devices import choose_device
from dialogcore.runtime.gpu_memory import explaining_out_of_memory
from dialogcore.runtime.progress import with_progress
from dialogcore.storage.files import published_file
from dialogcore.storage.tables import from_rows
from dialogcore.text.tfidf import TfIdfIndex
from stm.data.batching import pad
from stm.data.examples import Corpus, to_corpus
from stm.data.words import words_of
from stm.inference.ranking import Ranked, ensemble_scores, to_rankings
from stm.model.folder import Model
from stm.model.hybrid.network import HybridSTM

# What a TF-IDF cosine of 1 adds to the hybrid model's dot product.
TFIDF_WEIGHT = 10.0
_TFIDF_TURNS = 9
_TEXTS_PER_BATCH = 1_000
_SCORES_PER_BATCH = 2**23
_log = logging.getLogger(__name__)
SHORTLIST = 100


class PoolIndex:
    """A pool's distinct texts, with the vectors by which they are retrieved.

    Those are TF-IDF vectors and, if one of the `members` is a hybrid model, also that model's.
    They take long to compute, so they are kept in the folder `cache` if one is given.
    """

    def __init__(
        self, members: Sequence[Model], candidates: Sequence[str], cache: Path | None = None
    ) -> None:
        self.places: dict[str, list[int]] = {}
        """For each distinct text, where it stands among the candidates."""
        for place, text in enumerate(candidates):
            self.places.setdefault(text, []).append(place)
        self.texts = list(self.places)
        self._rows = {text: row for row, text in enumerate(self.texts)}
        self._tfidf = TfIdfIndex(list(map(words_of, self.texts)))
        self._model = next((m for m in members if isinstance(m.network, HybridSTM)), None)
        if self._model:
            self._vectors = _cached_vectors(self._model, self.texts, cache).astype(np.float32)

    @property
    def has_vectors(self) -> bool:
        return self._model is not None

    def scores(self, corpus: Corpus, tfidf_weight: float = TFIDF_WEIGHT) -> Iterator[np.ndarray]:
        """Yield each example's retrieval score for every text of the pool."""
        queries = _context_vectors(self._model, corpus) if self._model else None
        size = max(_SCORES_PER_BATCH // len(self.texts), 1)
        for start in range(0, len(corpus.examples), size):
            batch = corpus.examples[start : start + size]
            contexts = [[corpus.texts[number] for number in e.context] for e in batch]
            words = [list(chain(*map(words_of, own[:_TFIDF_TURNS]))) for own in contexts]
            scores = tfidf_weight * self._tfidf.cosines(words)
            if queries is not None:
                scores += queries[start : start + size] @ self._vectors.T
            for row, messages in zip(scores, contexts, strict=True):
                # A pool of replies holds the context's own messages, which match it best of all.
                repeats = list({self._rows[text] for text in messages if text in self._rows})
                if len(repeats) < len(row):
                    row[repeats] = -np.inf
                yield row

    def shortlists(self, corpus: Corpus, size: int) -> list[np.ndarray]:
        """Give the rows of each example's best `size` texts. Earlier rows win ties."""
        found = []
        for scores in self.scores(corpus):
            count = min(size, int(np.isfinite(scores).sum()))
            rows = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            found.append(rows[np.argsort(-scores[rows], kind="stable")[:count]])
        return found


@torch.no_grad()
def _text_vectors(model: Model, texts: Sequence[str]) -> Iterator[torch.Tensor]:
    network = model.network.to(choose_device())
    assert isinstance(network, HybridSTM)
    for start in range(0, len(texts), _TEXTS_PER_BATCH):
        part = texts[start : start + _TEXTS_PER_BATCH]
        read = model.read(part, Path()).take(np.arange(len(part)))
        yield network.text_vectors(read.to(network.device))


@torch.no_grad()
def _context_vectors(model: Model, whole: Corpus) -> np.ndarray:
    network = model.network
    assert isinstance(network, HybridSTM)
    corpus = whole.with_chosen_turns(network.config)
    vectors = torch.cat(list(_text_vectors(model, corpus.texts)))
    turns = pad([example.context for example in corpus.examples]).long()
    roles = pad([example.turn_roles() for example in corpus.examples], 0)
    return network.context_vectors(vectors, turns, roles).cpu().numpy()


def _cached_vectors(model: Model, texts: Sequence[str], cache: Path | None) -> np.ndarray:
    file = cache and cache / f"pool-{_digest(model, texts)}.npy"
    if file and file.exists():
        try:
            return np.load(file)
        except (OSError, ValueError, EOFError):
            _log.warning("%s: the cached vectors are damaged, so they are computed again.", file)
    batches = -(-len(texts) // _TEXTS_PER_BATCH)
    parts = with_progress(_text_vectors(model, texts), batches, "encoding the pool")
    vectors = np.concatenate([part.half().cpu().numpy() for part in parts])
    if file:
        try:
            with published_file(file) as draft, draft.open("wb") as out:
                np.save(out, vectors)
        except OSError as error:
            _log.warning("%s: %s, so the pool's vectors are not cached.", cache, error.strerror)
    return vectors


def _digest(model: Model, texts: Sequence[str]) -> str:
    digest = hashlib.sha256(json.dumps([repr(model.network.config), texts]).encode())
    for weight in model.network.state_dict().values():
        digest.update(weight.cpu().contiguous().numpy().data)
    return digest.hexdigest()[:24]


@explaining_out_of_memory("ranking", BATCH_TOKENS)
def pool_scores(
    members: Sequence[Model], index: PoolIndex, contexts: Corpus, shortlist: int
) -> tuple[list[dict[int, float]], Counter[str]]:
    """Give the scores of each example's shortlist, by place in the pool, and counts of cut texts.

    NONE gets no score, as a shortlist can't show that the pool has no right candidate.
    """
    shortlists = index.shortlists(contexts, shortlist)
    used = np.unique(np.concatenate(shortlists))
    examples = [
        replace(example, options=len(contexts.texts) + used.searchsorted(rows), right=None)
        for example, rows in zip(contexts.examples, shortlists, strict=True)
    ]
    corpus = Corpus([*contexts.texts, *(index.texts[row] for row in used)], examples)
    scores, counts = ensemble_scores(members, corpus)
    by_place = [
        {
            place: score
            for row, score in zip(rows, own, strict=False)
            for place in index.places[index.texts[row]]
        }
        for rows, own in zip(shortlists, scores, strict=True)
    ]
    return by_place, counts


def rank_in_pool(
    members: Sequence[Model],
    index: PoolIndex,
    ids: Sequence[str],
    shortlist: int,
    shard: Mapping[str, pa.Table],
) -> Ranked:
    """Rank a shard's examples against the pool, whose candidates have these `ids`."""

    def rank(tables: Mapping[str, pa.Table]) -> Ranked:
        bare = {**tables, "options": from_rows("options", [])}
        contexts = to_corpus([bare], from_rows("candidates", []))
        scores, counts = pool_scores(members, index, contexts, shortlist)
        own = tables["options"].filter(~pc.field("correct") | pc.field("correct").is_null())
        counts["own_candidates_replaced_by_the_pool"] = len(own)
        named = ({ids[place]: score for place, score in row.items()} for row in scores)
        return to_rankings(tables, named, counts)

    return blaming_dialogue(rank, shard)
