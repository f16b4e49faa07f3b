"""What a link weighs, by its idf and similarity, and the strength of an edge."""

import numpy as np
import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY
from pdc.graph.settings import SIMILARITY_DECIMALS
from pdc.graph.side_questions import LAST_SEEN

WEIGHT = pl.col("idf").cast(pl.Float64) * pl.col("similarity").clip(0) ** 2
"""A link's weight, in `links`."""


def scaled_idf(holding: np.ndarray, seen: np.ndarray | int) -> np.ndarray:
    """Give a term's idf, scaled to be 1 if one of the turns seen holds it, and near 0 if all do."""
    seen = np.maximum(seen, 1)
    return (1 - np.log(holding.clip(1, seen)) / np.log(seen + 1)).round(SIMILARITY_DECIMALS)


def with_idf(links: pl.DataFrame, turns: pl.DataFrame) -> pl.DataFrame:
    """Give the links with the `idf` of each one's source among the turns that it sees.

    A column `kept` may say what share of a source's links `max_links` has left.
    """
    seen = turns.select(*DIALOGUE_KEY, source_turn="turn", seen=LAST_SEEN)
    linked = pl.col("target_turn").n_unique().over(*DIALOGUE_KEY, "source_subnode")
    counts = links.join(seen, on=[*DIALOGUE_KEY, "source_turn"], maintain_order="left").select(
        "seen", holding=linked / pl.col("kept") if "kept" in links else linked
    )
    found = scaled_idf(counts["holding"].to_numpy(), counts["seen"].to_numpy())
    return links.drop("kept", strict=False).with_columns(idf=pl.Series(found, dtype=pl.Float32))


def with_strength(edges: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Give the edges with any missing `strength` and `question_strength` filled in from the links.

    Each sub-node of the source adds the weight of its heaviest link to the target.
    """
    ends, names = [*DIALOGUE_KEY, "source", "target"], ("strength", "question_strength")
    # Whole numbers, so that a sum doesn't depend on the order of its rows.
    units = (WEIGHT * 10**SIMILARITY_DECIMALS).round().cast(pl.Int64)
    found = (
        links.rename({"source_turn": "source", "target_turn": "target"})
        .group_by(*ends, "source_subnode", "source_role")
        .agg(units=units.max())
        .group_by(ends)
        .agg(
            whole=pl.sum("units"),
            asked=(pl.col("units") * (pl.col("source_role") == "question")).sum(),
        )
    )
    whole, asked = (pl.col(n).fill_null(0) / 10**SIMILARITY_DECIMALS for n in ("whole", "asked"))
    own_whole, own_asked = (pl.col(name) if name in edges else pl.lit(None) for name in names)
    return (
        edges.cast({"source": pl.Int32, "target": pl.Int32})
        .join(found, on=ends, how="left", maintain_order="left")
        .with_columns(
            strength=pl.coalesce(own_whole, whole),
            question_strength=pl.when("from_question").then(pl.coalesce(own_asked, asked)),
        )
        .drop("whole", "asked")
    )
