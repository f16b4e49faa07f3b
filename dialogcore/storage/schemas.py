"""The schema and sort order of every table. docs/reference/tables.md explains the columns."""

from collections.abc import Iterable

import pyarrow as pa

DIALOGUE_KEY = ["split", "dialogue_id"]
ROLES = ("question", "answer")
NONE = "NONE"
"""The candidate id that says that no candidate is right."""
EVIDENCE = "evidence_turns"
"""The further column of `turns` that has a side question's labelled turns, as a JSON list."""
SIGNALS = (
    *("words", "links", "neighbours", "pronouns", "ellipsis"),
    *("speaker", "distance", "time", "encoder"),
)
"""The columns of `relevance` that add up to its `score`."""

_INTEGERS = (
    "position turn candidate option token head start end antecedent_turn antecedent_token subnode "
    "source target source_subnode target_subnode source_turn target_turn tie covered rank "
    "asked_after"
)
_TYPES = {
    **dict.fromkeys(_INTEGERS.split(), pa.int32()),
    **dict.fromkeys(("confidence", "similarity", "question_similarity", "score"), pa.float32()),
    **dict.fromkeys(("idf", "strength", "question_strength"), pa.float32()),
    **dict.fromkeys(("correct", "from_question", "exact"), pa.bool_()),
    "path": pa.list_(pa.field("element", pa.int32())),
}
"""By a column's name, its type in every table. Those not listed here are text."""


class TableSpec:
    """A table's columns and sort order, after the dialogue's key. A "?" allows nulls."""

    def __init__(self, columns: str, order: str, further: Iterable[pa.Field] = ()) -> None:
        nullable = {name.rstrip("?"): name.endswith("?") for name in DIALOGUE_KEY + columns.split()}
        fields = (pa.field(n, _TYPES.get(n, pa.string()), nullable[n]) for n in nullable)
        self.schema = pa.schema([*fields, *further])
        # Falling order puts "question" before "answer".
        self.order = [
            (name, "descending" if name == "role" else "ascending")
            for name in DIALOGUE_KEY + order.split()
        ]


TABLES = {
    "dialogues": TableSpec("position caption? summary? profile? group?", order=""),
    "turns": TableSpec(
        "turn question answer? speaker? reply_to? timestamp? asked_after?", order="turn"
    ),
    "candidates": TableSpec("candidate text", order="candidate"),
    "options": TableSpec("option candidate_id candidate correct?", order="option"),
    "tokens": TableSpec(
        "turn role token text lemma pos dep head tag morph start end", order="turn role token"
    ),
    "mentions": TableSpec(
        "turn role token start text antecedent_turn antecedent_role antecedent_token "
        "antecedent_text antecedent_head antecedent_lemma resolver confidence?",
        order="turn role token",
    ),
    "subnodes": TableSpec("turn role subnode text kind lemma token", order="subnode"),
    "links": TableSpec(
        "source_subnode target_subnode similarity source_turn source_role target_turn idf?",
        order="source_subnode target_subnode",
    ),
    "edges": TableSpec(
        "source target similarity? question_similarity? from_question strength? question_strength?",
        order="source target",
    ),
    "paths": TableSpec("turn tie path covered exact score?", order="turn tie"),
    "relevance": TableSpec(
        "source target rank score",
        order="source rank",
        further=[
            *(pa.field(signal, pa.float32(), nullable=False) for signal in SIGNALS),
            pa.field("on_path", pa.bool_()),
        ],
    ),
}
CANDIDATE_TABLES = ("candidates", "options")
GRAPH_TABLES = tuple(table for table in TABLES if table not in CANDIDATE_TABLES)
PAPER_TABLES = tuple(table for table in GRAPH_TABLES if table != "relevance")
"""The graph tables that a folder of any format has. Format 1 has no `relevance`."""
TABLES["oracle_paths"] = TABLES["paths"]
