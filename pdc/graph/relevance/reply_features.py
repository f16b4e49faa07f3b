"""What the reply model sees of a message and each of the turns just before it."""

from dataclasses import dataclass

import numpy as np

from pdc.graph.relevance.history import TURN_FACTS, WINDOW
from pdc.graph.relevance.messages import FORM
from pdc.graph.relevance.search import Block
from pdc.graph.relevance.speakers import NOBODY

GROUPS = ("distance", "speaker", "words", "links", "pronouns")
"""The signals that the features belong to. "distance" holds the form of both messages too."""
_TURN_FORMS = [
    FORM[name]
    for name in (
        *("question_mark", "opens_wh", "opens_yes_no", "opens_reaction", "thanks", "advice"),
        *("first_person", "second_person", "third_person", "demonstrative", "has_name", "length"),
    )
]


@dataclass
class Window:
    """Arrays of [queries, WINDOW], which start with the previous turn and run backwards."""

    valid: np.ndarray
    columns: np.ndarray
    """The turns' columns in the block."""
    features: dict[str, np.ndarray]
    """For each of `GROUPS`, [valid pairs, features]."""


def reply_window(block: Block, parts: dict[str, np.ndarray]) -> Window:
    """Describe each query's latest turns, given the parts of the score that the search found."""
    rows = block.ends[:, None] - 1 - np.arange(WINDOW)
    valid = rows >= block.firsts[:, None]
    rows = rows.clip(block.first)
    columns = rows - block.first
    held = np.moveaxis(block.history.facts.values[rows], -1, 0)
    facts = dict(zip(TURN_FACTS, held, strict=True))
    is_first = valid & (rows == block.firsts[:, None])
    speakers = np.array([[query.people.speaker] for query in block.queries])
    others = valid & (facts["speaker"] != speakers) & (facts["speaker"] != NOBODY)
    # One voice, named or not, gives speakers nothing to tell, and neither does an unknown one.
    voices = others.any(1, keepdims=True) & (speakers != NOBODY)
    words, links = (np.take_along_axis(parts[n], columns, 1) * valid for n in ("words", "links"))
    groups = {
        "distance": _distance(facts, valid, is_first, ~voices),
        "speaker": [voices & fact for fact in _speakers(facts, speakers, valid, is_first)],
        "words": _overlap(words),
        "links": _overlap(10 * links),
        "pronouns": _pronouns(block, facts, rows, valid),
    }
    features = {
        name: np.stack(np.broadcast_arrays(valid, *group)[1:], -1, dtype=float)[valid]
        for name, group in groups.items()
    }
    own_forms = np.array([query.message.form for query in block.queries], float)
    turn_forms = block.history.forms.values[rows[valid]][:, _TURN_FORMS]
    owners = np.nonzero(valid)[0]
    features["distance"] = np.hstack([features["distance"], own_forms[owners], turn_forms])
    return Window(valid, columns, features)


def _distance(
    facts: dict[str, np.ndarray], valid: np.ndarray, is_first: np.ndarray, one_voice: np.ndarray
) -> list[np.ndarray]:
    back = np.arange(1, WINDOW + 1)
    is_open = (facts["is_open"] > 0) & valid
    # A run of unanswered questions is a search session, whose questions return to its topic.
    session = one_voice & (is_open.sum(1, keepdims=True) > 0.7 * valid.sum(1, keepdims=True))
    return [
        *(back == distance for distance in (1, 2, 3)),
        np.log(back),
        is_first,
        is_open,
        _latest(is_open),
        is_open[:, :1],
        session,
        session & is_first,
        session * np.log(back),
        np.log1p(facts["new_words"].clip(max=12)) - 1,
    ]


def _speakers(
    facts: dict[str, np.ndarray], speakers: np.ndarray, valid: np.ndarray, is_first: np.ndarray
) -> list[np.ndarray]:
    spoke = np.where(valid, facts["speaker"], NOBODY - 1)
    own = spoke == speakers
    pairs = spoke[:, :, None] == spoke[:, None, :]
    later = np.tri(WINDOW, k=-1, dtype=bool)
    opener = (spoke * is_first).sum(1, keepdims=True)
    has_opener = is_first.any(1, keepdims=True)
    follows_own, precedes_own = np.zeros_like(own), np.zeros_like(own)
    follows_own[:, :-1], precedes_own[:, 1:] = own[:, 1:], own[:, :-1]
    since_own = np.cumsum(own, 1) == 0
    return [
        valid,
        own,
        _latest(own),
        _latest(~own),
        own[:, :1],
        own[:, 1:2],
        ~own.any(1, keepdims=True),
        since_own,
        follows_own,
        precedes_own,
        ~(pairs & later).any(2),
        ~(pairs & later.T).any(2),
        pairs.sum(2) > 2,
        pairs[:, 0],
        ~own & (pairs & precedes_own[:, None, :]).any(2),
        ~own & (pairs & follows_own[:, None, :]).any(2),
        has_opener & (spoke == opener),
        has_opener & (speakers == opener),
        has_opener & (spoke[:, :1] == opener),
        (pairs.sum(2) == 1)[:, :1],
    ]


def _overlap(shares: np.ndarray) -> list[np.ndarray]:
    best = shares.max(1, keepdims=True)
    return [2 * shares, np.sqrt(shares), (shares == best) & (shares > 0.1), 2 * best]


def _pronouns(
    block: Block, facts: dict[str, np.ndarray], rows: np.ndarray, valid: np.ndarray
) -> list[np.ndarray]:
    resolved = np.zeros(valid.shape)
    for confidences, query in zip(resolved, block.queries, strict=True):
        for pointer in query.pointers:
            if pointer.kind == "pronoun" and query.end - pointer.row <= WINDOW:
                confidences[query.end - 1 - pointer.row] = pointer.strength
    antecedents = np.where(valid, facts["antecedent"], -1)
    referred_to = antecedents[:, None, :] == rows[:, :, None]
    return [resolved, resolved.max(1, keepdims=True), referred_to.any(2), antecedents >= 0]


def _latest(chosen: np.ndarray) -> np.ndarray:
    return chosen & (np.cumsum(chosen, 1) == 1)
