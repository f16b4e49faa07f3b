"""Labelled dialogues, put through the graph steps and indexed for ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dialogcore.transcripts import Transcript, to_shards
from pdc.evaluation.relevance.labelled import Labelled
from pdc.graph.declarations import STEPS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.relevance.history import History, Query
from pdc.relevance.messages import Exchange, read_exchanges
from pdc.relevance.table import index_dialogues


@dataclass
class Indexed:
    """The labelled messages of a set, each with the rows of the history that it needs."""

    history: History
    queries: list[Query]
    needs: list[set[int]]
    dialogues: np.ndarray
    """For each query, the number of its dialogue."""

    def only(self, chosen: np.ndarray) -> "Indexed":
        """Keep the queries that a mask picks."""
        kept = np.flatnonzero(chosen)
        queries, needs = [self.queries[i] for i in kept], [self.needs[i] for i in kept]
        return replace(self, queries=queries, needs=needs, dialogues=self.dialogues[kept])


def parse_dialogues(dialogues: Sequence[Labelled], settings: GraphSettings) -> list[Exchange]:
    transcripts = [Transcript(f"{number:09}", one.turns) for number, one in enumerate(dialogues)]
    exchanges = []
    for shard in to_shards(transcripts, "labelled"):
        tables = build_in_memory(shard, settings, ("tokens", "mentions", "subnodes"))
        exchanges += read_exchanges(*(pl.DataFrame(tables[n]) for n in STEPS["relevance"].reads))
    return exchanges


def index_labelled(
    dialogues: Sequence[Labelled], exchanges: list[Exchange], settings: GraphSettings
) -> Indexed:
    places = [
        (number, turn) for number, one in enumerate(dialogues) for turn in range(len(one.turns))
    ]
    history, queries = index_dialogues([number for number, _ in places], exchanges, settings)
    labelled = [
        (query, {query.first + earlier for earlier in needs}, number)
        for query, (number, turn) in zip(queries, places, strict=True)
        if (needs := dialogues[number].needs.get(turn))
    ]
    return Indexed(
        history,
        [query for query, _, _ in labelled],
        [needs for _, needs, _ in labelled],
        np.array([number for _, _, number in labelled]),
    )
