"""The ranker's features: of a pronoun, of a candidate, and of the pair's distance and syntax."""

from functools import lru_cache
from itertools import islice
from math import log1p
from typing import NamedTuple

import numpy as np

from pdc.coreference.analysis import PEOPLE, PETS, SOMEONE, analyzer, gender_of, is_hypothetical
from pdc.coreference.candidates import (
    PRONOUN_CLASSES,
    REFERENCE_DECAY,
    SALIENCE_DECAY,
    Candidate,
    Entity,
    EntityKey,
    Position,
    is_plural,
    pronoun_class,
)
from pdc.coreference.non_referring import is_dummy
from pdc.coreference.resolution import Token, sentence_of
from pdc.coreference.salience import FRAME_NOUNS
from pdc.coreference.similarity import Similarity

Features = dict[str, float]
"""Values by feature name. A feature that is left out is 0."""
CONTENT_POS = ("NOUN", "PROPN", "ADJ", "VERB")
SUBJECTS = ("nsubj", "nsubjpass")
_COMPLEMENTS = ("acomp", "attr", "oprd", "dobj", "advmod", "npadvmod", "xcomp", "ccomp", "prep")
_NEGATIONS = {"no", "not", "n't", "nope", "none", "never", "0", "nothing", "without"}
_MENTION_FEATURES = (
    "candidate", "same_sentence", "same_utterance", "one_utterance_back", "two_utterances_back",
    "utterances_back", "sentences_back", "words_back", "nearest", "rank", "agrees", "disagrees",
    "same_role", "reply_denies", "reply_affirms", "same_verb", "subject_above", "contains_pronoun",
    "reflexive_subject", "new_subject_above", "latest_mention", "named_since_latest",
    "predicate_near",
)  # fmt: skip
_ENTITY_FEATURES = (
    "times_named", "salience", "inactive_for", "references", "other_references", "latest_share",
    "recent_latest_share", "named_after", "predicate_cosine", "sentence_cosine", "nearest_entity",
    "only_entity",
)  # fmt: skip
PAIR_FEATURES = _MENTION_FEATURES + _ENTITY_FEATURES


def role(token: Token) -> str:
    """Give the dependency label, which the members of a list share."""
    return (token.temp_governing_sibling or token).dep_


def predicate_of(pronoun: Token) -> Token:
    """Give the word that says most about the referent: "ripe" in "does it look ripe?"."""
    word = pronoun.head
    if pronoun.lower_ == "its" and is_dummy(pronoun):
        # This is "it's" as people type it.
        return next((w for w in sentence_of(pronoun)[1] if w.pos_ in CONTENT_POS), word)
    if pronoun.dep_ == "pobj":
        return word.head
    if pronoun.dep_ not in SUBJECTS:
        return word
    for _ in range(3):
        if word.lemma_ not in ("be", "look", "seem", "appear", "have", "like", "feel", "in", "on"):
            break
        options = [
            child
            for child in word.rights + word.lefts
            if child.dep_ in (*_COMPLEMENTS, "pobj") and child is not pronoun
        ]
        if not options:
            break
        word = min(options, key=lambda option: option.pos_ in ("ADV", "PRON", "SCONJ"))
    return word


def pronoun_features(pronoun: Token, predicate: Token, similarity: Similarity) -> Features:
    """Give the features that a pronoun has for every candidate."""
    names = ["bias", *_pronoun_facts(pronoun, predicate)]
    features = {f"pronoun.{name}": 1.0 for name in names}
    return features | similarity.classes(predicate.lemma_.lower(), "predicate")


def _pronoun_facts(pronoun: Token, predicate: Token) -> list[str]:
    kind = PRONOUN_CLASSES[pronoun_class(pronoun)]
    before, after = sentence_of(pronoun)
    verb = pronoun.head
    names = [f"class={kind}", f"form={pronoun.lower_}", f"role={role(pronoun)}"]
    names += [f"predicate_pos={predicate.pos_}", f"verb_role={verb.dep_}"]
    if after and after[-1].text == "?":
        names.append("in_question")
    if len(after) <= 3:
        names.append("near_end")
    if kind == "they" and pronoun.dep_ in SUBJECTS:
        names.append(f"verb_tag={predicate.tag_}")
    if kind != "it":
        return names
    names += [f"verb={verb.lemma_.lower()}", f"predicate={predicate.lemma_.lower()}"]
    names += [f"predicate_has={child.dep_}" for child in predicate.children]
    names += [f"verb_has={child.dep_}" for child in verb.rights if child is not pronoun]
    names += [f"determiner={word.lower_}" for word in predicate.lefts if word.dep_ == "det"]
    names += [f"next={word.lemma_.lower()}" for word in after[:4]]
    names += [f"previous={word.lemma_.lower()}" for word in before[-3:]]
    if is_dummy(pronoun):
        names.append("dummy")
    if pronoun.dep_ in SUBJECTS and any(
        child.dep_ in ("xcomp", "ccomp", "advcl") and child.i > predicate.i
        for child in verb.rights + predicate.rights
    ):
        names.append("clause_follows")
    return names


def candidate_features(candidate: Candidate, similarity: Similarity) -> Features:
    """Give the features that a candidate has for every pronoun."""
    rules, noun = analyzer(), candidate.nouns[0]
    lemma = noun.lemma_.lower()
    before, after = sentence_of(noun)
    children = noun.children
    governor = noun.head.head if noun.dep_ == "pobj" else noun.head
    existential = any(word.dep_ == "expl" or word.lower_ == "there" for word in before[-6:])
    flags = {
        "plural": is_plural(candidate.nouns),
        "group": len(candidate.nouns) > 1,
        "in_list": bool(noun.temp_governing_sibling or noun.temp_dependent_siblings),
        "name": noun.pos_ == "PROPN",
        "person": rules.is_person(noun),
        "everyday_person": lemma in PEOPLE,
        "maybe_person": lemma in rules.person_words,
        "gendered": gender_of(lemma) is not None,
        "someone": lemma in SOMEONE,
        "animal": lemma in rules.animal_words and lemma not in PEOPLE,
        "pet": lemma in PETS,
        "frame": lemma in FRAME_NOUNS,
        "picture": lemma in ("image", "photo", "photograph", "pic", "picture"),
        "hypothetical": is_hypothetical(noun),
        "negated": any(word.lower_ in _NEGATIONS for word in before[-6:]),
        "in_question": bool(after) and after[-1].text == "?",
        "in_opening": candidate.position.utterance == 0,
        "first_mention": candidate.is_first,
        "first_noun": not any(
            word.pos_ in ("NOUN", "PROPN") and word.head is not noun for word in before
        ),
        "below_noun": noun.dep_ == "pobj" and governor.pos_ in ("NOUN", "PROPN"),
        "existential": existential,
        "predicative": governor.lemma_ == "be"
        and role(noun) in ("attr", "acomp")
        and not existential,
        "said_of_pronoun": role(noun) == "attr"
        and any(w.tag_ in ("PRP", "DT") for w in governor.children),
        "ends_be_question": bool(before)
        and before[0].lemma_ == "be"
        and not existential
        and len(after) == 1,
        "after_opening_verb": _follows_opening_verb(before),
        "quantified": any(word.lower_ == "many" for word in noun.lefts),
        "after_wh_word": any(word.tag_ in ("WDT", "WP") for word in before[-3:]),
        "placeholder": lemma in ("one", "thing", "lot", "kind", "type", "sort", "bit"),
        "exclaimed": noun.dep_ == "ROOT" and bool(after) and after[0].text in ("!", ","),
        "has_of": any(child.lower_ == "of" for child in children),
        "described": any(child.dep_ in ("amod", "compound") for child in children),
        "has_clause": any(child.dep_ in ("acl", "relcl") for child in children),
    }
    names = [name for name, holds in flags.items() if holds] + [f"role={role(noun)}"]
    determiners = [child for child in children if child.dep_ in ("det", "poss", "nummod")]
    names += [f"determiner={d.lemma_.lower() if d.dep_ == 'det' else d.dep_}" for d in determiners]
    if noun.dep_ == "pobj":
        names.append(f"preposition={noun.head.lower_}")
    elif governor.lemma_ in ("be", "have", "see"):
        names.append(f"verb={governor.lemma_}")
    return {f"noun.{name}": 1.0 for name in names} | similarity.classes(lemma, "noun")


def _follows_opening_verb(before: list[Token]) -> bool:
    """Match "bus" in "what color is the bus?", which is the subject whatever the parser says."""
    rest = [
        word for word in before if word.pos_ not in ("DET", "ADJ", "NUM") and word.tag_ != "PRP$"
    ]
    opens = len(rest) == 1 or (1 < len(rest) < 6 and before[0].tag_.startswith("W"))
    return opens and rest[-1].lemma_ in ("be", "do")


def reply_polarity(doc: list[Token]) -> int:
    """Give -1 if an utterance starts by denying, 1 if it starts by agreeing, and otherwise 0."""
    if doc[0].lower_ in ("yes", "yeah", "yep", "yup", "sure"):
        return 1
    return -1 if any(token.lower_ in _NEGATIONS for token in doc[:3]) else 0


class Context(NamedTuple):
    """What all of one pronoun's pairs have in common."""

    pronoun: Token
    position: Position
    predicate: Token
    replies: tuple[int, ...]
    latest_at: int | None
    """The utterance of the last pronoun of this class."""
    latest_shares: dict[EntityKey, float]
    latest_weight: float
    """How much that pronoun still counts."""


def pair_features(
    context: Context,
    keys: list[EntityKey],
    candidates: list[Candidate],
    entities: dict[EntityKey, Entity],
    similarity: Similarity,
) -> np.ndarray:
    """Give the `PAIR_FEATURES` [candidates, features] of candidates that come nearest first."""
    pronoun, now = context.pronoun, context.position
    kind, pronoun_role = pronoun_class(pronoun), role(pronoun)
    above = list(islice(pronoun.ancestors, 6))
    reflexive = analyzer().is_reflexive_anaphor(pronoun)
    predicate = context.predicate.lemma_
    shared = _entity_features(context, {key: entities[key] for key in keys}, similarity)
    values: list[float] = []
    for rank, (key, candidate) in enumerate(zip(keys, candidates, strict=True)):
        noun, then, verdict = candidate.nouns[0], candidate.position, candidate.agreement[kind]
        back = now.utterance - then.utterance
        reply = context.replies[back - 1] if 0 < back <= len(context.replies) else 0
        subject_above = not back and noun.dep_ in SUBJECTS and noun.head in above
        near = noun.doc[max(noun.i - 4, 0) : noun.i + 5] if back and predicate != "be" else []
        values += (
            1, now.sentence == then.sentence, back == 0, back == 1, back == 2,
            _scaled(back, 20), _scaled(now.sentence - then.sentence, 30),
            _scaled(now.word - then.word, 200), rank == 0, _scaled(rank, 20),
            verdict == 2, verdict == 0, role(noun) == pronoun_role, reply < 0, reply > 0,
            not back and noun.head is pronoun.head, subject_above, not back and noun in above,
            reflexive and subject_above, subject_above and candidate.is_first,
            candidate is entities[key].candidates[-1],
            context.latest_at is not None and then.utterance > context.latest_at,
            predicate in [word.lemma_ for word in near],
        )  # fmt: skip
        values += shared[key]
    return np.fromiter(values, float, len(values)).reshape(len(keys), len(PAIR_FEATURES))


def _entity_features(
    context: Context, entities: dict[EntityKey, Entity], similarity: Similarity
) -> dict[EntityKey, tuple[float, ...]]:
    now, kind = context.position.utterance, pronoun_class(context.pronoun)
    after = sentence_of(context.pronoun)[1][:10]
    following = [word.lemma_.lower() for word in after if word.pos_ in CONTENT_POS]
    predicate = similarity.unit_vector(context.predicate.lemma_.lower())
    topic = sum(map(similarity.unit_vector, following), predicate)
    features: dict[EntityKey, tuple[float, ...]] = {}
    for rank, (key, entity) in enumerate(entities.items()):
        last = entity.candidates[-1]
        vector = similarity.unit_vector(last.nouns[0].lemma_.lower())
        decay = REFERENCE_DECAY ** (now - entity.referred_at)
        share = context.latest_shares.get(key, 0.0)
        features[key] = (
            _scaled(entity.times_named - 1, 4),
            log1p(entity.salience * SALIENCE_DECAY ** (now - last.position.utterance)),
            _scaled(now - entity.active_at, 20),
            log1p(entity.references[kind] * decay),
            log1p((sum(entity.references) - entity.references[kind]) * decay),
            share, share * context.latest_weight, key[0] in following,
            2 * float(vector.dot(predicate)), 3 * float(vector.dot(topic)) / (len(following) + 1),
            rank == 0, len(entities) == 1,
        )  # fmt: skip
    return features


@lru_cache(maxsize=4096)
def _scaled(distance: int, limit: int) -> float:
    """Map a distance onto 0 to 2, logarithmically. All beyond the limit are alike."""
    return 2 * log1p(min(distance, limit)) / log1p(limit)
