"""The `tokens` table as dependency trees, and the merged phrase of a noun."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import polars as pl

LONG_ANSWER, OPENING = 1_200, 200
"""An answer with a token this far in is long, and its opening has so many characters."""
_NOUN_MODIFIERS = {"compound", "amod", "nmod"}
# Adjectives that pick out or count a thing without describing it.
EMPTY_ADJECTIVES = frozenset({
    "able", "actual", "certain", "else", "entire", "few", "first", "good", "last", "least", "many",
    "more", "most", "much", "next", "only", "other", "own", "particular", "same", "several",
    "specific", "such", "sure", "whole",
})  # fmt: skip


@dataclass(eq=False, slots=True)
class Word:
    turn: int
    role: str
    token: int
    text: str
    lemma: str
    pos: str
    dep: str
    head: int
    tag: str
    morph: str
    start: int
    children: list["Word"] = field(default_factory=list, repr=False)


Utterance = list[Word]


@dataclass(frozen=True)
class Phrase:
    text: str
    lemma: str

    @classmethod
    def of(cls, words: list[Word]) -> "Phrase":
        ordered = sorted(words, key=lambda word: word.token)
        return cls(
            " ".join(word.text for word in ordered),
            " ".join(word.lemma.lower() for word in ordered),
        )


def dialogue_trees(tokens: pl.DataFrame) -> Iterator[tuple[tuple[str, str], list[Utterance]]]:
    """Yield each dialogue's key and its utterances, in spoken order."""
    rows = tokens.select("split", "dialogue_id", *Word.__slots__[:-1]).iter_rows()
    for key, dialogue in groupby(rows, key=lambda row: row[:2]):
        utterances = [
            [Word(*row[2:]) for row in utterance]
            for _, utterance in groupby(dialogue, key=lambda row: row[2:4])
        ]
        for words in utterances:
            for word in words:
                if word.head != word.token:
                    words[word.head].children.append(word)
        yield key, utterances


def noun_phrase(noun: Word) -> list[Word]:
    """Give a noun with the compounds and adjectives before it: "old washing machine"."""
    words = [noun]
    for word in words:
        words.extend(
            child
            for child in word.children
            if child.dep in _NOUN_MODIFIERS
            and child.token < word.token
            and child.pos in ("NOUN", "PROPN", "ADJ", "VERB")
            and child.lemma.lower() not in EMPTY_ADJECTIVES
        )
    return words


def opening(utterance: Utterance) -> Utterance:
    """Give of a long answer the sentences that start within `OPENING`, and any other whole."""
    if utterance[0].role == "question" or utterance[-1].start < LONG_ANSWER:
        return utterance
    end = 0
    for word in utterance:
        if word.start >= OPENING and word.token >= end:
            break
        end = max(end, 1 + max(word.token, word.head, *(child.token for child in word.children)))
    return utterance[:end]
