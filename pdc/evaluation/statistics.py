"""Paired bootstrap intervals: is the gap between two systems more than the luck of the test set?"""

from collections.abc import Hashable, Sequence

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import tokenise

_NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")


def tallies(pairs: Sequence[Pair], protocol: str, dialogues: Sequence[Hashable]) -> np.ndarray:
    """A row of sums for each dialogue, from which any set of dialogues can be scored."""
    answers, references, _ = tokenise(pairs, protocol)
    rouge, cider = (scorer.compute_score(references, answers)[1] for scorer in (Rouge(), Cider()))
    numbers = {dialogue: number for number, dialogue in enumerate(dict.fromkeys(dialogues))}
    rows = np.zeros((len(numbers), 13))
    for index, dialogue in enumerate(dialogues):
        grams = cook_test(answers[index][0], cook_refs(references[index]), eff="closest")
        bleu = [*grams["correct"], *grams["guess"], grams["testlen"], grams["reflen"]]
        rows[numbers[dialogue]] += [*bleu, rouge[index], cider[index], 1]
    return rows


def scores_of(sums: np.ndarray) -> np.ndarray:
    """[..., 13] to the scores [..., 6], with pycocoevalcap's guards against zeros."""
    correct, guessed, said, wanted, means, count = np.split(sums, [4, 8, 9, 10, 12], axis=-1)
    precisions = ((correct + 1e-15) / (guessed + 1e-9)).cumprod(-1) ** (1 / np.arange(1, 5))
    brevity = np.exp(np.minimum(1 - (wanted + 1e-9) / (said + 1e-15), 0))
    return np.concatenate([precisions * brevity, means / count], axis=-1)


def compare(system: np.ndarray, baseline: np.ndarray, samples: int = 2000) -> dict[str, dict]:
    """Each score's 95% interval and its gap to the baseline, from the same draws of dialogues."""
    size = len(system)
    drawn = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), samples)
    own, other = scores_of(drawn @ system), scores_of(drawn @ baseline)
    figures = {
        "intervals": np.percentile(own, [2.5, 97.5], axis=0).T,
        "gaps": scores_of(system.sum(0)) - scores_of(baseline.sum(0)),
        "gap_intervals": np.percentile(own - other, [2.5, 97.5], axis=0).T,
    }
    return {key: dict(zip(_NAMES, value.tolist(), strict=True)) for key, value in figures.items()}
