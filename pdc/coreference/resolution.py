"""What every resolver reads and gives: tokens, and the resolutions of their pronouns."""

import copy
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, Self

from pdc.graph.trees import Phrase, Utterance, Word, noun_phrase

_SENTENCE_REACH = 30


class _Morphology:
    def __init__(self, features: str) -> None:
        pairs = (feature.split("=") for feature in features.split("|") if "=" in feature)
        self._values = {name: values.split(",") for name, values in pairs}

    def get(self, name: str) -> list[str]:
        return self._values.get(name, [])


_morphology = cache(_Morphology)


class Token:
    """Gives a stored word the attributes of spaCy's `Token` that coreferee's rules read.

    Building a `Doc` takes longer than resolving its pronouns, and it lists a token's children in
    time that grows with the subtree.
    """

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


class Resolution(NamedTuple):
    pronoun: Word
    nouns: list[Word]
    """The antecedent's head noun, or its coordinated nouns."""
    confidence: float | None = None

    @property
    def phrase(self) -> Phrase:
        """Give the antecedent as `mentions` stores it."""
        phrases = [Phrase.of(noun_phrase(noun)) for noun in self.nouns]
        return Phrase(
            " and ".join(phrase.text for phrase in phrases),
            " ".join(phrase.lemma for phrase in phrases),
        )


class Discourse:
    """What a resolver remembers of one dialogue. It is fed the utterances in spoken order."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def add(self, utterance: Utterance) -> list[Resolution]:
        """Resolve the utterance's pronouns, and remember it."""
        raise NotImplementedError

    def copy(self) -> Self:
        """Give a discourse that can be added to without changing this one's dicts and deques."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | deque):
                setattr(twin, name, value.copy())
        return twin

    def peek(self, utterance: Utterance) -> list[Resolution]:
        """Give what `add` would, and remember nothing."""
        return self.copy().add(utterance) if any(map(is_third_person, utterance)) else []

    def resolve(self, utterances: Sequence[Utterance]) -> Iterator[Resolution]:
        """Add each utterance, and give all their resolutions."""
        for utterance in utterances:
            yield from self.add(utterance)


def is_third_person(word: Word) -> bool:
    return word.tag in ("PRP", "PRP$") and "Person=3" in word.morph and word.text.lower() != "one"
