"""Choosing one answer among those that the search ended with."""

import math
from collections import Counter

from pdc.config import SearchConfig
from pdc.inference.consensus import consensus
from pdc.inference.expected_cider import expected_cider
from pdc.inference.search import Decoded
from pdc.model.folder import SavedModel

# Beams hold too little of the model's probability, and too much of that in the shortest ones.
TEMPERATURE = 3


def choose_answer(
    model: SavedModel, found: Decoded, search: SearchConfig
) -> tuple[str, dict[str, float]]:
    """Give the answer, and each beam's text with the score that a reranker may add to."""
    beams, samples = (list(map(model.text, part)) for part in (found.beams, found.samples))
    # Two beams of subword tokens may spell one text. The first, which is better, counts.
    scores = {text: found.scores[beams.index(text)] for text in beams}
    if not search.expected_cider:
        return consensus(beams, samples) if samples else beams[0], scores
    log_p = found.log_probabilities(search)
    weights = {
        text: math.exp((log_p[beams.index(text)] - max(log_p)) / TEMPERATURE) for text in beams
    }
    scores = expected_cider(scores, Counter(samples) or weights, model.frequencies)
    return max(scores, key=scores.__getitem__), scores
