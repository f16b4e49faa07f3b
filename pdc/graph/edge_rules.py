"""Choosing a shard's `edges` by a registered rule, and checking what a plug-in's rule gives."""

from collections.abc import Mapping
from typing import Any

import polars as pl
import pyarrow as pa

from dialogcore.plugins import EDGE_RULES
from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import conform, validated
from pdc.graph.side_questions import LAST_SEEN
from pdc.graph.strength import with_strength

_SIMILARITIES = pl.col("similarity", "question_similarity")
_STRENGTHS = ("strength", "question_strength")
_REQUIRED = {
    "1 <= target < source <= the dialogue's last turn": (
        pl.col("target").is_between(1, pl.col("source") - 1) & pl.col("last").is_not_null()
    ).fill_null(False),
    "a target that is no side question": pl.col("target") <= pl.col("last"),
    "a similarity or a question_similarity": pl.any_horizontal(_SIMILARITIES.is_not_null()),
    "finite similarities": pl.all_horizontal(_SIMILARITIES.is_finite().fill_null(True)),
    "finite strengths of 0 or more": pl.all_horizontal(
        (pl.col(_STRENGTHS).is_finite() & (pl.col(_STRENGTHS) >= 0)).fill_null(True)
    ),
    "from_question exactly where it has a question_similarity": (
        pl.col("from_question") == pl.col("question_similarity").is_not_null()
    ),
}


def apply_edge_rule(name: str, tables: Mapping[str, Any]) -> pa.Table:
    """Give the rule's edges. `tables` are polars frames or Arrow tables."""
    if name in EDGE_RULES.own:
        return EDGE_RULES[name](tables)
    # As stored, so that a rule can be tried out on the Parquet files.
    frames = {
        table: pl.DataFrame(conform(table, pl.DataFrame(rows).to_arrow()))
        for table, rows in tables.items()
    }
    last = frames["turns"].select(*DIALOGUE_KEY, source="turn", last=LAST_SEEN)
    given = EDGE_RULES[name](frames)
    if not isinstance(given, pl.DataFrame | pl.LazyFrame):
        raise EDGE_RULES.refusal(
            name, f"gave {type(given).__name__}, but must give a polars frame."
        )
    try:
        rows = given.lazy().collect()
        rows = rows.with_columns(pl.lit(None).alias(n) for n in _STRENGTHS if n not in rows)
        edges = pl.DataFrame(validated("edges", rows.to_arrow()))
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise EDGE_RULES.refusal(name, f"gave wrong edges: {error}") from None
    rows = edges.join(last, on=[*DIALOGUE_KEY, "source"], how="left")
    for needed, holds in _REQUIRED.items():
        for row in rows.filter(~holds).drop("last").iter_rows(named=True):
            raise EDGE_RULES.refusal(name, f"gave {row}, but an edge needs {needed}.")
    return with_strength(edges, frames["links"]).to_arrow()
