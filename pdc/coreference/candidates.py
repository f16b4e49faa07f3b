"""The earlier nouns that a pronoun may mean, and the entities that they name."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdc.coreference.analysis import FEMALE, MALE, PEOPLE, PETS, SOMEONE, analyzer
from pdc.coreference.resolution import Token

PRONOUN_CLASSES = ("he", "she", "it", "they")
# What is left after each utterance.
SALIENCE_DECAY, REFERENCE_DECAY = 0.7, 0.85
_CLASS_OF_GENDER = {"Masc": 0, "Fem": 1, "Neut": 2}
_COLLECTIVES = {
    "band", "class", "club", "committee", "community", "company", "couple", "crew", "crowd",
    "family", "flock", "government", "group", "herd", "pair", "staff", "team",
}  # fmt: skip
_ORGANISATIONS = {
    "agency", "airline", "airlines", "airways", "association", "bank", "brand", "business",
    "charity", "co", "college", "company", "conglomerate", "corp", "corporation", "council",
    "department", "division", "firm", "foundation", "gmbh", "group", "holding", "holdings",
    "hospital", "inc", "industries", "institute", "labs", "limited", "llc", "llp", "ltd",
    "manufacturer", "ministry", "motors", "organisation", "organization", "partners", "plc",
    "retailer", "services", "solutions", "startup", "subsidiary", "systems", "technologies", "unit",
    "university",
}  # fmt: skip
_SEVERAL = re.compile(
    r"\b(the[ym] (('re|'ve|are|were|have|had|will|do) )?(both|all|each)|each other|one another"
    r"|(both|all|each|either|neither|none|one|two|three|some) of (them|their))\b"
)
_verdicts: dict[tuple[str, ...], int | None] = {}
# A longer list is a topic, and no phrase that a pronoun could stand for.
_LARGEST_GROUP = 12
_GREETINGS = {
    "bye", "cheers", "congrats", "congratulations", "dear", "hello", "hey", "hi", "oh", "sorry",
    "thanks", "wow", "yeah", "yes",
}  # fmt: skip
# Alone, these are adjectives that the tagger took for nouns.
_COLORS = {
    "black", "blue", "brown", "gray", "green", "grey", "pink", "red", "tan", "white", "yellow",
}  # fmt: skip
# The tagger takes these for nouns too. "gon" is the first half of "gonna".
_INTERJECTIONS = _GREETINGS | {
    "aww", "btw", "gon", "haha", "kudos", "lol", "ok", "okay", "yep", "yup",
}  # fmt: skip


class Position(NamedTuple):
    """How much of the dialogue came before."""

    utterance: int
    sentence: int
    word: int


@dataclass(slots=True, eq=False)
class Candidate:
    """One mention of a noun, or of nouns joined by "and"."""

    nouns: list[Token]
    position: Position
    is_first: bool
    """Whether it brought its entity into the dialogue."""
    agreement: dict[int, int | None] = field(default_factory=dict)
    """By pronoun class. This and the next are filled in when a pronoun first needs them."""
    encoded: np.ndarray | None = None


class Entity(NamedTuple):
    """The mentions that share a lemma and a number, and the pronouns that were taken for them."""

    candidates: tuple[Candidate, ...]
    """The first and the latest two."""
    times_named: int
    salience: float
    """As it was when the entity was last named."""
    active_at: int
    """The utterance that last named it or referred to it."""
    references: tuple[float, ...] = (0.0,) * len(PRONOUN_CLASSES)
    """For each pronoun class, the summed probability that its pronouns meant this entity."""
    referred_at: int = 0

    def named_again(self, candidate: Candidate, weight: float) -> "Entity":
        now, last = candidate.position.utterance, self.candidates[-1]
        return self._replace(
            candidates=(*self.candidates[:1], *self.candidates[1:][-1:], candidate),
            times_named=self.times_named + 1,
            salience=self.salience * SALIENCE_DECAY ** (now - last.position.utterance) + weight,
            active_at=now,
        )

    def referred_to(self, kind: int, probability: float, position: Position) -> "Entity":
        now = position.utterance
        references = [r * REFERENCE_DECAY ** (now - self.referred_at) for r in self.references]
        references[kind] += probability
        active_at = now if probability > 0.5 else self.active_at
        return self._replace(references=tuple(references), referred_at=now, active_at=active_at)


EntityKey = tuple[str, bool]


def entity_key(nouns: list[Token]) -> EntityKey:
    return " ".join(noun.lemma_.lower() for noun in nouns), is_plural(nouns)


def is_plural(nouns: list[Token]) -> bool:
    return len(nouns) > 1 or nouns[0].tag_ in ("NNS", "NNPS")


def pronoun_class(pronoun: Token) -> int:
    """Give the pronoun's index in `PRONOUN_CLASSES`."""
    return _CLASS_OF_GENDER.get(pronoun.gender or "", 3)


def agreement(nouns: list[Token], pronoun: Token) -> int | None:
    """Give coreferee's verdict from 0 to 2, or None for a pair that is not worth ranking."""
    noun = nouns[0]
    if noun.tag_ == "NNP" or noun.temp_dependent_siblings or noun.temp_governing_sibling:
        return _agreement(nouns, pronoun)
    # For a common noun on its own, the verdict depends on nothing else.
    key = noun.lower_, noun.lemma_, noun.tag_, noun.word.morph, pronoun.word.morph
    if key not in _verdicts:
        if len(_verdicts) > 100_000:
            _verdicts.clear()
        _verdicts[key] = _agreement(nouns, pronoun)
    return _verdicts[key]


def _agreement(nouns: list[Token], pronoun: Token) -> int | None:
    kind, noun = PRONOUN_CLASSES[pronoun_class(pronoun)], nouns[0]
    lemma = noun.lemma_.lower()
    if kind != "they" and len(nouns) > 1:
        return None
    if lemma in {"he": FEMALE, "she": MALE, "it": MALE | FEMALE | SOMEONE, "they": ()}[kind]:
        return None
    if verdict := analyzer().agreement(nouns, pronoun):
        return verdict
    # People say "they" of a team or of one giraffe, "she" of a pet and "it" of a baby.
    if kind == "they":
        return 0 if is_plural(nouns) or lemma in _COLLECTIVES or is_animate(noun) else None
    if kind == "it":
        return None if is_plural(nouns) else 0
    mistyped = noun.lower_ in ("women", "men")
    return 0 if mistyped or (is_animate(noun) and not is_plural(nouns)) else None


def is_ruled_out(nouns: list[Token], pronoun: Token) -> bool:
    """Tell whether a company would be "he" or "she", or one person would be "they both"."""
    if pronoun.gender in ("Masc", "Fem"):
        return _is_organisation(nouns[0])
    if pronoun.gender or is_plural(nouns) or nouns[0].lemma_.lower() in _COLLECTIVES:
        return False
    near = pronoun.doc[max(pronoun.i - 12, 0) : pronoun.i + 6]
    return bool(_SEVERAL.search(" ".join(token.lower_ for token in near)))


def _is_organisation(noun: Token) -> bool:
    """Match a name that ends as a firm's does, or that is said to be a firm, a unit or the like."""
    if noun.pos_ != "PROPN":
        return False
    # "Acme, a supplier", "the supplier Acme" and "Acme is a supplier"
    described = [child for child in noun.children if child.dep_ == "appos"]
    described += [noun.head] if noun.dep_ == "appos" else []
    if noun.dep_ == "nsubj":
        described += [child for child in noun.head.children if child.dep_ == "attr"]
    words = [noun, *(word for word in described if word.pos_ == "NOUN")]
    return any(word.lemma_.lower().rstrip(".") in _ORGANISATIONS for word in words)


def is_animate(noun: Token) -> bool:
    lemma = noun.lemma_.lower()
    return lemma in PEOPLE or lemma in PETS or lemma in analyzer().animal_words


def mentions_ending_at(token: Token) -> list[list[Token]]:
    """Give the noun that this token is, if any, and the group of nouns that it completes."""
    if token.pos_ not in ("NOUN", "PROPN") and token.lower_ not in SOMEONE:
        return []
    if token.lower_ in _INTERJECTIONS:
        return []
    if not (analyzer().is_noun(token) or _is_misparsed_subject(token)) or _is_vocative(token):
        return []
    if token.lower_ in _COLORS and not any(
        word.dep_ == "det" and word.i == token.i - 1 for word in token.lefts
    ):
        return []
    group = analyzer().group_ending_at(token)
    if len(group) > _LARGEST_GROUP:
        return [[token]]
    members = [noun for noun in group if noun.dep_ != "appos" and not _is_title(noun)]
    return [[token], members] if len(members) > 1 else [[token]]


def _is_misparsed_subject(noun: Token) -> bool:
    """Match "bus" in "is the bus red?", which the parser often reads as about a "bus red"."""
    if noun.dep_ not in ("compound", "npadvmod"):
        return False
    after = noun.doc[noun.head.i + 1 : noun.head.i + 2]
    ends_question = all(token.lower_ in ("?", "or") for token in after)
    return noun.head.i > noun.i and (
        noun.head.pos_ not in ("NOUN", "PROPN")
        or (ends_question and noun.doc[0].lemma_ == "be" and noun.doc[1].lower_ == "the")
    )


def _is_title(noun: Token) -> bool:
    """Match "botanist" in "botanist Ann Reed", which the parser may take for one more person."""
    after = noun.doc[noun.i + 1 : noun.i + 2]
    return noun.pos_ == "NOUN" and any(token.pos_ == "PROPN" for token in after)


def _is_vocative(name: Token) -> bool:
    """Tell whether a name addresses someone, as in "Ann, can you help?" or "Thanks, Ann!"."""
    if name.pos_ != "PROPN" or name.temp_dependent_siblings or name.temp_governing_sibling:
        return False
    doc, first = name.doc, name.i
    while first and first > name.i - 3 and doc[first - 1].pos_ == "PROPN":
        first -= 1
    before = doc[first - 1].lower_ if first else "."
    after = [token.lower_ for token in doc[name.i + 1 : name.i + 7]] or ["."]
    if after[0] not in (",", ".", "!", "?", ":", "-"):
        return False
    if before in _GREETINGS or doc[first].lower_ in _GREETINGS:
        return True
    if before in (".", "!", "?"):
        subjects = [t for t in name.head.children if t.dep_ == "nsubj" and t is not name]
        return after[0] in (",", ":") and (
            bool(subjects) or name.dep_ != "nsubj" or name.head.tag_ == "VB"
        )
    if before != "," or first < 2:
        return False
    # "my sister, Ann" and "Yes, Ann." name someone; "Good idea, Ann!" does not.
    described = doc[first - 2]
    return not (analyzer().is_person(described) or described.pos_ == "PROPN")
