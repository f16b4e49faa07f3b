"""Which of the ranked turns a message needs, and how they fit into a language model's context."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest

import numpy as np

from dialogcore.storage.schemas import SIGNALS
from pdc.relevance.history import History, Query
from pdc.relevance.messages import Exchange
from pdc.relevance.scoring import Ranking
from pdc.relevance.terms import TermIndex
from pdc.relevance.words import content_words

SHORTLIST = 10
"""How many of the best turns a path or a context is chosen from."""
_MAX_PATH, _NEAR_BEST = 4, 0.91
_LEAST_MATCH = 0.2
"""A question with a subject of its own needs no turn unless one matches it this well."""
_SHARES_OF_BUDGET = 8
# A sentence or a line, and at most 50 words of an endless one.
_PIECE = re.compile(r"\S{1,200}(?:(?<![.?!])[^\S\n]+\S{1,200}){0,49}")
_GAP = " [...] "
Messages = list[dict[str, str]]


def path_of(query: Query, ranking: Ranking) -> np.ndarray:
    """Give the places, in one query's ranking, of the few turns that it needs.

    They are those that score nearly as well as the best, and any that may update one of them.
    """
    ranking = Ranking(*(column[:SHORTLIST] for column in ranking))
    words, meaning = (ranking.parts[:, SIGNALS.index(name)] for name in ("words", "encoder"))
    matches = words + meaning / 2
    refers_back = query.pointers or query.people.named or _continues(query)
    is_new = query.stands_alone and query.nouns and not refers_back
    if not len(matches) or (is_new and matches.max() < _LEAST_MATCH):
        return np.empty(0, int)
    best = ranking.scores[0]
    chosen = (ranking.scores >= best - (1 - _NEAR_BEST) * abs(best)) & (ranking.ranks <= _MAX_PATH)
    return np.flatnonzero(chosen | np.isin(ranking.updates, ranking.rows[chosen]))


def _continues(query: Query) -> bool:
    return query.message.has("opens_connective") or query.message.has("demonstrative")


class ContextBuilder:
    """Fits turns into a budget, and cuts long ones to the sentences that match a message."""

    def __init__(
        self, history: History, query: Query, length: Callable[[str], float] | None
    ) -> None:
        self._history, self._query = history, query
        self._length = length or (lambda text: len(text.split()))

    def build(self, relevant: Sequence[int], budget: float) -> dict[int, Messages]:
        """Give the chosen turns' messages by turn, in order. `relevant` has rows, best first."""
        turns = self._history.exchanges
        latest = range(len(turns) - 1, -1, -1)
        # The best turn, the latest, the second best, the one before the latest, and the others.
        pairs = zip_longest(relevant, latest[:2])
        wanted = list(dict.fromkeys(row for pair in pairs for row in pair if row is not None))
        chosen: dict[int, Messages] = {}
        left = budget
        # Each turn first gets a share, so that one long answer can't crowd out the others.
        for share in (budget / _SHARES_OF_BUDGET, budget / 3, budget):
            for row in wanted:
                left += self._size(chosen.get(row, []))
                is_first = not any(chosen.values())
                chosen[row] = self._cut(turns[row], share, left, is_first) or chosen.get(row, [])
                left -= self._size(chosen[row])
        for row in (row for row in latest if row not in chosen):
            if (left := left - self._size(whole := _messages(*_texts(turns[row])))) < 0:
                break
            chosen[row] = whole
        return {turns[row].turn: chosen[row] for row in sorted(chosen) if chosen[row]}

    def _size(self, messages: Messages) -> float:
        return sum(self._length(message["content"]) for message in messages)

    def _cut(self, turn: Exchange, share: float, most: float, may_halve: bool) -> Messages:
        """Give what fits `share` of a turn or, if `most` allows, each side's best sentence.

        Chat templates want roles to alternate, so it gives one side alone only if it `may_halve`.
        """
        speaker, *texts = _texts(turn)
        if self._size(whole := _messages(speaker, *texts)) <= min(share, most):
            return whole
        pieces = [(side, p) for side, text in enumerate(texts) for p in _PIECE.finditer(text)]
        matches = self._matches([piece[0] for _, piece in pieces])
        order = np.argsort(-matches, kind="stable").tolist()
        firsts = list({pieces[place][0]: place for place in reversed(order)}.values())
        order.sort(key=lambda place: place not in firsts)

        def keeping(count: int) -> Messages:
            kept = sorted(order[:count])
            question, answer = (
                _joined([(place, pieces[place][1]) for place in kept if pieces[place][0] == side])
                for side in (0, 1)
            )
            return _messages(speaker, question, answer)

        def is_too_long(count: int) -> bool:
            return self._size(keeping(count)) > (most if count <= len(firsts) else min(share, most))

        count = bisect_left(range(1, len(order) + 1), True, key=is_too_long)
        return keeping(count) if count >= len(firsts) or may_halve else []

    def _matches(self, pieces: Sequence[str]) -> np.ndarray:
        """Score a turn's pieces by the message's words. Those rare in the turn count most."""
        index, ids = TermIndex(self._history.vocabulary), np.array(self._query.words, int)
        for piece in pieces:
            index.add(content_words(piece))
        matches = index.matches(ids, 0, len(pieces)).astype(float)
        return index.vocabulary.specificity(ids) / np.sqrt(1 + (matches**2).sum(1)) @ matches


def _joined(pieces: Sequence[tuple[int, re.Match[str]]]) -> str:
    """Join pieces of one text, by what stood between them if they were adjacent."""
    text = "".join(piece[0] for _, piece in pieces[:1])
    for (before, last), (place, piece) in pairwise(pieces):
        text += piece.string[last.end() : piece.end()] if place == before + 1 else _GAP + piece[0]
    return text


def _texts(turn: Exchange) -> tuple[str, str, str]:
    return turn.speaker or "", turn.question.text, turn.answer.text if turn.answer else ""


def _messages(speaker: str, question: str, answer: str) -> Messages:
    named = f"{speaker}: {question}" if speaker and question else question
    said = (("user", named), ("assistant", answer))
    return [{"role": role, "content": text} for role, text in said if text]
