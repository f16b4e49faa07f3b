"""Pronoun resolution without weights: coreferee's rules say who may be meant, salience who is.

An entity gains salience each time it is named or referred to, most as a subject, and loses it
with each utterance. So a chain of pronouns keeps its noun alive for the whole dialogue, where
coreferee alone looks five sentences back.
"""

from dataclasses import dataclass, replace
from typing import Self

from pdc.coreference.analysis import (
    PEOPLE,
    PETS,
    SOMEONE,
    analyzer,
    gender_of,
    is_hypothetical,
)
from pdc.coreference.candidates import is_plural, is_ruled_out
from pdc.coreference.non_referring import is_dummy
from pdc.coreference.resolution import Discourse, Resolution, Token, is_third_person
from pdc.graph.trees import Utterance

_WEIGHTS = {"nsubj": 1.0, "nsubjpass": 1.0, "dobj": 1.0, "attr": 0.7, "poss": 0.7, "ROOT": 0.7}
_OTHER_WEIGHT = 0.5
# Talk moves from one thing to the next much faster than from one person or group to the next.
_FAST_DECAY, _SLOW_DECAY = 0.45, 0.75
_UNLIKELY = 0.2
_ANIMAL = 0.3
# These name the conversation's frame or a class of answer, and are seldom what a pronoun means.
FRAME_NOUNS = {
    "age", "background", "beginning", "bit", "brand", "clip", "color", "colour", "detail", "end",
    "front", "frame", "kind", "lot", "middle", "minute", "moment", "part", "point", "question",
    "reason", "rest", "scene", "second", "side", "sort", "start", "thing", "time", "top", "type",
    "video", "view", "way",
}  # fmt: skip
_STATES = {"appear", "be", "look", "seem"}


@dataclass
class _Entity:
    nouns: list[Token]
    latest: Token
    is_person: bool
    is_plural: bool
    salience: float = 0.0
    gender: str | None = None


class SalienceDiscourse(Discourse):
    def __init__(self) -> None:
        super().__init__()
        self._entities: dict[tuple[str, ...], _Entity] = {}
        self._last_words: list[str] = []

    def copy(self) -> Self:
        twin = super().copy()
        twin._entities = {key: replace(entity) for key, entity in self._entities.items()}
        return twin

    def add(self, utterance: Utterance) -> list[Resolution]:
        rules, resolutions = analyzer(), []
        doc = rules.analyze(utterance)
        for token in doc:
            if token.pos_ == "SPACE":
                self._decay()
            elif is_third_person(token.word):
                if is_dummy(token, self._last_words) or not (meant := self._choose(token)):
                    continue
                meant.salience += _WEIGHTS.get(token.dep_, _OTHER_WEIGHT)
                meant.latest = token
                meant.gender = token.gender or meant.gender
                resolutions.append(Resolution(token.word, [noun.word for noun in meant.nouns]))
            elif rules.is_noun(token):
                self._add_mention([token])
                if group := rules.group_ending_at(token):
                    self._add_mention(group)
        self._decay()
        self._last_words = [*(token.lower_ for token in doc[-2:]), "\n"]
        return resolutions

    def _decay(self) -> None:
        for entity in self._entities.values():
            lasting = entity.is_person or entity.is_plural
            entity.salience *= _SLOW_DECAY if lasting else _FAST_DECAY

    def _add_mention(self, nouns: list[Token]) -> None:
        head, plural = nouns[0], is_plural(nouns)
        key = (*(noun.lemma_.lower() for noun in nouns), str(plural))
        entity = self._entities.setdefault(
            key, _Entity(nouns, head, analyzer().is_person(head), plural)
        )
        entity.nouns, entity.latest = nouns, head
        entity.gender = gender_of(head.lemma_.lower()) or entity.gender
        weight = _WEIGHTS.get(head.head.dep_ if head.dep_ == "conj" else head.dep_, _OTHER_WEIGHT)
        if head.lemma_.lower() in FRAME_NOUNS or is_hypothetical(head):
            weight *= _UNLIKELY
        entity.salience += weight

    def _choose(self, pronoun: Token) -> _Entity | None:
        best, best_score = None, 0.0
        # Fit is at most 1, so the search can stop at the first entity that is too faint to win.
        for entity in sorted(self._entities.values(), key=lambda entity: -entity.salience):
            if entity.salience <= best_score:
                break
            score = entity.salience * _fit(entity, pronoun)
            if score > best_score:
                best, best_score = entity, score
        return best


def _fit(entity: _Entity, pronoun: Token) -> float:
    """Score how well a pronoun agrees with an entity, from 0 (ungrammatical) to 1."""
    rules, noun = analyzer(), entity.nouns[0]
    gender, lemma = pronoun.gender, noun.lemma_.lower()
    if rules.is_bound(entity.latest, pronoun) or is_ruled_out(entity.nouns, pronoun):
        return 0.0
    if gender and entity.is_person and entity.gender not in (None, gender):
        return 0.0
    if lemma in SOMEONE:
        return 0.0 if gender == "Neut" else _UNLIKELY
    verdict = rules.agreement(entity.nouns, pronoun)
    if gender in ("Masc", "Fem"):
        if entity.is_plural:
            # "the women" is a common way to type "the woman".
            return _UNLIKELY if noun.lower_ == "women" else 0.0
        if not verdict and lemma not in PEOPLE and lemma not in PETS:
            return 0.0
        if not entity.is_person:
            if lemma in PETS:
                return _ANIMAL
            return _UNLIKELY**3 if noun.tag_ == "NNP" else 0.0
        named = noun.tag_ == "NNP" and verdict == 2
        return 1.0 if named or gender_of(lemma) else _OTHER_WEIGHT
    if not verdict:
        return 0.0
    if gender == "Neut":
        return 0.0 if entity.is_person else 1.0
    # "they" mostly act, so are people, and "them" are mostly handled, so are things.
    acts = pronoun.dep_ in ("nsubj", "poss") and pronoun.head.lemma_ not in _STATES
    if not entity.is_person:
        return (_OTHER_WEIGHT if acts else 1.0) if entity.is_plural else 0.0
    number = 1.0 if entity.is_plural else _UNLIKELY**2 if gender_of(lemma) else _OTHER_WEIGHT
    return number * (1.0 if acts else _UNLIKELY)
