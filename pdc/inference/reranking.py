"""Letting another model choose among the beams. PDC knows it only as a function of texts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pdc.model.folder import SavedModel


@dataclass(kw_only=True)
class RerankedModel(SavedModel):
    """A model whose answers a reranker chooses. It is used wherever a `SavedModel` is."""

    score: Callable[[Sequence[tuple[list[str], list[str]]]], Sequence[Sequence[float]]]
    """From contexts, each with its candidate answers, to the scores of those."""

    def choose(
        self, choices: Sequence[tuple[list[str], Mapping[str, float]]], weight: float
    ) -> Iterator[str]:
        """Yield each context's best beam, by its own score plus the reranker's weighted score."""
        their_scores = self.score([(context, list(beams)) for context, beams in choices])
        for (_, beams), scores in zip(choices, their_scores, strict=True):
            sums = {text: beams[text] + weight * s for text, s in zip(beams, scores, strict=True)}
            yield max(sums, key=sums.__getitem__)
