"""Stored words with the attributes of spaCy's `Token` that coreferee's rules read.

Building a `Doc` takes longer than resolving its pronouns, and it lists a token's children in time
that grows with the subtree.
"""

from collections.abc import Iterator
from functools import cache

from pdc.graph.trees import Utterance, Word

_SENTENCE_REACH = 30


class _Morphology:
    def __init__(self, features: str) -> None:
        pairs = (feature.split("=") for feature in features.split("|") if "=" in feature)
        self._values = {name: values.split(",") for name, values in pairs}

    def get(self, name: str) -> list[str]:
        return self._values.get(name, [])


_morphology = cache(_Morphology)


class Token:
    # No table holds entity types.
    ent_type_ = ""
    # coreferee keeps these three in `token._.coref_chains`.
    temp_dependent_siblings: "tuple[Token, ...]" = ()
    temp_governing_sibling: "Token | None" = None
    temp_has_or_coordination = False

    def __init__(self, doc: "list[Token]", word: Word) -> None:
        self.doc = doc
        self.word = word
        self.i = word.token
        self.text = word.text
        self.lower_ = word.text.lower()
        self.lemma_ = word.lemma
        self.pos_ = word.pos
        self.tag_ = word.tag
        self.dep_ = word.dep

    @property
    def _(self) -> "Token":
        return self

    coref_chains = _

    @property
    def morph(self) -> _Morphology:
        return _morphology(self.word.morph)

    @property
    def gender(self) -> str | None:
        return next(iter(self.morph.get("Gender")), None)

    @property
    def head(self) -> "Token":
        return self.doc[self.word.head]

    @property
    def children(self) -> "list[Token]":
        return [self.doc[child.token] for child in self.word.children]

    @property
    def lefts(self) -> "list[Token]":
        return [self.doc[child.token] for child in self.word.children if child.token < self.i]

    @property
    def rights(self) -> "list[Token]":
        return [self.doc[child.token] for child in self.word.children if child.token > self.i]

    @property
    def ancestors(self) -> "Iterator[Token]":
        token = self
        while token.word.head != token.i:
            token = token.head
            yield token


def to_tokens(utterance: Utterance) -> list[Token]:
    """Give one token for each word. The list stands for their `Doc`."""
    doc: list[Token] = []
    doc.extend([Token(doc, word) for word in utterance])
    return doc


def sentence_of(token: Token) -> tuple[list[Token], list[Token]]:
    """Give the nearby words of the token's sentence: those before it, and those after it."""
    before = token.doc[max(token.i - _SENTENCE_REACH, 0) : token.i]
    after = token.doc[token.i + 1 : token.i + _SENTENCE_REACH]
    start = max((n for n, word in enumerate(before, start=1) if word.tag_ == "."), default=0)
    end = next((n for n, word in enumerate(after, start=1) if word.tag_ == "."), len(after))
    return before[start:], after[:end]
