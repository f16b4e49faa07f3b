"""Graph statistics for each split, to set beside the paper's Table 6."""

from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

from dialogcore.storage.schemas import DIALOGUE_KEY
from dialogcore.storage.tables import list_shards, read_shards, shard_split

# Table 6 of the paper: local semantic graphs on AVSD's validation set of 17,870 turns.
PAPER_VALIDATION = {
    "subnodes": 88_617,
    "subnodes_per_turn": 4.96,
    "edges_both_ways_with_loops": 147_588,
    "turns_no_path": 6_420,
    "no_path_share": 0.359,
    "max_paths_per_turn": 33,
    "mean_paths_per_turn": 3.10,
}


def graph_statistics(folder: Path) -> tuple[dict[str, dict[str, float]], list[dict]]:
    """Give statistics by split, and how many turns of each split have paths of each length."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    most_ties: Counter[str] = Counter()
    lengths: Counter[tuple[str, int]] = Counter()
    for shard in list_shards(folder, "turns"):
        split = shard_split(shard)
        turns, subnodes, edges, paths = (
            pl.DataFrame(read_shards(folder, table, [shard]))
            for table in ("turns", "subnodes", "edges", "paths")
        )
        asking = edges.filter("from_question").select(*DIALOGUE_KEY, turn="source")
        answered = paths.filter(pl.col("tie") == 0)
        totals[split].update(
            turns=len(turns),
            answered_turns=len(answered),
            subnodes=len(subnodes),
            edges=len(edges),
            paths=len(paths),
            turns_no_path=len(answered.filter(pl.col("path").list.len() == 1)),
            turns_no_edge=len(answered.join(asking, on=asking.columns, how="anti")),
        )
        most_ties[split] = max(most_ties[split], *(paths["tie"] + 1), 0)
        lengths.update((split, length) for length in answered["path"].list.len())
    statistics = {split: _summary(counts, most_ties[split]) for split, counts in totals.items()}
    return statistics, [
        {"split": split, "path_length": length, "turns": count}
        for (split, length), count in sorted(lengths.items())
    ]


def _summary(counts: Counter[str], most_ties: int) -> dict[str, float]:
    answered = max(counts["answered_turns"], 1)
    return {
        **counts,
        "subnodes_per_turn": round(counts["subnodes"] / counts["turns"], 2),
        "edges_both_ways_with_loops": 2 * counts["edges"] + counts["turns"],
        "no_path_share": round(counts["turns_no_path"] / answered, 3),
        "no_edge_share": round(counts["turns_no_edge"] / answered, 3),
        "max_paths_per_turn": most_ties,
        "mean_paths_per_turn": round(counts["paths"] / answered, 2),
    }
