"""BLEU, METEOR, ROUGE-L and CIDEr under the DSTC7 and DSTC8 protocols.

The tokeniser and METEOR run from the jars that pycocoevalcap ships, without its wrappers. One of
those writes into site-packages and ignores a failed run; the other hides why METEOR died, and then
hangs on its own lock.
"""

import re
import subprocess
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor import meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer import ptbtokenizer
from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import group_sums
from dialogcore.text.cleanup import split_words
from pdc.evaluation.matching import Pair, read_pairs

# Tokens deleted from answers, but not from references. DSTC7's scorer left its dot unescaped,
# so it deletes every one-character token. Published scores depend on that.
_DELETED = {"dstc7": re.compile("."), "dstc8": re.compile(r"[,.]")}
VALIDATION_PROTOCOL = "dstc8"

_Texts = dict[int, list[str]]
NAMES = ("Bleu_1", "Bleu_2", "Bleu_3", "Bleu_4", "ROUGE_L", "CIDEr")
# METEOR reads back numbers that it printed, which fails in a locale with decimal commas.
_JAVA = ["java", "-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8"]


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


class JavaError(Exception):
    pass


def ptb_tokens(texts: Sequence[str]) -> list[list[str]]:
    jar = Path(ptbtokenizer.__file__).with_name(ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR)
    program = ["edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = "".join(f"{' '.join(text.split())}\n" for text in texts)
    try:
        done = subprocess.run(
            [*_JAVA, "-cp", str(jar), *program],
            input=lines.encode(errors="replace"),
            capture_output=True,
        )
    except OSError:
        raise JavaError("Java is not installed") from None
    tokenised = done.stdout.decode().splitlines()
    if done.returncode or len(tokenised) != len(texts):
        raise JavaError(f"Java could not run the PTB tokeniser: {_stderr_summary(done.stderr)}")
    return [line.split(" ") for line in tokenised]


def meteor_score(answers: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    jar = Path(meteor.__file__).with_name(meteor.METEOR_JAR)
    command = [*_JAVA, "-Xmx2G", "-jar", str(jar), "-", "-", "-stdio", "-l", "en", "-norm"]
    # Left to find this file itself, METEOR escapes the path twice, which fails on a space.
    command += ["-a", str(jar.parent / "data" / "paraphrase-en.gz")]
    with tempfile.TemporaryFile() as errors:
        try:
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            ) as process:
                statistics = [
                    _ask(process, ["SCORE", *texts, answer], replies=1)
                    for answer, texts in zip(answers, references, strict=True)
                ]
                # A score for each answer comes first, and then the whole set's.
                return float(_ask(process, ["EVAL", *statistics], replies=len(answers) + 1))
        except (OSError, ValueError):
            errors.seek(0)
            raise JavaError(f"METEOR stopped: {_stderr_summary(errors.read())}") from None


def _ask(process: subprocess.Popen[bytes], fields: list[str], replies: int) -> str:
    assert process.stdin and process.stdout
    line = " ||| ".join(field.replace("|||", "") for field in fields)
    process.stdin.write(f"{line}\n".encode())
    process.stdin.flush()
    return [process.stdout.readline() for _ in range(replies)][-1].decode().strip()


def _stderr_summary(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())[:200] or "no message"
