"""Choosing one answer among those that the search ended with."""

from collections import Counter

from pdc.config import SearchConfig
from pdc.inference.consensus import consensus
from pdc.inference.expected_cider import expected_cider
from pdc.inference.search import Decoded
from pdc.model.folder import SavedModel


def choose_answer(
    model: SavedModel, found: Decoded, search: SearchConfig
) -> tuple[str, dict[str, float]]:
    """Give the answer, and each beam's text with the score that a reranker may add to."""
    beams, samples = (list(map(model.text, part)) for part in (found.beams, found.samples))
    # Two beams of subword tokens may spell one text. The first, which is better, counts.
    scores = {text: found.scores[beams.index(text)] for text in beams}
    if not search.expected_cider:
        return consensus(beams, samples) if samples else beams[0], scores
    # Beams count alike. Weighted by probability, the shortest would decide.
    scores = expected_cider(scores, Counter(samples or beams), model.frequencies)
    return max(scores, key=scores.__getitem__), scores
