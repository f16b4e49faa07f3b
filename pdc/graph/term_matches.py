"""The terms of an utterance, which are its sub-nodes and words, and the turns that have them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY, ROLES
from pdc.graph.strength import scaled_idf
from pdc.relevance.words import content_words, stem

_LONG_UTTERANCE = 50
"""An utterance of more distinct words than this has many by chance, and each counts for less."""
_LATEST_TURNS = 64
"""A common word is looked for in this many of its latest turns, and in the relevant ones."""


class Matches(NamedTuple):
    """An entry for each of an utterance's terms, and each earlier turn that has it."""

    terms: np.ndarray
    turns: np.ndarray
    values: np.ndarray
    """The term's idf, times how well the turn matches it."""
    width: int
    subnodes: int
    """How many of the `width` terms are sub-nodes. Those come first."""
    weight: float
    """The sum of the terms' idfs."""

    def totals(self, turns: np.ndarray) -> np.ndarray:
        """Add up the values of each of the sorted turns, which include all of `self.turns`."""
        return np.bincount(np.searchsorted(turns, self.turns), self.values, len(turns))

    def by_turn(self, turns: np.ndarray) -> np.ndarray:
        """Give the values of some sorted turns, as [turns, terms]."""
        found, own = np.zeros((len(turns), self.width)), np.isin(self.turns, turns)
        found[np.searchsorted(turns, self.turns[own]), self.terms[own]] = self.values[own]
        return found


class LinksByUtterance:
    """The best link of each sub-node to each earlier utterance, by the sub-node's own."""

    def __init__(self, subnodes: pl.DataFrame, links: pl.DataFrame) -> None:
        spans = subnodes.group_by(*DIALOGUE_KEY, "turn", "role").agg(pl.min("subnode"), pl.len())
        self._subnodes = {row[:4]: row[4:] for row in spans.iter_rows()}
        source = [*DIALOGUE_KEY, "source_turn", "source_role"]
        role = (pl.col("role") == "answer").cast(pl.Int8)
        roles = subnodes.select(*DIALOGUE_KEY, role, target_subnode="subnode")
        best = (
            links.join(roles, on=[*DIALOGUE_KEY, "target_subnode"])
            .group_by(*source, "source_subnode", "target_turn", "role")
            .agg(pl.max("similarity"), pl.first("idf"))
            .sort(*DIALOGUE_KEY, "source_subnode", "target_turn")
        )
        self._columns = [column.to_numpy() for column in best.drop(source)]
        runs = best.with_row_index().group_by(source).agg(pl.min("index"), pl.len())
        self._rows = {row[:4]: slice(row[4], row[4] + row[5]) for row in runs.iter_rows()}

    def of(self, utterance: tuple, shares: np.ndarray) -> tuple[np.ndarray, ...]:
        """Give its sub-nodes' idfs, and each match's sub-node, turn and closeness.

        `shares` is what a match counts for, by its turn and role.
        """
        first, count = self._subnodes.get(utterance, (0, 0))
        rows = self._rows.get(utterance, slice(0))
        sources, turns, roles, similarities, own = (column[rows] for column in self._columns)
        idfs = np.ones(count)
        idfs[sources - first] = own
        closeness = similarities.clip(0).astype(float) ** 2 * shares[turns, roles]
        # A turn's question and answer lie side by side, and the closer one counts.
        starts = np.flatnonzero(np.diff(sources, prepend=-1) | np.diff(turns, prepend=-1))
        closest = np.maximum.reduceat(closeness, starts)
        return idfs, sources[starts] - first, turns[starts], closest


class TermMatcher:
    """Matches any utterance of a dialogue with the turns that have been added so far."""

    def __init__(
        self, key: tuple[str, str], texts: Sequence[tuple[str, str | None]], links: LinksByUtterance
    ) -> None:
        self._key, self._links, self._seen = key, links, 0
        self._stems = {
            (turn, role): dict.fromkeys(map(stem, content_words(text or "")))
            for turn, said in enumerate(texts, start=1)
            for role, text in zip(ROLES, said, strict=True)
        }
        lengths = np.array([0, 0, *map(len, self._stems.values())]).reshape(-1, 2)
        self._shares = np.sqrt(_LONG_UTTERANCE / lengths.clip(_LONG_UTTERANCE))
        self._holding: dict[str, dict[int, float]] = defaultdict(dict)
        """For each stem, the turns that have it, with what a match there counts for."""

    def add_next_turn(self) -> None:
        turn = self._seen = self._seen + 1
        for role, share in zip(ROLES, self._shares[turn].tolist(), strict=True):
            for word in self._stems[turn, role]:
                holding = self._holding[word]
                holding[turn] = max(holding.get(turn, 0), share)

    def matches(self, turn: int, role: str, relevant: Sequence[int]) -> Matches:
        of_subnodes, *linked = self._links.of((*self._key, turn, role), self._shares)
        # The next message, which is a plain message's reply, links to that message too.
        terms, turns, closeness = (column[linked[1] <= self._seen].tolist() for column in linked)
        holdings = [self._holding.get(word, {}) for word in self._stems[turn, role]]
        for term, holding in enumerate(holdings, start=len(of_subnodes)):
            found = {*islice(reversed(holding), _LATEST_TURNS), *(holding.keys() & relevant)}
            terms += [term] * len(found)
            turns += found
            closeness += map(holding.__getitem__, found)
        of_words = scaled_idf(np.array(list(map(len, holdings))), self._seen)
        idfs = np.concatenate([of_subnodes, of_words])
        return Matches(
            np.array(terms, int),
            np.array(turns, int),
            idfs[terms] * closeness,
            len(idfs),
            len(of_subnodes),
            float(idfs.sum()),
        )
