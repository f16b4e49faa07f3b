"""Sufficient statistics of the answer scores, from which the bootstrap can score any resample."""

from collections.abc import Hashable, Sequence

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from dialogcore.reports.bootstrap import group_sums
from pdc.evaluation.matching import Pair
from pdc.evaluation.scores import tokenise

NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")


def sufficient_statistics(
    pairs: Sequence[Pair], protocol: str, dialogues: Sequence[Hashable]
) -> np.ndarray:
    """Give a row of sums for each dialogue, from which any set of dialogues can be scored."""
    return group_sums(answer_statistics(pairs, protocol)[0], dialogues)


def answer_statistics(pairs: Sequence[Pair], protocol: str) -> tuple[np.ndarray, dict[str, str]]:
    """Give each answer's statistics [answers, 12] for `group_sums`, and a note if Java failed."""
    answers, references, notes = tokenise(pairs, protocol)
    rouge, cider = (scorer.compute_score(references, answers)[1] for scorer in (Rouge(), Cider()))
    rows = []
    for index in range(len(pairs)):
        grams = cook_test(answers[index][0], cook_refs(references[index]), eff="closest")
        bleu = [*grams["correct"], *grams["guess"], grams["testlen"], grams["reflen"]]
        rows.append([*bleu, rouge[index], cider[index]])
    return np.array(rows, float), notes


def scores_of(sums: np.ndarray) -> np.ndarray:
    """Turn sums [..., 13] into scores [..., 6], with pycocoevalcap's guards against zeros."""
    correct, guessed, length, reference_length, means, count = np.split(
        sums, [4, 8, 9, 10, 12], axis=-1
    )
    precisions = ((correct + 1e-15) / (guessed + 1e-9)).cumprod(-1) ** (1 / np.arange(1, 5))
    brevity = np.exp(np.minimum(1 - (reference_length + 1e-9) / (length + 1e-15), 0))
    return np.concatenate([precisions * brevity, means / count], axis=-1)
