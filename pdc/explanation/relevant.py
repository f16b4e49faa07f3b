"""Each turn's most relevant earlier turns, with the reasons that `Conversation` gives."""

from collections.abc import Mapping
from itertools import islice

import polars as pl
import pyarrow as pa

from dialogcore.storage.schemas import SIGNALS
from pdc.explanation.dialogues import Record, by_dialogue
from pdc.graph.declarations import STEPS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.relevance.history import History
from pdc.relevance.messages import read_exchanges
from pdc.relevance.reasons import reasons

SHOWN_TURNS = 5


def add_relevant_turns(
    records: Mapping[str, Record], tables: Mapping[str, pa.Table], settings: GraphSettings
) -> None:
    """Fill in `relevant` for each turn of the records, from the tables that they describe.

    Tables of format 1 have no `relevance`, so it is built here.
    """
    if "relevance" not in tables:
        tables = build_in_memory(tables, settings, ["relevance"])
    ranked = by_dialogue(tables["relevance"])
    read = {name: pl.DataFrame(tables[name]) for name in STEPS["relevance"].reads}
    # The table holds each signal's part of a score, but not the words that raised it.
    exchanges, history = iter(read_exchanges(**read)), History(settings)
    for name in read["turns"]["dialogue_id"].unique(maintain_order=True):
        turns = records[name]["turns"]
        history.start_dialogue()
        queries = list(map(history.add, islice(exchanges, len(turns))))
        for row in ranked[name].filter(pl.col("rank") <= SHOWN_TURNS).iter_rows(named=True):
            query, parts = queries[row["source"] - 1], {signal: row[signal] for signal in SIGNALS}
            why = reasons(history, query, query.first + row["target"] - 1, parts)
            turns[row["source"] - 1]["relevant"].append(
                {"turn": row["target"], "score": round(row["score"], 2), "reasons": why}
            )
