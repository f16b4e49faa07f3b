"""The workspace's params with a row's changes, checked by the same rules as params.yaml."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml.comments import CommentedMap

from turnpath.flows.workspace.layout import CONVERSATIONS
from turnpath.flows.workspace.params import Params
from turnpath.flows.workspace.params_file import parse_params

_GRAPHS = "corpora.graphs"


def dotted_values(params: Params) -> dict[str, Any]:
    """Give the plain value of each key in force, including those that params.yaml leaves out."""
    values = dict(_leaves(params.model_dump(mode="json"), ""))
    for name, corpus in params.sections.items():
        values |= {f"{name}.{key}": x for key, x in corpus.model_dump(mode="json").items()}
    return values


def _leaves(node: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def changed_params(content: Any, changes: Mapping[str, Any], file: Path) -> Params:
    """Parse the `content` of params.yaml with changes by dotted key. A fault names `file`."""
    changed = deepcopy(content)
    is_listed = isinstance(listed := changes.get(_GRAPHS), list) and CONVERSATIONS.name in listed
    if is_listed or changes.get("stm.model.linked_turns"):
        # dvc.yaml can build the graphs of linked turns only with this very list.
        changes = {**changes, _GRAPHS: parse_params(content).graphs_with_conversations()}
    for key, value in changes.items():
        section, name = _place(changed, key)
        section[name] = _unlocated(value)
    return parse_params(changed, file)


def relocated(content: Any, line: int, lines: Mapping[str, int]) -> Any:
    """Give a copy whose faults are reported at `line`, or for a dotted key in `lines` at that."""
    copy = _unlocated(content)
    for key, own in lines.items():
        section, name = _place(copy, key)
        section.lc.data[name] = [own - 1]
    copy.lc.data = {section: [line - 1] for section in copy}
    return copy


def _place(content: Any, key: str) -> tuple[CommentedMap, str]:
    """Give the section that holds a dotted key, which is added if need be, and the key's name."""
    *sections, name = key.split(".")
    for section in sections:
        content = content.setdefault(section, _unlocated({}))
    return content, name


def _unlocated(node: Any) -> Any:
    if not isinstance(node, Mapping):
        return node
    copy = CommentedMap((key, _unlocated(value)) for key, value in node.items())
    copy.lc.data = {}
    return copy
