"""What the ranker sees of a pronoun and a candidate together: distance, history and syntax."""

from functools import lru_cache
from itertools import islice
from math import log1p
from typing import NamedTuple, Self

import numpy as np

from pdc.coreference.analysis import analyzer
from pdc.coreference.candidates import (
    REFERENCE_DECAY,
    SALIENCE_DECAY,
    Candidate,
    Entity,
    EntityKey,
    Position,
    pronoun_class,
)
from pdc.coreference.features import CONTENT_POS, SUBJECTS, predicate_of, role, sentence_of
from pdc.coreference.similarity import Similarity
from pdc.coreference.tokens import Token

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

    @classmethod
    def of(
        cls,
        pronoun: Token,
        position: Position,
        replies: tuple[int, ...],
        latest_at: int | None,
        latest_shares: dict[EntityKey, float],
    ) -> Self:
        weight = 0.0 if latest_at is None else SALIENCE_DECAY ** (position.utterance - latest_at)
        predicate = predicate_of(pronoun)
        return cls(pronoun, position, predicate, replies, latest_at, latest_shares, weight)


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
    predicate = similarity.direction(context.predicate.lemma_.lower())
    topic = sum(map(similarity.direction, following), predicate)
    features: dict[EntityKey, tuple[float, ...]] = {}
    for rank, (key, entity) in enumerate(entities.items()):
        last = entity.candidates[-1]
        vector = similarity.direction(last.nouns[0].lemma_.lower())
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
