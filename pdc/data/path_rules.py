"""The paths that are found from a dialogue's tables, one target turn at a time."""

import json
from dataclasses import replace
from itertools import pairwise
from numbers import Integral

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.plugins import PATH_RULES
from dialogcore.storage.schemas import EVIDENCE
from dialogcore.storage.tables import from_rows
from pdc.config import EVIDENCE_RULE, ModelConfig
from pdc.data.dialogues import Dialogue
from pdc.graph.turn_graph import DialogueGraphs


def with_rule_paths(dialogue: Dialogue, targets: list[int], config: ModelConfig) -> Dialogue:
    """Give a copy in which each target's `relevant` turns are those on the rule's path."""
    rule = _evidence if config.paths == EVIDENCE_RULE else _by_plugin
    rule = PATH_RULES[config.paths] if config.paths in PATH_RULES.own else rule
    turns = list(dialogue.turns)
    for target in targets:
        turns[target - 1] = replace(turns[target - 1], relevant=rule(dialogue, target, config))
    return replace(dialogue, turns=turns)


def selected(dialogue: Dialogue, target: int, _: ModelConfig) -> list[int]:
    return dialogue.turns[target - 1].selected


def _evidence(dialogue: Dialogue, target: int, _: ModelConfig) -> list[int]:
    if EVIDENCE not in dialogue.tables["turns"].column_names:
        raise TurnpathError(
            f"The search asks for `{EVIDENCE_RULE}` paths, but no question of these dialogues has "
            "labelled evidence. Choose other paths."
        )
    if EVIDENCE not in dialogue.indexes:
        dialogue.indexes[EVIDENCE] = _own_rows(dialogue, "turns")[EVIDENCE].to_pylist()
    labelled = json.loads(dialogue.indexes[EVIDENCE][target - 1] or "[]")
    return [turn for turn in labelled if 0 < turn <= dialogue.last_seen(target)]


def _by_plugin(dialogue: Dialogue, target: int, config: ModelConfig) -> list[int]:
    if "graphs" not in dialogue.indexes:
        said, edges = (_own_rows(dialogue, table) for table in ("turns", "edges"))
        dialogue.indexes["graphs"] = DialogueGraphs(said, edges, from_rows("paths", []))
    # A rule may count back from its turn, and must not come upon another side question.
    graph = dialogue.indexes["graphs"].at(target).renumbered()
    path = PATH_RULES[config.paths](graph)
    if not _is_path(path, graph.turn):
        raise PATH_RULES.refusal(
            config.paths,
            f"gave {path!r:.80} for turn {target} of dialogue {dialogue.dialogue_id}. Give a "
            f"list of turn numbers that starts with {graph.turn}, falls, and stays above 0.",
        )
    return list(map(int, path[1:]))


def _own_rows(dialogue: Dialogue, table: str) -> pa.Table:
    return dialogue.tables[table].filter(pc.field("dialogue_id") == dialogue.dialogue_id)


def _is_path(path: object, target: int) -> bool:
    return (
        isinstance(path, list | tuple)
        and all(isinstance(turn, Integral) for turn in path)
        and list(path[:1]) == [target]
        and all(later > earlier for later, earlier in pairwise([*path, 0]))
    )
