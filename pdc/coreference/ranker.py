"""A mention-ranking resolver: a fitted network scores the earlier nouns and "no antecedent".

The network runs in NumPy, and its weights are in ranker.json.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from pdc.coreference.analysis import analyzer
from pdc.coreference.candidates import (
    SALIENCE_DECAY,
    Candidate,
    Entity,
    EntityKey,
    Position,
    agreement,
    entity_key,
    is_ruled_out,
    mentions_ending_at,
    pronoun_class,
)
from pdc.coreference.features import (
    PAIR_FEATURES,
    Context,
    Features,
    candidate_features,
    pair_features,
    predicate_of,
    pronoun_features,
    reply_polarity,
    role,
)
from pdc.coreference.non_referring import fills_gap, is_ambient, is_echo, opens_gap
from pdc.coreference.resolution import Discourse, Resolution, Token, is_third_person
from pdc.coreference.similarity import Similarity
from pdc.graph.fitted_weights import Weights, read_weights, write_weights
from pdc.graph.trees import Utterance

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
# These bound the work for each pronoun, however long the dialogue is.
MAX_ENTITIES = 32
MAX_UTTERANCES_BACK = 24
NULL_OPTIONS = ("non_referring", "unnamed")
"""The pronoun means nothing ("it rains"), or something that no earlier noun names."""
MIN_ODDS = 0.5
"""An antecedent must be at least this likely, relative to the pronoun's meaning nothing."""
_GAP_SENTENCES = 3
_ROLE_WEIGHTS = {"nsubj": 1.0, "nsubjpass": 1.0, "dobj": 0.8, "attr": 0.7, "ROOT": 0.7}


class Network:
    """One hidden layer of ReLUs, which scores each option of a pronoun from its features."""

    def __init__(self, rows: Weights, output: np.ndarray) -> None:
        """Take each feature's weights [hidden], and the output's [hidden]."""
        self.rows, self.output = rows, output
        self._numbers = {name: number for number, name in enumerate(rows)}
        self._matrix = np.array([*rows.values(), np.zeros_like(output)], float)

    def encode(self, features: Features) -> np.ndarray:
        """Give the features' share of the hidden layer's input. Unknown ones have none."""
        return np.fromiter(features.values(), float, len(features)).dot(self.weights(features))

    def weights(self, names: Iterable[str]) -> np.ndarray:
        """Give the weights [names, hidden] of the named features."""
        return self._matrix.take([self._numbers.get(name, -1) for name in names], axis=0)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Give a distribution over the options from the hidden layer's inputs [options, hidden]."""
        scores = np.maximum(inputs, 0).dot(self.output)
        odds = np.exp(scores - scores.max())
        return odds / odds.sum()

    def save(self, path: Path) -> None:
        write_weights({"output": self.output, **self.rows}, path)


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    rows = read_weights(path)
    output = rows.pop("output")
    return Network(rows, output)


class RankerDiscourse(Discourse):
    def __init__(self, network: Network, similarity: Similarity, min_confidence: float) -> None:
        super().__init__()
        self._network, self._similarity, self._min_confidence = network, similarity, min_confidence
        self._pair_weights = network.weights(PAIR_FEATURES)
        self._null_weights = network.weights(NULL_OPTIONS)
        self._entities: dict[EntityKey, Entity] = {}
        """From the one that was named or referred to longest ago."""
        self._position = Position(0, 0, 0)
        self._gap = "", -1
        """The word that opened the last "who did it?", and the last sentence that may answer."""
        self._replies: tuple[int, ...] = ()
        """The `reply_polarity` of the latest utterances, newest first."""
        self._latest: dict[int, tuple[int, dict[EntityKey, float], float]] = {}
        """By class, the last pronoun's utterance, its entities' shares, and the null options'."""

    def add(self, utterance: Utterance) -> list[Resolution]:
        if not utterance:
            return []
        doc = analyzer().analyze(utterance)
        self._replies = (reply_polarity(doc), *self._replies[:MAX_UTTERANCES_BACK])
        number, sentence, start = self._position
        resolutions = []
        for token in doc:
            if token.tag_ == ".":
                sentence += 1
            elif opens_gap(token):
                self._gap = token.lower_, sentence + _GAP_SENTENCES
            elif is_third_person(token.word):
                if found := self._resolve(token, Position(number, sentence, start + token.i)):
                    resolutions.append(found)
            else:
                for nouns in mentions_ending_at(token):
                    self._add_mention(nouns, Position(number, sentence, start + token.i))
        self._position = Position(number + 1, sentence + (doc[-1].tag_ != "."), start + len(doc))
        return resolutions

    def _add_mention(self, nouns: list[Token], position: Position) -> None:
        key, weight = entity_key(nouns), _ROLE_WEIGHTS.get(role(nouns[0]), 0.5)
        known = self._entities.pop(key, None)
        if known is None or position.utterance - known.active_at > MAX_UTTERANCES_BACK:
            entity = Entity((Candidate(nouns, position, True),), 1, weight, position.utterance)
        else:
            entity = known.named_again(Candidate(nouns, position, False), weight)
        self._entities[key] = entity
        if len(self._entities) > MAX_ENTITIES:
            del self._entities[next(iter(self._entities))]

    def _resolve(self, pronoun: Token, position: Position) -> Resolution | None:
        kind = pronoun_class(pronoun)
        latest_at, latest_shares, latest_null = self._latest.get(kind, (None, {}, 0.0))
        weight = 0.0 if latest_at is None else SALIENCE_DECAY ** (position.utterance - latest_at)
        predicate = predicate_of(pronoun)
        context = Context(
            pronoun, position, predicate, self._replies, latest_at, latest_shares, weight
        )
        keys, candidates = self._candidates(context)
        features = pronoun_features(pronoun, predicate, self._similarity)
        if latest_at is not None:
            features["latest_was_null"] = latest_null * weight
            features["latest_was_named"] = (1 - latest_null) * weight
        pairs = pair_features(context, keys, candidates, self._entities, self._similarity)
        probabilities = self.rank(pronoun, features, candidates, pairs).tolist()

        shares: dict[EntityKey, float] = defaultdict(float)
        for key, probability in zip(keys, probabilities, strict=False):
            shares[key] += probability
        non_referring, unnamed = probabilities[len(keys) :]
        self._latest[kind] = position.utterance, shares, non_referring + unnamed
        for key, share in shares.items():
            if share > 0.1:
                self._entities[key] = self._entities.pop(key).referred_to(kind, share, position)

        best = max(shares, key=shares.__getitem__, default=None)
        if best is None or shares[best] < MIN_ODDS * non_referring:
            return None
        if shares[best] < self._min_confidence:
            self.counts["pronouns_below_min_confidence"] += 1
            return None
        chosen = max((n for n, k in enumerate(keys) if k == best), key=probabilities.__getitem__)
        nouns = [noun.word for noun in candidates[chosen].nouns]
        return Resolution(pronoun.word, nouns, round(shares[best], 4))

    def _candidates(self, context: Context) -> tuple[list[EntityKey], list[Candidate]]:
        """Give the mentions that may agree with the pronoun, nearest first, and their entities."""
        pronoun, position = context.pronoun, context.position
        question_word, open_until = self._gap
        after_empty_it = context.latest_at == position.utterance - 1 and not context.latest_shares
        if (
            is_ambient(pronoun, context.predicate)
            or (position.sentence <= open_until and fills_gap(pronoun, question_word))
            or (after_empty_it and is_echo(pronoun))
        ):
            return [], []
        kind, found = pronoun_class(pronoun), []
        for key, entity in self._entities.items():
            if position.utterance - entity.active_at > MAX_UTTERANCES_BACK:
                continue
            latest = entity.candidates[-1].nouns[0]
            if latest.doc is pronoun.doc and analyzer().is_bound(latest, pronoun):
                continue
            for candidate in entity.candidates:
                if kind not in candidate.agreement:
                    candidate.agreement[kind] = agreement(candidate.nouns, pronoun)
                if candidate.agreement[kind] is not None and not is_ruled_out(
                    candidate.nouns, pronoun
                ):
                    found.append((key, candidate))
        found.sort(key=lambda item: (-item[1].position.word, -len(item[1].nouns)))
        return [key for key, _ in found], [candidate for _, candidate in found]

    def rank(
        self, pronoun: Token, features: Features, candidates: list[Candidate], pairs: np.ndarray
    ) -> np.ndarray:
        """Give the probability of each candidate, and then of each of the `NULL_OPTIONS`."""
        inputs = np.concatenate([pairs @ self._pair_weights, self._null_weights])
        for row, candidate in zip(inputs, candidates, strict=False):
            if candidate.encoded is None:
                candidate.encoded = self._network.encode(
                    candidate_features(candidate, self._similarity)
                )
            row += candidate.encoded
        return self._network.probabilities(inputs + self._network.encode(features))
