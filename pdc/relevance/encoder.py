"""The pretrained models of the settings `relevance_encoder` and `relevance_reranker`."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from dialogcore.runtime.hugging_face import MODEL_OPTIONS, loading

_MAX_TOKENS, _MAX_PAIR_TOKENS = 256, 160
# The tokenizer is spared text that it would cut off.
_MAX_CHARACTERS = 30 * _MAX_TOKENS
_UNRELATED = (
    *("How do I get a wine stain out of linen?", "The server restarts every night at three."),
    *("My niece passed her driving test!", "Which planets have rings?"),
    *("We should agree on the budget first.", "He missed a penalty in the last minute."),
    *("Is it too late to plant tulips?", "I could not put that novel down."),
)


class SentenceEncoder:
    """A sentence-transformers model, with its own pooling and prompts."""

    def __init__(self, name: str) -> None:
        with loading(name, "graph.relevance_encoder", "a sentence encoder"):
            # It takes seconds to import, and the default has no use for it.
            from sentence_transformers import SentenceTransformer

            self._model: Any = SentenceTransformer(
                name, device="cpu", model_kwargs=dict(MODEL_OPTIONS)
            )
        self._model.max_seq_length = min(self._model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        asked, said = self.encode(_UNRELATED, True), self.encode(_UNRELATED, False)
        self.is_symmetric = np.array_equal(asked, said)
        self._baseline = float((asked @ said.T)[~np.eye(len(said), dtype=bool)].mean())

    def encode(self, texts: Sequence[str], as_queries: bool) -> np.ndarray:
        """Give a unit vector for each text, as [texts, width]."""
        encode = self._model.encode_query if as_queries else self._model.encode_document
        cut = [text[:_MAX_CHARACTERS] for text in texts]
        return encode(cut, normalize_embeddings=True, show_progress_bar=False).astype(np.float32)

    def similarity(self, queries: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """Give cosines on a scale where unrelated texts have 0, which e5 would give about 0.75."""
        return ((queries @ turns.T).astype(float) - self._baseline) / max(1 - self._baseline, 1e-3)


sentence_encoder = cache(SentenceEncoder)


class Embeddings:
    """Embeds each text once. `vectors` has those that were asked for, by a digest of the text."""

    def __init__(self, name: str, earlier: Mapping[str, np.ndarray] | None = None) -> None:
        self.name, self._earlier = name, earlier or {}
        self.vectors: dict[str, np.ndarray] = {}

    def of(self, texts: Sequence[str], as_queries: bool = False) -> np.ndarray:
        encoder = sentence_encoder(self.name)
        kind = f"{self.name}\0{as_queries and not encoder.is_symmetric}\0"
        keys = [hashlib.sha256((kind + text).encode()).hexdigest()[:32] for text in texts]
        self.vectors |= {key: self._earlier[key] for key in keys if key in self._earlier}
        if new := {k: text for k, text in zip(keys, texts, strict=True) if k not in self.vectors}:
            self.vectors.update(zip(new, encoder.encode([*new.values()], as_queries), strict=True))
        return np.array([self.vectors[key] for key in keys])


@cache
def cross_encoder(name: str) -> Any:
    with loading(name, "graph.relevance_reranker", "a cross-encoder"):
        from sentence_transformers import CrossEncoder

        model = CrossEncoder(
            name, device="cpu", model_kwargs=dict(MODEL_OPTIONS), max_length=_MAX_PAIR_TOKENS
        )
        if model.num_labels != 1:
            raise ValueError(f"it gives {model.num_labels} scores for a pair, and not one")
        return model


def pair_logits(name: str, query: str, texts: Sequence[str]) -> np.ndarray:
    """Give a cross-encoder's logit that each text answers the query."""
    pairs = [(query[:_MAX_CHARACTERS], text[:_MAX_CHARACTERS]) for text in texts]
    model = cross_encoder(name)
    return model.predict(pairs, activation_fn=lambda logits: logits, show_progress_bar=False)
