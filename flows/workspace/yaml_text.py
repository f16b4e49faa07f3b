"""Writing a workspace's YAML files with their comments and layout."""

import io
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML


def add_missing_keys(content: Any, values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Add the `values` that are not in `content`, and yield their dotted keys.

    DVC refuses a stage whose params aren't in the file, even if they have a default.
    """
    for key, value in values.items():
        if key not in content and (key, value) != ("kind", None):
            content.insert(_last_free_place(content) if prefix else 0, key, value)
            yield f"{prefix}{key}"
        elif isinstance(value, dict) and isinstance(content[key], dict):
            yield from add_missing_keys(content[key], value, f"{prefix}{key}.")


def _last_free_place(section: Any) -> int:
    """Give a place for a new key that parts no key from the comment above it.

    ruamel.yaml keeps that comment with the key before, and a section's blank line with its last.
    """
    names = list(section)[:-1]
    return max((n for n, name in enumerate(names, 1) if name not in section.ca.items), default=0)


def dump_yaml(content: Any, indent_lists: bool = False) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    if indent_lists:
        yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    yaml.dump(content, text)
    return text.getvalue()
