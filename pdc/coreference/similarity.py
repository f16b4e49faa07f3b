"""A word's similarity to each broad class of words, by the spaCy model's vectors."""

from functools import cache, lru_cache

import numpy as np

from dialogcore.errors import TurnpathError
from dialogcore.text.vectors import spacy_vectors

_CLASSES = {
    "person": "man woman child player worker",
    "animal": "dog horse giraffe bird cow",
    "vehicle": "car bus train plane boat",
    "food": "pizza cake sandwich fruit soup",
    "object": "chair phone bottle bag clock",
    "clothing": "shirt hat jacket shoes dress",
    "place": "room street kitchen park building",
    "landscape": "sky grass water trees snow",
    "weather": "sunny cloudy rainy weather cold",
    "time": "daytime night morning winter day",
    "location": "indoors outdoors outside inside",
    "picture": "photo picture image camera",
    "color": "color red white blue brown",
    "size": "large small tall old new",
    "material": "wooden metal plastic brick",
    "judgement": "hard important possible great tough",
    "abstract": "idea experience support life reason",
}


class Similarity:
    def __init__(self, spacy_model: str) -> None:
        try:
            self._vectors = spacy_vectors(spacy_model)
        except TurnpathError:
            # A model without vectors. The ranker is fitted to do without them too.
            self._vectors = None
        self.unit_vector = lru_cache(maxsize=20_000)(self._unit_vector)
        self.classes = lru_cache(maxsize=20_000)(self._classes)
        means = np.array([sum(map(self.unit_vector, words.split())) for words in _CLASSES.values()])
        self._centroids = means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)

    def _unit_vector(self, lemma: str) -> np.ndarray:
        """Give the lemma's unit vector, or zeros if it has none."""
        if self._vectors is None:
            return np.zeros(1)
        if lemma not in self._vectors:
            return np.zeros(self._vectors.vector_size)
        vector = np.array(self._vectors[lemma], float)
        return vector / max(np.linalg.norm(vector), 1e-9)

    def _classes(self, lemma: str, prefix: str) -> dict[str, float]:
        """Give the lemma's centred cosine with each class, as features whose names start so."""
        cosines = self._centroids @ self.unit_vector(lemma)
        if not cosines.any():
            return {}
        centred = (4 * (cosines - cosines.mean())).tolist()
        return {f"{prefix}~{name}": value for name, value in zip(_CLASSES, centred, strict=True)}


load_similarity = cache(Similarity)
