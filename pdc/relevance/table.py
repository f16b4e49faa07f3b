"""turns, tokens, mentions, subnodes -> relevance: the earlier turns that each turn most needs."""

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY, SIGNALS
from pdc.graph.settings import GraphSettings, StepResult
from pdc.relevance.encoder import embed
from pdc.relevance.history import History, Query
from pdc.relevance.messages import Exchange, read_exchanges
from pdc.relevance.scoring import rank

_USED = ("vectors", "threshold", "max_relevant", "relevance_encoder")


def rank_turns(
    turns: pl.DataFrame,
    tokens: pl.DataFrame,
    mentions: pl.DataFrame,
    subnodes: pl.DataFrame,
    settings: GraphSettings,
) -> StepResult:
    exchanges = read_exchanges(turns, tokens, mentions, subnodes)
    history, queries = index_dialogues(turns["turn"].to_list(), exchanges, settings)
    embeddings = None
    if settings.relevance_encoder:
        texts = [query.text for query in queries] + history.texts
        embeddings, of_turns = np.split(embed(texts, settings.relevance_encoder), 2)
        history.embeddings.extend(of_turns)
    found = rank(history, queries, settings.max_relevant, embeddings)
    table = turns.select(*DIALOGUE_KEY, source="turn")[found.queries].with_columns(
        target=turns["turn"].gather(found.rows),
        rank=found.ranks,
        score=found.scores,
        **dict(zip(SIGNALS, np.ascontiguousarray(found.parts.T), strict=True)),
    )
    used = {name: getattr(settings, name) for name in _USED}
    return StepResult({"relevance": table.to_arrow()}, settings=used)


def index_dialogues(
    numbers: list[int], exchanges: list[Exchange], settings: GraphSettings
) -> tuple[History, list[Query]]:
    """Index dialogues that follow one another, given each turn's number in its own dialogue."""
    history, queries = History(settings), []
    for number, exchange in zip(numbers, exchanges, strict=True):
        if number == 1:
            history.start_dialogue()
        queries.append(history.add(exchange))
    return history, queries
