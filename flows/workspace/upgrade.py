"""`turnpath upgrade`: a workspace's params.yaml and dvc.yaml in the current format."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import FORMAT_VERSION
from turnpath.flows.workspace.params_file import is_outdated, parse_params, read_yaml
from turnpath.flows.workspace.pipeline import render_pipeline
from turnpath.flows.workspace.yaml_text import add_missing_keys, dump_yaml

_BEAM_SEARCH = "Answers now come from beam search alone"
_RETIRED = {
    "pdc.search.consensus": (0, _BEAM_SEARCH),
    "pdc.search.expected_cider": (False, _BEAM_SEARCH),
    "graph.rules_version": (2, "Graphs are now always built as with its default, 2"),
}
"""For each key that is gone, the value that changed nothing, and what happens now."""


def upgrade_workspace() -> list[str]:
    """Rewrite the two files where they are out of date, and say what has changed."""
    content = read_yaml(layout.PARAMS)
    is_old = is_outdated(content)
    changes = list(_migrate_params(content)) if is_old else []
    before, pipeline = parse_params(content), read_yaml(layout.PIPELINE) or {}
    values = before.model_dump(mode="json", exclude=before.unused_sections() - content.keys())
    values |= {name: corpus.model_dump(mode="json") for name, corpus in before.sections.items()}
    added = list(add_missing_keys(content, values))
    text, own_stages = _merged_pipeline(render_pipeline(parse_params(content)), pipeline)

    notes = []
    if text.encode() != layout.PIPELINE.read_bytes():
        notes.append(f"Rewrote dvc.yaml. The old one is {_replace(layout.PIPELINE, text)}.")
        notes += [f"Kept your own stages: {', '.join(own_stages)}."] if own_stages else []
        notes.append("If you had edited one of Turnpath's stages, copy that edit from there.")
    if added or is_old:
        old = _replace(layout.PARAMS, dump_yaml(content))
        notes.append(f"Updated params.yaml, and kept its settings. The old one is {old}.")
        notes += changes
        notes += [f"Added these keys with their defaults: {', '.join(added)}."] if added else []
    return notes or ["The workspace is up to date."]


def _merged_pipeline(text: str, old: Any) -> tuple[str, list[str]]:
    """Give the new pipeline with what the user added to the old one, and their stages' names."""
    stages = old.get("stages") or {}
    own = [name for name, stage in stages.items() if not _is_turnpaths(stage)]
    further = {key: value for key, value in old.items() if key != "stages"}
    if not own and not further:
        return text, []
    merged = YAML().load(text)
    if taken := [name for name in own if name in merged["stages"]]:
        raise TurnpathError(
            f"dvc.yaml: your stage '{taken[0]}' has the name of one of Turnpath's. Rename or "
            "remove it, and run `turnpath upgrade` again."
        )
    merged["stages"].update({name: stages[name] for name in own})
    merged.update(further)
    return dump_yaml(merged, indent_lists=True), own


def _is_turnpaths(stage: Any) -> bool:
    return "turnpath stage " in str(stage.get("do", stage).get("cmd"))


def _replace(path: Path, text: str) -> Path:
    """Give the place of a copy of the old file."""
    copies = (layout.LOCAL / "before-upgrade" / f"{path.name}.{number}" for number in count(1))
    copy = next(place for place in copies if not place.exists())
    for place, data in ((copy, path.read_bytes()), (path, text.encode())):
        with published_file(place) as draft:
            draft.write_bytes(data)
    return copy


def _migrate_params(content: Any) -> Iterator[str]:
    """Change the content in place, and yield a note for each setting that it changes."""
    content["format_version"] = FORMAT_VERSION
    for key, (default, effect) in _RETIRED.items():
        section, name = _place(content, key)
        if name in section and _remove(section, name) not in (default, None):
            yield f"Removed {key}, which is gone. {effect}."
    for key, old, new, reason in _replaced_values(content):
        section, name = _place(content, key)
        if name in section and section[name] == old:
            section[name], written = new, "null" if new is None else str(new).lower()
            yield f"Changed {key} from {str(old).lower()} to {written}: {reason}."


def _replaced_values(content: Any) -> Iterator[tuple[str, Any, Any, str]]:
    """Yield each key with a value that is gone or was a wrong default, its new value and why."""
    yield "graph.resolver", "auto", "ranker", "that is the resolver that was measured"
    yield "pdc.model.decoder", "gpt2", "pretrained", "that is the same decoder's only name now"
    yield "pdc.search.max_words", 24, None, "the limit now comes from the training answers"
    # Of the presets, only `paper` trains along true paths, and it keeps the paper's loss.
    if _place(content, "pdc.training.decoder_path")[0].get("decoder_path") != "ground_truth":
        yield "pdc.training.question_loss_weight", 1, 0, "that loss can crowd out the video"
    for name in content:
        yield f"{name}.text_ids", False, True, "the official scorer gives 0 to numbers"


def _place(content: Any, key: str) -> tuple[Any, str]:
    """Give the section that would hold a dotted key, which may be empty, and the key's name."""
    *sections, name = key.split(".")
    for section in sections:
        content = content.get(section) if isinstance(content.get(section), dict) else {}
    return content, name


def _remove(section: Any, name: str) -> Any:
    """Remove a key with the comment above it, and give its value.

    ruamel.yaml keeps the lines above a key as the end of the comment on the key before.
    """
    names = list(section)
    before, own = (section.ca.items.get(key) for key in (names[names.index(name) - 1], name))
    if before and before[2]:
        below = own[2].value.partition("\n")[2] if own and own[2] else ""
        before[2].value = before[2].value.partition("\n")[0] + "\n" + below
    return section.pop(name)
