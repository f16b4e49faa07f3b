"""The paths that a plug-in's rule chooses, one target turn at a time."""

from dataclasses import replace
from itertools import pairwise
from numbers import Integral

import pyarrow.compute as pc

from dialogcore.plugins import PATH_RULES
from dialogcore.storage.tables import from_rows
from pdc.data.dialogues import Dialogue
from pdc.graph.turn_graph import DialogueGraphs


def with_rule_paths(dialogue: Dialogue, targets: list[int], name: str) -> Dialogue:
    """Give a copy in which each target's `relevant` turns are those on the rule's path."""
    is_own = pc.field("dialogue_id") == dialogue.dialogue_id
    said, edges = (dialogue.tables[table].filter(is_own) for table in ("turns", "edges"))
    turns, graphs = list(dialogue.turns), DialogueGraphs(said, edges, from_rows("paths", []))
    for target in targets:
        # A rule may count back from its turn, and must not come upon another side question.
        graph = graphs.at(target).renumbered()
        path = PATH_RULES[name](graph)
        if not _is_path(path, graph.turn):
            raise PATH_RULES.refusal(
                name,
                f"gave {path!r:.80} for turn {target} of dialogue {dialogue.dialogue_id}. Give a "
                f"list of turn numbers that starts with {graph.turn}, falls, and stays above 0.",
            )
        turns[target - 1] = replace(turns[target - 1], relevant=list(map(int, path[1:])))
    return replace(dialogue, turns=turns)


def _is_path(path: object, target: int) -> bool:
    return (
        isinstance(path, list | tuple)
        and all(isinstance(turn, Integral) for turn in path)
        and list(path[:1]) == [target]
        and all(later > earlier for later, earlier in pairwise([*path, 0]))
    )
