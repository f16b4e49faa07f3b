"""What every resolver gives, and how it is fed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pdc.graph.trees import Phrase, Utterance, Word, noun_phrase


class Resolution(NamedTuple):
    pronoun: Word
    nouns: list[Word]
    """The antecedent's head noun, or its coordinated nouns."""
    confidence: float | None = None

    @property
    def phrase(self) -> Phrase:
        """The antecedent, as `mentions` stores it."""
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

    def copy(self) -> "Discourse":
        """Give a discourse that can be added to without changing this one."""
        raise NotImplementedError

    def peek(self, utterance: Utterance) -> list[Resolution]:
        """Give what `add` would, and remember nothing."""
        return self.copy().add(utterance) if any(map(is_third_person, utterance)) else []

    def resolve(self, utterances: Sequence[Utterance]) -> Iterator[Resolution]:
        """Add each utterance, and give all their resolutions."""
        for utterance in utterances:
            yield from self.add(utterance)


def is_third_person(word: Word) -> bool:
    return word.tag in ("PRP", "PRP$") and "Person=3" in word.morph and word.text.lower() != "one"
