"""The graph tables of some dialogues, as one JSON record for each."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa

from dialogcore.storage.schemas import PAPER_TABLES
from pdc.explanation.marks import Marks

Record = dict[str, Any]
STORED_TIES = 2


def by_dialogue(table: pa.Table) -> Mapping[str, pl.DataFrame]:
    """Give each dialogue's rows of one split's table, or no rows if it has none."""
    rows = pl.DataFrame(table)
    parts = rows.partition_by("dialogue_id", as_dict=True)
    return defaultdict(rows.clear, {str(name): part for (name,), part in parts.items()})


def describe_dialogues(tables: Mapping[str, pa.Table]) -> dict[str, Record]:
    """Give each dialogue's record by its id. Its size is in proportion to its rows.

    Links and edges are listed once, with the later turn. The page puts each turn's graph together.
    """
    parts = {name: by_dialogue(tables[name]) for name in PAPER_TABLES}
    return {
        name: _describe({table: rows[name] for table, rows in parts.items()})
        for name in parts["dialogues"]
    }


def _describe(rows: Mapping[str, pl.DataFrame]) -> Record:
    (head,) = rows["dialogues"].to_dicts()
    return {
        "id": head["dialogue_id"],
        "preview": head["caption"] or rows["turns"]["question"][0],
        "captions": {name: head[name] for name in ("caption", "summary") if head[name]},
        "turns": _turns(rows),
        "subnodes": _subnodes(rows),
        "mistakes": {},
        "measures": {"turns": len(rows["turns"])},
    }


def _turns(rows: Mapping[str, pl.DataFrame]) -> list[Record]:
    marks = Marks(*(rows[name].to_dicts() for name in ("tokens", "subnodes", "mentions")))
    asked = _by_similarity(
        rows["edges"].filter("from_question"), "source", "target", "question_similarity"
    )
    answered = dict(
        rows["edges"].filter(from_question=False).group_by("source").agg("target").rows()
    )
    best = (
        rows["paths"]
        .group_by("turn")
        .agg(
            paths=pl.col("path").head(STORED_TIES),
            ties=pl.len(),
            covered=pl.first("covered"),
            exact=pl.all("exact"),
        )
    )
    truths = best.rows_by_key("turn", named=True, unique=True)
    return [
        {
            "speaker": speaker,
            "question": marks.pieces(turn, "question", question),
            "answer": None if answer is None else marks.pieces(turn, "answer", answer),
            "questionEdges": asked[turn],
            "answerEdges": answered.get(turn, []),
            "truth": truths.get(turn),
            "relevant": [],
        }
        for turn, question, answer, speaker in rows["turns"]
        .select("turn", "question", "answer", "speaker")
        .iter_rows()
    ]


def _subnodes(rows: Mapping[str, pl.DataFrame]) -> list[Record]:
    """List the sub-nodes in the order of their numbers, which count from 0."""
    # A global graph keeps a link for every pair of turns, however unlike.
    links = rows["links"].join(
        rows["edges"],
        left_on=["source_turn", "target_turn"],
        right_on=["source", "target"],
        how="semi",
        maintain_order="left",
    )
    linked = _by_similarity(links, "source_subnode", "target_subnode")
    subnodes = rows["subnodes"].select("turn", "role", "kind", "text").to_dicts()
    return [subnode | {"links": linked[number]} for number, subnode in enumerate(subnodes)]


def _by_similarity(
    rows: pl.DataFrame, source: str, target: str, column: str = "similarity"
) -> Mapping[int, list[tuple[float, list[int]]]]:
    """Group each source's targets by similarity, which many of them share."""
    similarity = pl.col(column).cast(pl.Float64).round(2)
    groups = rows.group_by(source, similarity, maintain_order=True).agg(target)
    found = defaultdict(list)
    for number, value, targets in groups.iter_rows():
        found[number].append((value, targets))
    return found
