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
            # The last key carries the blank line that ends its section.
            content.insert(len(content) - 1 if prefix else 0, key, value)
            yield f"{prefix}{key}"
        elif isinstance(value, dict) and isinstance(content[key], dict):
            yield from add_missing_keys(content[key], value, f"{prefix}{key}.")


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
