"""BLEU, METEOR, ROUGE-L and CIDEr under the DSTC7 and DSTC8 protocols."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS

from dialogcore.errors import TurnpathError
from dialogcore.text.cleanup import split_words
from pdc.evaluation.java import JavaError, meteor_score, ptb_tokens
from pdc.evaluation.matching import Pair, read_pairs

# Tokens deleted from answers, but not from references. DSTC7's scorer left its dot unescaped,
# so it deletes every one-character token. Published scores depend on that.
_DELETED = {"dstc7": re.compile("."), "dstc8": re.compile(r"[,.]")}
VALIDATION_PROTOCOL = "dstc8"

_Texts = dict[int, list[str]]


def score_file(result: Path, references: Path, protocol: str) -> dict[str, Any]:
    pairs, model = read_pairs(result, references)
    if not any(re.search(r"\w", text) for pair in pairs for text in pair.references):
        raise TurnpathError(f"{references}: no reference has any words. Check the file.")
    return score_pairs(pairs, protocol) | ({"model": model} if model else {})


def tokenise(pairs: Sequence[Pair], protocol: str) -> tuple[_Texts, _Texts, dict[str, str]]:
    """Give answers and references as the COCO scorers take them, and a note if Java failed."""
    notes = {}
    texts = [
        " ".join(word for word in pair.answer.split() if not _DELETED[protocol].fullmatch(word))
        for pair in pairs
    ]
    texts += [text for pair in pairs for text in pair.references]
    try:
        tokens = ptb_tokens(texts)
    except JavaError as error:
        notes["unofficial"] = f"{error}, so there is no METEOR and the tokeniser is Turnpath's own"
        tokens = [_like_ptb(text) for text in texts]
    lines = (" ".join(word for word in words if word not in PUNCTUATIONS) for words in tokens)
    answers = {index: [next(lines)] for index in range(len(pairs))}
    references = {index: [next(lines) for _ in pair.references] for index, pair in enumerate(pairs)}
    return answers, references, notes


def score_pairs(pairs: Sequence[Pair], protocol: str, meteor: bool = True) -> dict[str, Any]:
    """Give the seven scores. `unofficial` or `no_meteor` says why, if Java failed."""
    answers, references, notes = tokenise(pairs, protocol)
    bleu, _ = Bleu(4).compute_score(references, answers, verbose=0)
    scores: dict[str, Any] = {f"Bleu_{n}": score for n, score in enumerate(bleu, start=1)}
    scores["METEOR"] = None
    if meteor and not notes:
        try:
            said = [answer for (answer,) in answers.values()]
            scores["METEOR"] = meteor_score(said, list(references.values()))
        except JavaError as error:
            notes["no_meteor"] = str(error)
    scores["ROUGE_L"] = float(Rouge().compute_score(references, answers)[0])
    scores["CIDEr"] = float(Cider().compute_score(references, answers)[0])
    return scores | notes


def _like_ptb(text: str) -> list[str]:
    return " ".join(split_words(text)).replace("cannot", "can not").split()
