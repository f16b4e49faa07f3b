"""Choosing a context's turns by its semantic graph, which arrives as the `edges` table.

Contexts that were cut from one conversation start alike, and a graph grows from left to right. So
only the longest needs one: a shorter context takes the edges among its own turns, and no others.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from stm.config import ModelConfig

Edges = Mapping[int, Sequence[int]]
"""For each turn, the earlier ones that it links to."""


def conversations(shard: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """Give the `dialogues` and `turns` of the examples whose context is no prefix of another."""
    longest = pc.field("dialogue_id").isin(set(_longest_contexts(shard["turns"]).values()))
    return {table: shard[table].filter(longest) for table in ("dialogues", "turns")}


def edges_by_example(shard: Mapping[str, pa.Table]) -> Mapping[str, Edges]:
    """Give each example's edges, from any `edges` that were built for the `conversations`."""
    if "edges" not in shard:
        return defaultdict(dict)
    found: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for name, source, target in _rows(shard["edges"], "dialogue_id", "source", "target"):
        found[name][source].append(target)
    return {name: found[longest] for name, longest in _longest_contexts(shard["turns"]).items()}


def choose_turns(length: int, edges: Edges, config: ModelConfig) -> list[int]:
    """Give the latest turns, then those that most of them link to. Later ones win ties."""
    latest = range(length, 0, -1)[: config.max_turns - config.linked_turns]
    links = Counter(target for turn in latest for target in edges.get(turn, ()))
    earlier = sorted(range(latest[-1] - 1, 0, -1), key=lambda turn: -links[turn])
    return [*latest, *sorted(earlier[: config.linked_turns], reverse=True)]


def _longest_contexts(turns: pa.Table) -> dict[str, str]:
    contexts = defaultdict(list)
    for name, message in _rows(turns, "dialogue_id", "question"):
        contexts[name].append(message)
    longest: dict[str, str] = {}
    host = ""
    # In this order, a context comes right after one that it starts, if it starts any.
    for name in sorted(contexts, key=contexts.__getitem__, reverse=True):
        if not longest or contexts[host][: len(contexts[name])] != contexts[name]:
            host = name
        longest[name] = host
    return longest


def _rows(table: pa.Table, *columns: str) -> zip:
    return zip(*(table[column].to_pylist() for column in columns), strict=True)
