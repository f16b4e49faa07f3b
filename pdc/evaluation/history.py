"""Which turns have an answer that needs history. Only the text decides, and no model or graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence, Set
from functools import lru_cache

import pyarrow as pa
from gensim.parsing.porter import PorterStemmer

COMMON_SHARE = 0.01
"""A model can guess a word that is in this share of the training replies."""

_stem = lru_cache(100_000)(PorterStemmer().stem)


def common_words(replies: Sequence[str]) -> set[str]:
    """Give the stems that are too frequent in the training replies to show a use of history."""
    counts = Counter(word for reply in replies for word in _stems(reply))
    return {word for word, count in counts.items() if count >= COMMON_SHARE * len(replies)}


def needs_history(
    turns: pa.Table,
    ids: Sequence[tuple[str, int]],
    references: Sequence[Sequence[str]],
    common: Set[str],
) -> list[bool]:
    """Say of each (dialogue, turn) of one split's sorted `turns` whether it needs history.

    It does if its first reference has a word that is not `common`, that the question lacks, and
    that an earlier turn has.
    """
    wanted, questions = set(ids), {}
    first_said: dict[str, dict[str, int]] = defaultdict(dict)
    dialogues = {dialogue for dialogue, _ in ids}
    for row in turns.select(
        ["dialogue_id", "turn", "question", "answer", "asked_after"]
    ).to_pylist():
        if (dialogue := row["dialogue_id"]) in dialogues:
            asked = _stems(row["question"])
            said = set() if row["asked_after"] else asked | _stems(row["answer"] or "")
            for word in said - common:
                first_said[dialogue].setdefault(word, row["turn"])
            if (dialogue, row["turn"]) in wanted:
                questions[dialogue, row["turn"]] = asked
    return [
        any(
            first_said[dialogue].get(word, turn) < turn
            for word in _stems(texts[0]) - questions[dialogue, turn]
        )
        for (dialogue, turn), texts in zip(ids, references, strict=True)
    ]


def _stems(text: str) -> set[str]:
    return set(map(_stem, re.findall(r"\w+", text.lower())))
