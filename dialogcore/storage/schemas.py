"""The schema and sort order of every table. docs/reference/tables.md explains the columns."""

from dataclasses import dataclass

import pyarrow as pa

DIALOGUE_KEY = ["split", "dialogue_id"]
ROLES = ("question", "answer")
NONE = "NONE"
"""The candidate id that says that no candidate is right."""
SIGNALS = (
    *("words", "links", "neighbours", "pronouns", "ellipsis"),
    *("speaker", "distance", "time", "encoder"),
)
"""The columns of `relevance` that add up to its `score`."""

_TEXT, _INT, _FLOAT = pa.string(), pa.int32(), pa.float32()


@dataclass(frozen=True)
class TableSpec:
    schema: pa.Schema
    order: list[tuple[str, str]]


def _table(order: str, nullable: str = "", **columns: pa.DataType) -> TableSpec:
    typed = dict.fromkeys(DIALOGUE_KEY, _TEXT) | columns
    return TableSpec(
        pa.schema(pa.field(name, kind, name in nullable.split()) for name, kind in typed.items()),
        # Falling order puts "question" before "answer".
        [
            (name, "descending" if name == "role" else "ascending")
            for name in DIALOGUE_KEY + order.split()
        ],
    )


TABLES = {
    "dialogues": _table(
        order="",
        nullable="caption summary profile group",
        position=_INT,
        caption=_TEXT,
        summary=_TEXT,
        profile=_TEXT,
        group=_TEXT,
    ),
    "turns": _table(
        order="turn",
        nullable="answer speaker reply_to timestamp",
        turn=_INT,
        question=_TEXT,
        answer=_TEXT,
        speaker=_TEXT,
        reply_to=_TEXT,
        timestamp=_TEXT,
    ),
    "candidates": _table(order="candidate", candidate=_INT, text=_TEXT),
    "options": _table(
        order="option",
        nullable="correct",
        option=_INT,
        candidate_id=_TEXT,
        candidate=_INT,
        correct=pa.bool_(),
    ),
    "tokens": _table(
        order="turn role token",
        turn=_INT,
        role=_TEXT,
        token=_INT,
        text=_TEXT,
        lemma=_TEXT,
        pos=_TEXT,
        dep=_TEXT,
        head=_INT,
        tag=_TEXT,
        morph=_TEXT,
        start=_INT,
        end=_INT,
    ),
    "mentions": _table(
        order="turn role token",
        nullable="confidence",
        turn=_INT,
        role=_TEXT,
        token=_INT,
        start=_INT,
        text=_TEXT,
        antecedent_turn=_INT,
        antecedent_role=_TEXT,
        antecedent_token=_INT,
        antecedent_text=_TEXT,
        antecedent_head=_TEXT,
        antecedent_lemma=_TEXT,
        resolver=_TEXT,
        confidence=_FLOAT,
    ),
    "subnodes": _table(
        order="subnode",
        turn=_INT,
        role=_TEXT,
        subnode=_INT,
        text=_TEXT,
        kind=_TEXT,
        lemma=_TEXT,
        token=_INT,
    ),
    "links": _table(
        order="source_subnode target_subnode",
        source_subnode=_INT,
        target_subnode=_INT,
        similarity=_FLOAT,
        source_turn=_INT,
        source_role=_TEXT,
        target_turn=_INT,
    ),
    "edges": _table(
        order="source target",
        nullable="similarity question_similarity",
        source=_INT,
        target=_INT,
        similarity=_FLOAT,
        question_similarity=_FLOAT,
        from_question=pa.bool_(),
    ),
    "paths": _table(
        order="turn tie",
        turn=_INT,
        tie=_INT,
        path=pa.list_(pa.field("element", _INT)),
        covered=_INT,
        exact=pa.bool_(),
    ),
    "relevance": _table(
        order="source rank",
        source=_INT,
        target=_INT,
        rank=_INT,
        score=_FLOAT,
        **dict.fromkeys(SIGNALS, _FLOAT),
    ),
}
CANDIDATE_TABLES = ("candidates", "options")
GRAPH_TABLES = tuple(table for table in TABLES if table not in CANDIDATE_TABLES)
PAPER_TABLES = tuple(table for table in GRAPH_TABLES if table != "relevance")
"""The graph tables that a folder of any format has. Format 1 has no `relevance`."""
TABLES["oracle_paths"] = TABLES["paths"]
