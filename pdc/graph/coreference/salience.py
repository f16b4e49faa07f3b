"""Pronoun resolution without weights: coreferee's rules say who may be meant, salience who is.

An entity gains salience each time it is named or referred to, most as a subject, and loses it
with each utterance. So a chain of pronouns keeps its noun alive for the whole dialogue, where
coreferee alone looks five sentences back.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import spacy
from coreferee.data_model import ChainHolder, Mention
from coreferee.rules import RulesAnalyzerFactory
from spacy.tokens import Doc, Token

from pdc.graph.coreference.documents import to_doc
from pdc.graph.coreference.dummy_it import is_dummy
from pdc.graph.coreference.people import PEOPLE, PETS, SOMEONE, gender_of
from pdc.graph.trees import Utterance, Word

Resolution = tuple[Word, list[Word]]
"""A pronoun, and its noun or its coordinated nouns."""

_WEIGHTS = {"nsubj": 1.0, "nsubjpass": 1.0, "dobj": 1.0, "attr": 0.7, "poss": 0.7, "ROOT": 0.7}
_OTHER_WEIGHT = 0.5
# Talk moves from one thing to the next much faster than from one person or group to the next.
_FAST_DECAY, _SLOW_DECAY = 0.45, 0.75
_UNLIKELY = 0.2
_ANIMAL = 0.3
# These name the conversation's frame or a class of answer, and are seldom what a pronoun means.
_FRAME_NOUNS = {
    "age", "background", "beginning", "bit", "brand", "clip", "color", "colour", "detail", "end",
    "front", "frame", "kind", "lot", "middle", "minute", "moment", "part", "point", "question",
    "reason", "rest", "scene", "second", "side", "sort", "start", "thing", "time", "top", "type",
    "video", "view", "way",
}  # fmt: skip
_STATES = {"appear", "be", "look", "seem"}


@dataclass
class _Entity:
    noun: Mention
    latest: Token
    is_person: bool
    is_plural: bool
    salience: float = 0.0
    gender: str | None = None


class SalienceResolver:
    name = "rules"

    def __init__(self) -> None:
        nlp = spacy.blank("en")
        self._vocab = nlp.vocab
        # coreferee scans its lists of thousands of words for each pair. Sets give the same answers.
        self._rules = copy.copy(RulesAnalyzerFactory.get_rules_analyzer(nlp))
        for name, words in list(vars(self._rules).items()):
            if name.endswith(("_words", "_names")):
                setattr(self._rules, name, frozenset(words))

    def resolve(
        self, utterances: Sequence[Utterance], counts: Counter[str]
    ) -> Iterator[Resolution]:
        doc, words = to_doc(self._vocab, utterances)
        self._mark_coordination(doc)
        entities: dict[tuple[str, ...], _Entity] = {}
        for token, word in zip(doc, words, strict=True):
            if word.pos == "SPACE":
                for entity in entities.values():
                    lasting = entity.is_person or entity.is_plural
                    entity.salience *= _SLOW_DECAY if lasting else _FAST_DECAY
            elif is_third_person(word):
                if is_dummy(token) or not (meant := self._choose(token, entities)):
                    continue
                meant.salience += _WEIGHTS.get(word.dep, _OTHER_WEIGHT)
                meant.latest = token
                meant.gender = _gender(token) or meant.gender
                yield word, [words[index] for index in meant.noun.token_indexes]
            elif self._is_noun(token):
                self._notice(Mention(token), token, entities)
                # A group exists once its last member is named.
                first = token._.coref_chains.temp_governing_sibling
                if first is not None and self._is_group(first, last=token):
                    self._notice(Mention(first, True), first, entities)

    def _mark_coordination(self, doc: Doc) -> None:
        """The part of coreferee's `initialize` that its pair rules read. The rest is slow."""
        for token in doc:
            token._.coref_chains = holder = ChainHolder()
            holder.temp_dependent_siblings = []
        for token in doc:
            if token.n_rights and token.pos_ in ("NOUN", "PROPN", "PRON"):
                siblings = self._rules.get_dependent_siblings(token)
                token._.coref_chains.temp_dependent_siblings = siblings
                for sibling in siblings:
                    sibling._.coref_chains.temp_governing_sibling = token

    def _is_noun(self, token: Token) -> bool:
        if token.lower_ in SOMEONE:
            return True
        return token.pos_ in ("NOUN", "PROPN") and self._rules.is_independent_noun(token)

    def _is_group(self, first: Token, last: Token) -> bool:
        siblings = first._.coref_chains.temp_dependent_siblings
        return (
            siblings[-1] == last
            and self._rules.is_involved_in_non_or_conjunction(first)
            and all(self._is_noun(member) for member in (first, *siblings))
        )

    def _notice(self, noun: Mention, head: Token, entities: dict[tuple[str, ...], _Entity]) -> None:
        members = [head.doc[index] for index in noun.token_indexes]
        plural = len(members) > 1 or head.tag_ in ("NNS", "NNPS")
        key = (*(member.lemma_.lower() for member in members), str(plural))
        entity = entities.setdefault(key, _Entity(noun, head, self._is_person(head), plural))
        entity.noun, entity.latest = noun, head
        entity.gender = gender_of(head.lemma_.lower()) or entity.gender
        weight = _WEIGHTS.get(head.head.dep_ if head.dep_ == "conj" else head.dep_, _OTHER_WEIGHT)
        if head.lemma_.lower() in _FRAME_NOUNS or _is_hypothetical(head):
            weight *= _UNLIKELY
        entity.salience += weight

    def _is_person(self, noun: Token) -> bool:
        lemma = noun.lemma_.lower()
        if lemma in PEOPLE or lemma in self._rules.exclusively_person_words:
            return True
        return noun.tag_ == "NNP" and (
            noun.lemma_ in self._rules.male_names or noun.lemma_ in self._rules.female_names
        )

    def _choose(self, pronoun: Token, entities: dict[tuple[str, ...], _Entity]) -> _Entity | None:
        best, best_score = None, 0.0
        # Fit is at most 1, so the search can stop at the first entity that is too faint to win.
        for entity in sorted(entities.values(), key=lambda entity: -entity.salience):
            if entity.salience <= best_score:
                break
            score = entity.salience * self._fit(entity, pronoun)
            if score > best_score:
                best, best_score = entity, score
        return best

    def _fit(self, entity: _Entity, pronoun: Token) -> float:
        """From 0, where grammar rules the pair out, to 1."""
        rules, noun = self._rules, pronoun.doc[entity.noun.root_index]
        gender, lemma = _gender(pronoun), noun.lemma_.lower()
        if self._is_bound(entity.latest, pronoun):
            return 0.0
        if gender and entity.is_person and entity.gender not in (None, gender):
            return 0.0
        if lemma in SOMEONE:
            return 0.0 if gender == "Neut" else _UNLIKELY
        verdict = rules.is_potential_anaphoric_pair(entity.noun, pronoun, False)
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

    def _is_bound(self, earlier: Token, pronoun: Token) -> bool:
        """Two arguments of one verb differ: "he hugs him", "pours water into it"."""
        if self._rules.is_reflexive_anaphor(pronoun):
            return False
        if earlier.dep_ == "nsubj":
            # coreferee would also part "he" from "him" in "he puts it behind him".
            return pronoun.dep_ in ("dobj", "dative") and earlier.head == pronoun.head
        return pronoun.dep_ in ("dobj", "pobj") and self._rules.is_potential_reflexive_pair(
            Mention(earlier), pronoun
        )


def is_third_person(word: Word) -> bool:
    return word.tag in ("PRP", "PRP$") and "Person=3" in word.morph and word.text.lower() != "one"


def _gender(pronoun: Token) -> str | None:
    return next(iter(pronoun.morph.get("Gender", [])), None)


def _is_hypothetical(noun: Token) -> bool:
    """As in "no pets", "how many people" or "a man or a woman", which bring nobody on stage."""
    first = noun._.coref_chains.temp_governing_sibling or noun
    return first._.coref_chains.temp_has_or_coordination or any(
        word.lower_ in ("no", "any", "many") for word in noun.lefts
    )
