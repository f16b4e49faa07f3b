"""How well each earlier turn matches what a message says, wherever in the dialogue it lies.

The weights here are round numbers, chosen by trial on the dev files of LoCoMo, BEAM and QMSum.
"""

import re
from typing import NamedTuple

import numpy as np

from pdc.relevance.encoder import sentence_encoder
from pdc.relevance.history import History
from pdc.relevance.matching import Block, WordMatches, link_shares
from pdc.relevance.speakers import NOBODY
from pdc.relevance.terms import FULL_MATCH

_LINKS, _BEST_PASSAGE, _OPEN_QUESTION = 0.05, 0.7, 0.85
_SPOKEN_BY, _SPOKEN_TO, _TELLS_OF_SELF = 0.3, 0.075, 0.2
_TELLS_TIME, _TELLS_TIME_ASKED, LATEST, DATED = 0.04, 0.15, 0.25, 0.35
_AFTER_QUESTION_LOSS = 10
"""A reply has the words of the open question before it, less one part in this many."""
_PROMPT = 0.25
"""It gains this share of the match of the very sentences that asked."""
_NEWS = 0.1
"""A turn that brings many new words tells something, where one with none repeats or reacts."""
_NEARBY, _NEARBY_REACH = 0.25, 4
_TOPIC, _TOPIC_SATURATION = 1.5, 3
_TOPIC_AFTER, _TOPIC_BEFORE = 300, 50
"""A topic lasts for many content words after it is named, and starts only a few before."""
_SAME_THING = 28
"""The match of two words whose cosine is about 0.75."""
_FOUND, _CLOSE = 0.4, 0.8
"""The least match of a turn that counts as found, and the share of it that is about as good."""
_FOLLOWED_PHRASES, _UPDATE_LINKS, _UPDATE_WORDS, _UPDATE_LIFT = 12, 0.3, 0.3, 0.8
_ASKS_TOPIC = re.compile(
    r"(?is)^(?!\W*(when|where|who|how (many|much|long))\b).*\b(summar|discuss|debat|overview|recap"
    r"|(dis)?agree|decide|conclu|opinion|propos|(talk\w*|think|say) (about|of)\b)"
)
_ASKS_LATEST = re.compile(r"(?i)\b((the|my|our) last|latest|most recent|current|now\?|these days)")
_ASKS_NO_STATE = re.compile(
    r"(?i)\b(did|was|were|had|(should|could|would|can) (I|we)|how to|suggest|show me)\b"
)
"""What happened can't be updated, and a request for advice asks for no fact."""


class Search(NamedTuple):
    parts: dict[str, np.ndarray]
    """Each signal's part of the score, as [queries, turns]."""
    links: np.ndarray
    """The share of each query's sub-nodes that link to each turn."""
    goes_back: np.ndarray
    """For each query, whether it is about something that older turns have, and not the previous."""
    updates: np.ndarray
    """For each query, the rows of its best match and of a later turn that may update it, or -1."""


def search(
    block: Block, embeddings: np.ndarray | None = None, idf: np.ndarray | None = None
) -> Search:
    """Match a block's queries with its turns, and with the queries' embeddings by meaning too.

    `idf` has a value for each word of each query, in place of its idf over the earlier turns.
    """
    words = WordMatches(block, idf)
    links = link_shares(block, [query.phrases for query in block.queries])
    asked, passages = words.share(words.in_questions), _BEST_PASSAGE * words.best_passages()
    # A question that was left open says less than the statement that has the same words.
    own = asked * np.where(block.fact("is_open"), _OPEN_QUESTION, 1) + passages
    near = words.share(_with_neighbours(words.in_questions, block.fact("replies")))
    nearby = words.share(_best_nearby(words.in_questions))
    spread = (1 - _NEARBY) * near + _NEARBY * nearby - asked
    if (asks_topic := block.asks(_ASKS_TOPIC)).any():
        spread += (_TOPIC * asks_topic * own.max(1))[:, None] * _topic(block, words, asks_topic)
    asks_fact = (~asks_topic & [query.stands_alone for query in block.queries])[:, None]
    prompted = _PROMPT * asks_fact * words.share(words.in_prompts)
    news = 1 + _NEWS * asks_fact * (np.log1p(block.fact("new_words")) - 1)
    parts = {
        "words": own * news,
        "links": _LINKS * links,
        "neighbours": (spread * _receptiveness(block) + prompted) * news,
        "speaker": _speakers(block),
        "time": _time(block, own),
    }
    if embeddings is not None:
        parts["encoder"] = _meaning(block, embeddings)
    updates = _follow_links(block, parts)
    return Search(parts, links, _goes_back(block, words, own), updates)


def _meaning(block: Block, embeddings: np.ndarray) -> np.ndarray:
    encoder = sentence_encoder(block.history.settings.relevance_encoder)
    turns = block.history.embeddings.values[block.first : block.end]
    found = encoder.similarity(embeddings, turns) * block.visible
    passed = (1 - 1 / _AFTER_QUESTION_LOSS) * found[:, :-1]
    np.maximum(found[:, 1:], passed, out=found[:, 1:], where=block.fact("replies")[1:] > 0)
    return found


def _with_neighbours(matches: np.ndarray, replies: np.ndarray) -> np.ndarray:
    """Spread matches: a turn gets half that of the two turns before it and of the one after."""
    near, halves = matches.copy(), matches // 2
    asked = (matches - matches // _AFTER_QUESTION_LOSS)[:, :-1] * replies[1:].astype(np.uint8)
    np.maximum(near[:, 1:], np.maximum(halves[:, :-1], asked), out=near[:, 1:])
    np.maximum(near[:, 2:], halves[:, :-2], out=near[:, 2:])
    np.maximum(near[:, :-1], halves[:, 1:], out=near[:, :-1])
    return near


def _best_nearby(matches: np.ndarray) -> np.ndarray:
    """Give each turn the best match within a few turns either way."""
    best = matches.copy()
    for step in range(1, _NEARBY_REACH + 1):
        np.maximum(best[:, step:], matches[:, :-step], out=best[:, step:])
        np.maximum(best[:, :-step], matches[:, step:], out=best[:, :-step])
    return best


def _topic(block: Block, words: WordMatches, chosen: np.ndarray) -> np.ndarray:
    """Score from 0 to 1 how densely the talk around each turn has all of a chosen query's words."""
    lengths, terms = block.fact("length"), chosen[words.owners]
    # Twice the middle of each turn. Whole numbers keep the sums the same in any block.
    middles = 2 * np.cumsum(lengths + 1) - lengths
    firsts, ends = np.searchsorted(
        middles, [middles - 2 * _TOPIC_AFTER, middles + 2 * _TOPIC_BEFORE]
    )
    totals = np.pad((words.unscaled[terms].astype(int) ** 2).cumsum(1), ((0, 0), (1, 0)))
    counts = (totals[:, ends] - totals[:, firsts]) / FULL_MATCH**2
    saturated = np.zeros_like(words.unscaled)
    saturated[terms] = FULL_MATCH * counts / (counts + _TOPIC_SATURATION)
    density = words.share(saturated) ** 2
    most = density.max(1, keepdims=True, where=block.visible, initial=1e-4)
    return (density - density.min(1, keepdims=True, where=block.visible, initial=1)) / most


def _receptiveness(block: Block) -> np.ndarray:
    """Give the share of its neighbours' matches that each turn gets.

    "Yeah." gets none, and neither does a question that names its own subject and has its answer.
    """
    length = block.fact("length") + block.fact("replies")
    alone = np.where(block.fact("stands_alone"), 0, 0.5)
    return np.where(block.fact("answered"), alone, length / (length + 0.5))


def _speakers(block: Block) -> np.ndarray:
    """Score turns by whom they are about: their speaker and, less surely, their "you"."""
    part = np.zeros(block.visible.shape)
    speakers, listeners = block.fact("speaker"), block.fact("talks_to")
    says_something = block.fact("length") + block.fact("replies") + block.fact("answered") > 0
    for row, query in zip(part, block.queries, strict=True):
        for place, number in enumerate(query.about):
            if number == NOBODY:
                tells = (speakers == NOBODY) & (block.fact("tells_of_self") > 0)
                row[tells] = _TELLS_OF_SELF / max(len(query.words), 1)
            else:
                np.maximum(row, _SPOKEN_TO * (listeners == number), out=row)
                # The first name of a question is mostly its subject.
                row[speakers == number] = _SPOKEN_BY / (2 if place else 1)
    return part * says_something


def _time(block: Block, matches: np.ndarray) -> np.ndarray:
    """Score the turns that say when, and the latest good match if the message asks for that."""
    asks_time = np.array([query.message.has("asks_time") for query in block.queries])
    weights = np.where(asks_time, _TELLS_TIME_ASKED, _TELLS_TIME)
    part = np.outer(weights * [q.stands_alone for q in block.queries], block.fact("tells_time"))
    for owner in np.flatnonzero(block.asks(_ASKS_LATEST) & (matches.max(1) >= _FOUND)):
        part[owner, np.flatnonzero(matches[owner] >= _CLOSE * matches[owner].max())[-1]] += LATEST
    for row, query in zip(part, block.queries, strict=True):
        row += DATED * block.history.date_fit(query, block.first, block.end)
    return part


def _follow_links(block: Block, parts: dict[str, np.ndarray]) -> np.ndarray:
    """Lift the later turn in which the best match's speaker returns to its sub-nodes.

    If that turn tells of a change, or both have numbers, it may update the fact. It gets a part of
    `links` that puts it close behind the match.
    """
    words, owners = parts["words"], np.arange(len(block.queries))
    found = np.where(block.visible, words + parts["speaker"], -1).argmax(1)
    is_found = [query.stands_alone for query in block.queries] & (words[owners, found] >= _FOUND)
    is_found &= ~block.asks(_ASKS_NO_STATE) & ~block.asks(_ASKS_TOPIC)
    if not is_found.any():
        return np.full((len(owners), 2), -1)
    starts = zip(found + block.first, is_found, strict=True)
    shared = link_shares(block, [followed_phrases(block.history, r) * int(f) for r, f in starts])
    speakers = block.fact("speaker")
    shared *= (np.arange(len(speakers)) > found[:, None]) & (speakers == speakers[found, None])
    shared *= (words >= _UPDATE_WORDS * words[owners, found, None]) & (block.fact("is_open") == 0)
    numbers = block.fact("has_number") > 0
    shared *= (block.fact("tells_change") > 0) | (numbers & numbers[found, None])
    later = (shared * words).argmax(1)
    is_found &= shared[owners, later] >= _UPDATE_LINKS
    total = np.sum([part for name, part in parts.items() if name != "encoder"], 0)
    lift = _UPDATE_LIFT * (total[owners, found] - total[owners, later]).clip(0)
    parts["links"][owners, later] += lift * is_found
    return np.where(is_found[:, None], np.c_[found, later] + block.first, -1)


def followed_phrases(history: History, row: int) -> list[int]:
    """Give the sub-nodes whose links are followed: a turn's first, which are its question's."""
    return history.phrases.terms_of(row)[:_FOLLOWED_PHRASES].tolist()


def _goes_back(block: Block, words: WordMatches, own: np.ndarray) -> np.ndarray:
    queries, previous = block.queries, block.ends - 1 - block.first
    is_noun = np.array([word in query.nouns for query in queries for word in query.words], bool)
    anywhere, in_previous = (
        np.bincount(words.owners[is_noun & (best >= _SAME_THING)], minlength=len(queries)) > 0
        for best in (
            np.maximum(words.unscaled.max(1), words.in_passages.max(1, initial=0)),
            words.unscaled[np.arange(len(words.owners)), previous[words.owners]],
        )
    )
    best, of_previous = own.max(1), own[np.arange(len(queries)), previous]
    has_subject = np.array([bool(query.nouns or query.about) for query in queries])
    beaten = of_previous < _CLOSE * best
    return beaten & ((anywhere & ~in_previous) | (has_subject & (best >= _FOUND)))
