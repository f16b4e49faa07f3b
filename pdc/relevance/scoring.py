"""The score of each earlier turn: the search, and the reply model as far as it is trusted."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dialogcore.storage.schemas import SIGNALS
from pdc.relevance.encoder import pair_logits
from pdc.relevance.history import MANY_WORDS, History, Query
from pdc.relevance.matching import Block
from pdc.relevance.reply_features import Window
from pdc.relevance.reply_model import ReplyModel, fitted_model
from pdc.relevance.search import Search, search
from pdc.relevance.speakers import NOBODY

DECIMALS = 4
TRUST = {"follow-up": 4.0, "question": 1.0, "lookup": 0.1}
"""The weight of the reply model's probabilities. A full match of all the words scores 1."""
POINTERS = {
    "pronoun": ("pronouns", 0.25),
    "addressee": ("speaker", 0.7),
    "list": ("ellipsis", 1.2),
    "bare": ("ellipsis", 0.5),
}
"""For each kind of pointer, its signal, and the probability that it adds to its turn."""
_PRONOUN_AFTER_ANSWER = 0.7
"""No reply is awaited then, so the turn that a pronoun refers to counts for more."""
_SHORTLIST, _RERANKER = 20, 0.08
_BLOCK_QUERIES, _BLOCK_CELLS = 64, 8_000_000


class Ranking(NamedTuple):
    """The best turns of some queries, best first within each query."""

    queries: np.ndarray
    """For each result, the index of its query."""
    ranks: np.ndarray
    rows: np.ndarray
    scores: np.ndarray
    parts: np.ndarray
    """[results, SIGNALS]"""
    updates: np.ndarray
    """For each result, the row of the turn that it may update, or -1."""

    def apart(self, queries: int) -> list["Ranking"]:
        """Give each query's own ranking."""
        ends = np.searchsorted(self.queries, np.arange(queries + 1)).tolist()
        return [Ranking(*(column[a:b] for column in self)) for a, b in pairwise(ends)]


def rank(
    history: History,
    queries: Sequence[Query],
    k: int,
    embeddings: np.ndarray | None = None,
    model: ReplyModel | None = None,
    without: Collection[str] = (),
    among: np.ndarray | None = None,
) -> Ranking:
    """Give the `k` best turns for each query.

    `without` names signals to leave out, and `among` is a mask of the rows that may be given.
    """
    empty = np.empty(0, int)
    found = [Ranking(empty, empty, empty, np.empty(0), np.empty((0, len(SIGNALS))), empty)]
    for chosen in blocks(history, queries):
        block = Block(history, [queries[index] for index in chosen])
        matched = search(block, None if embeddings is None else embeddings[chosen])
        parts = _with_replies(block, matched, model or fitted_model(), without)
        parts = {name: part for name, part in parts.items() if name not in without}
        if "links" in without:
            matched.updates.fill(-1)
        if reranker := history.settings.relevance_reranker:
            parts["encoder"] = parts.get("encoder", 0) + _reranked(block, reranker, parts, among)
        found.append(best_turns(block, chosen, matched._replace(parts=parts), k, among))
    return Ranking(*map(np.concatenate, zip(*found, strict=True)))


def best_turns(
    block: Block, chosen: np.ndarray, matched: Search, k: int, among: np.ndarray | None = None
) -> Ranking:
    """Give the `k` turns of each query whose parts add up to most. `chosen` numbers the queries."""
    owners, ranks, columns, scores = _best(block, matched.parts, k, among)
    shares = np.zeros((len(owners), len(SIGNALS)))
    for name, part in matched.parts.items():
        shares[:, SIGNALS.index(name)] = part[owners, columns]
    rows, (updated, updating) = columns + block.first, matched.updates[owners].T
    updates = np.where(rows == updating, updated, -1)
    return Ranking(chosen[owners], ranks, rows, scores, _rounded(shares, scores), updates)


def blocks(history: History, queries: Sequence[Query]) -> Iterator[np.ndarray]:
    """Group the indexes of the queries that have an earlier turn, within a bound on memory."""
    chosen: list[int] = []
    terms, passages = 0, np.r_[0, history.fact("passages_end")]
    for index, query in enumerate(queries):
        if query.end > query.first:
            chosen.append(index)
            terms += len(query.words)
            first = queries[chosen[0]].first
            texts = query.end - first + passages[query.end] - passages[first]
            if len(chosen) == _BLOCK_QUERIES or terms * texts > _BLOCK_CELLS:
                yield np.array(chosen)
                chosen, terms = [], 0
    if chosen:
        yield np.array(chosen)


def trust(query: Query, goes_back: bool) -> float:
    """Say from a message's own words how far the latest turns should count."""
    if not query.stands_alone:
        return TRUST["question" if goes_back and query.after_answer else "follow-up"]
    # In a group, what a member asks is mostly part of the exchange that is going on.
    in_group = query.people.listener != NOBODY and not query.after_answer
    about_own_past = query.after_answer and query.about and len(query.words) >= MANY_WORDS
    if query.people.named or about_own_past or (goes_back and not in_group):
        return TRUST["lookup"]
    return TRUST["question"]


def _with_replies(
    block: Block, matched: Search, model: ReplyModel, without: Collection[str]
) -> dict[str, np.ndarray]:
    parts = matched.parts
    window = Window(block, matched)
    goes_back = matched.goes_back & ("words" not in without)
    # The model for runs of questions weighs their shared words itself.
    weights = np.array(list(map(trust, block.queries, goes_back & ~window.in_session)))
    for name in ("distance", "pronouns", "ellipsis"):
        parts[name] = np.zeros(block.visible.shape)
    cells = np.nonzero(window.valid)[0], window.columns[window.valid]
    for name, shares in model.shares(window, without):
        parts[name][cells] += (weights[:, None] * shares)[window.valid]
    for owner, query in enumerate(block.queries):
        for pointer in query.pointers:
            name, probability = POINTERS[pointer.kind]
            if pointer.kind == "pronoun" and query.after_answer:
                probability = _PRONOUN_AFTER_ANSWER
            column = pointer.row - block.first
            parts[name][owner, column] += weights[owner] * probability * pointer.strength
    return parts


def _reranked(
    block: Block, reranker: str, parts: dict[str, np.ndarray], among: np.ndarray | None
) -> np.ndarray:
    """Score a shortlist by the cross-encoder, for each question that names its own subject."""
    history, part = block.history, np.zeros(block.visible.shape)
    owners, _, columns, _ = _best(block, parts, _SHORTLIST, among)
    for owner, query in enumerate(block.queries):
        if query.stands_alone and len(own := columns[owners == owner]):
            texts = [_as_passage(history, row) for row in own + block.first]
            logits = pair_logits(reranker, query.message.text, texts)
            part[owner, own] = _RERANKER * (logits - logits.min())
    return part


def _as_passage(history: History, row: int) -> str:
    """Give a turn with its speaker, after the end of the question that it replies to."""
    question, answer, speaker, *_ = history.exchanges[row]
    asked = history.exchanges[row - 1].question.text[-120:] if history.fact("replies")[row] else ""
    said = (asked, speaker and f"{speaker}:", question.text, answer.text if answer else "")
    return " ".join(filter(None, said))


def _best(
    block: Block, parts: dict[str, np.ndarray], k: int, among: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """Give each result's query, rank, column and rounded score. The later turn wins a tie."""
    visible = block.visible if among is None else block.visible & among[block.first : block.end]
    scores, width = sum(parts.values(), np.zeros(1)), visible.shape[1]
    # The nudge keeps round weights from landing halfway, where the last bit would decide.
    keys = np.rint(scores * 10**DECIMALS + 1e-3) * width + np.arange(width)
    keys[~visible] = -np.inf
    k = min(k, width)
    best = np.sort(np.partition(keys, width - k)[:, width - k :])[:, ::-1]
    owners, places = np.nonzero(best > -np.inf)
    units, columns = np.divmod(best[owners, places].astype(int), width)
    return owners, places + 1, columns, units / 10**DECIMALS


def _rounded(parts: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Round the parts so that they still add up to the scores: the largest takes the remainder."""
    units = np.rint(parts * 10**DECIMALS + 1e-3)
    largest = np.abs(units).argmax(1)
    units[np.arange(len(units)), largest] += np.rint(scores * 10**DECIMALS) - units.sum(1)
    return units / 10**DECIMALS + 0.0
