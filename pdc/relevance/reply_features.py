"""What the reply model sees of a message and each of the turns just before it.

Arrays are [queries, WINDOW], and start with the previous turn and run backwards.
"""

import numpy as np

from pdc.relevance.history import WINDOW, TurnFacts
from pdc.relevance.matching import Block
from pdc.relevance.messages import FORM
from pdc.relevance.search import Search
from pdc.relevance.speakers import NOBODY

GROUPS = ("distance", "speaker", "words", "links", "pronouns")
"""The signals that the features belong to. "distance" holds the form of both messages too."""
Features = dict[str, np.ndarray]
"""For some of `GROUPS`, [pairs of a message and a turn, features]."""

_BACK = np.arange(1, WINDOW + 1)
_SESSION_SHARE = 0.7
_TURN_FORMS = (
    *("question_mark", "opens_wh", "opens_yes_no", "opens_reaction", "thanks", "advice"),
    *("first_person", "second_person", "third_person", "demonstrative", "has_name", "length"),
)


class Window:
    """The latest turns of each query of a block, given what the search found."""

    def __init__(self, block: Block, matched: Search) -> None:
        rows = block.ends[:, None] - _BACK
        self.valid = rows >= block.firsts[:, None]
        self._is_first = rows == block.firsts[:, None]
        self._rows = rows.clip(block.first)
        self.columns = self._rows - block.first
        facts = np.moveaxis(block.history.facts.values[self._rows], -1, 0)
        self._facts = dict(zip(TurnFacts._fields, facts, strict=True))
        self._turn_forms = block.history.forms.values[self._rows]
        self._own_forms = np.array([query.message.form for query in block.queries], float)
        self._is_open = (self._facts["is_open"] > 0) & self.valid
        self._words, self._links = (
            np.take_along_axis(shares, self.columns, 1) * self.valid
            for shares in (matched.parts["words"], matched.links)
        )
        self._resolved = np.zeros(self.valid.shape)
        for confidences, query in zip(self._resolved, block.queries, strict=True):
            for pointer in query.pointers:
                if pointer.kind == "pronoun" and query.end - pointer.row <= WINDOW:
                    confidences[query.end - 1 - pointer.row] = pointer.strength

        self._speaker = np.array([[query.people.speaker] for query in block.queries])
        self._spoke = np.where(self.valid, self._facts["speaker"], NOBODY - 1)
        others = ((self._spoke != self._speaker) & (self._spoke > NOBODY)).any(1)
        # One voice, named or not, gives speakers nothing to tell, and neither does an unknown one.
        self._has_voices = others[:, None] & (self._speaker != NOBODY)
        questions = self._is_open.sum(1) + [query.message.asks for query in block.queries]
        self.in_session = ~others & (questions > _SESSION_SHARE * (self.valid.sum(1) + 1))
        """For each query, whether it continues a run of unanswered questions in one voice."""

    def chat_features(self) -> Features:
        """Describe the pairs of the queries that are not `in_session`."""
        pairs = self.valid & ~self.in_session[:, None]
        antecedents = np.where(self.valid, self._facts["antecedent"], -1)
        groups = {
            "distance": [
                *(distance == _BACK for distance in (1, 2, 3)),
                np.log(_BACK),
                self._is_first,
                self._is_open,
                _latest(self._is_open),
                self._is_open[:, :1],
                self._new_words(),
                *self._own_forms.T[:, :, None],
                *map(self._turn, _TURN_FORMS),
            ],
            "speaker": [self._has_voices & fact for fact in self._speakers()],
            "words": _overlap(self._words),
            "links": _overlap(self._links),
            "pronouns": [
                self._resolved,
                self._resolved.max(1, keepdims=True),
                (antecedents[:, None, :] == self._rows[:, :, None]).any(2),
                antecedents >= 0,
            ],
        }
        return _of_pairs(groups, pairs)

    def session_features(self) -> Features:
        """Describe the pairs of the queries `in_session`, by which turns set a topic."""
        latest_name = _latest((self._turn("has_name") > 0) & self.valid)
        groups = {
            "distance": [
                np.log(_BACK),
                self._is_first,
                self._is_first * self._own("definite"),
                (_BACK == 1) * self._own("demonstrative", "opens_connective", "opens_reaction"),
                np.maximum(self._turn("third_person"), self._turn("demonstrative")),
                self._turn("about"),
                self._new_words(),
                latest_name,
                latest_name * self._own("third_person", "demonstrative"),
            ],
            "words": [np.sqrt(self._words)],
            "links": [self._links],
            "pronouns": [self._resolved],
        }
        return _of_pairs(groups, self.valid & self.in_session[:, None])

    def _own(self, *forms: str) -> np.ndarray:
        return self._own_forms[:, [FORM[name] for name in forms]].max(1, keepdims=True)

    def _turn(self, form: str) -> np.ndarray:
        return self._turn_forms[..., FORM[form]]

    def _new_words(self) -> np.ndarray:
        return np.log1p(self._facts["new_words"].clip(max=12)) - 1

    def _speakers(self) -> list[np.ndarray]:
        spoke, own = self._spoke, self._spoke == self._speaker
        same = spoke[:, :, None] == spoke[:, None, :]
        later, spoken = np.tri(WINDOW, k=-1, dtype=bool), same.sum(2)
        by_opener = (same & self._is_first[:, None, :]).any(2)
        follows_own, precedes_own = np.zeros_like(own), np.zeros_like(own)
        follows_own[:, :-1], precedes_own[:, 1:] = own[:, 1:], own[:, :-1]
        return [
            self.valid,
            own,
            _latest(own),
            _latest(~own),
            own[:, :1],
            own[:, 1:2],
            ~own.any(1, keepdims=True),
            np.cumsum(own, 1) == 0,  # since the message's speaker last spoke
            follows_own,
            precedes_own,
            ~(same & later).any(2),  # its speaker's latest turn
            ~(same & later.T).any(2),  # its speaker's earliest
            spoken > 2,
            spoken[:, :1] == 1,
            same[:, 0],
            ~own & (same & precedes_own[:, None, :]).any(2),
            ~own & (same & follows_own[:, None, :]).any(2),
            by_opener,
            by_opener[:, :1],
            (by_opener & own).any(1, keepdims=True),
        ]


def _overlap(shares: np.ndarray) -> list[np.ndarray]:
    best = shares.max(1, keepdims=True)
    return [2 * shares, np.sqrt(shares), (shares == best) & (shares > 0.1), 2 * best]


def _latest(chosen: np.ndarray) -> np.ndarray:
    return chosen & (np.cumsum(chosen, 1) == 1)


def _of_pairs(groups: dict[str, list[np.ndarray]], pairs: np.ndarray) -> Features:
    features = {}
    for name, group in groups.items():
        stacked = np.empty((len(group), *pairs.shape))
        for layer, feature in zip(stacked, group, strict=True):
            layer[:] = feature
        features[name] = stacked[:, pairs].T
    return features
