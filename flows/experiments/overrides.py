"""Changes to params as DVC's `--set-param` arguments, which have Hydra's override grammar."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any


def set_param_arguments(changes: Mapping[str, Any]) -> Iterator[str]:
    """Give the arguments that set dotted keys to plain values, whether or not the file has them."""
    for key, value in changes.items():
        # Hydra would merge a mapping into the one that is there.
        for step in (None, value) if isinstance(value, dict) else (value,):
            yield f"--set-param=params.yaml:++{key}={_written(step)}"


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_written, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    # OmegaConf would expand ${...}. In both grammars, only backslashes before a special
    # character are escapes, and before the closing quote.
    plain = re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return '"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), plain) + '"'
