"""Writing a workspace's YAML files with their comments and layout."""

import io
from typing import Any

from ruamel.yaml import YAML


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
