"""`turnpath upgrade`: a workspace's params.yaml and dvc.yaml in the current format."""

from itertools import count
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import published_file
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.migration import migrate_params
from turnpath.flows.workspace.params_file import is_outdated, parse_params, read_yaml
from turnpath.flows.workspace.pipeline import render_pipeline
from turnpath.flows.workspace.yaml_text import add_missing_keys, dump_yaml


def upgrade_workspace() -> list[str]:
    """Rewrite the two files where they are out of date, and say what has changed."""
    content = read_yaml(layout.PARAMS)
    is_old = is_outdated(content)
    changes = list(migrate_params(content)) if is_old else []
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
