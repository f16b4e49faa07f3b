"""turns, tokens, mentions, subnodes -> relevance: the earlier turns that each turn most needs."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY, SIGNALS
from pdc.graph.settings import GraphSettings, StepResult
from pdc.graph.side_questions import IS_SIDE
from pdc.relevance.encoder import Embeddings
from pdc.relevance.history import History, Query
from pdc.relevance.messages import Exchange, read_exchanges, without_removed
from pdc.relevance.scoring import rank
from pdc.relevance.selection import SHORTLIST, path_of

RELEVANCE_SETTINGS = (
    "vectors",
    "threshold",
    "max_relevant",
    "relevance_encoder",
    "relevance_reranker",
)


def rank_turns(
    turns: pl.DataFrame,
    tokens: pl.DataFrame,
    mentions: pl.DataFrame,
    subnodes: pl.DataFrame,
    settings: GraphSettings,
    embeddings: Embeddings | None = None,
) -> StepResult:
    turns = without_removed(turns)
    exchanges = read_exchanges(turns, tokens, mentions, subnodes)
    side = turns.select(IS_SIDE).to_series().to_list()
    history, queries = index_dialogues(turns.select(DIALOGUE_KEY).rows(), exchanges, settings, side)
    asked = None
    if settings.relevance_encoder:
        embeddings = embeddings or Embeddings(settings.relevance_encoder)
        history.embeddings.extend(embeddings.of(history.texts))
        asked = embeddings.of([query.text for query in queries], as_queries=True)
    found = rank(history, queries, max(settings.max_relevant, SHORTLIST), asked)
    on_path = np.zeros(len(found.rows), bool)
    starts = np.searchsorted(found.queries, np.arange(len(queries)))
    for query, start, own in zip(queries, starts, found.apart(len(queries)), strict=True):
        on_path[start + path_of(query, own)] = True
    table = turns.select(*DIALOGUE_KEY, source="turn")[found.queries].with_columns(
        target=turns.remove(IS_SIDE)["turn"].gather(found.rows),
        rank=found.ranks,
        score=found.scores,
        **dict(zip(SIGNALS, np.ascontiguousarray(found.parts.T), strict=True)),
        on_path=on_path,
    )
    table = table.filter(pl.col("rank") <= settings.max_relevant)
    used = {name: getattr(settings, name) for name in RELEVANCE_SETTINGS}
    return StepResult({"relevance": table.to_arrow()}, settings=used)


def index_dialogues(
    dialogues: Sequence[object],
    exchanges: list[Exchange],
    settings: GraphSettings,
    side: Sequence[bool] = (),
) -> tuple[History, list[Query]]:
    """Index dialogues that follow one another, given the key of each turn's dialogue.

    A turn that is true in `side` gets its query, but no row in the history.
    """
    history, queries = History(settings), []
    for row, exchange in enumerate(exchanges):
        if row and dialogues[row] != dialogues[row - 1]:
            history.start_dialogue()
        if side and side[row]:
            queries.append(history.query(exchange.question, exchange.speaker))
        else:
            queries.append(history.add(exchange))
    return history, queries
