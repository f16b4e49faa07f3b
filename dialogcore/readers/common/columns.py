"""The user's own fields, as text columns of `turns` whose names clash with nothing."""

import json
from collections import Counter

from dialogcore.readers.common.fields import is_missing, listed
from dialogcore.readers.common.source import Fields
from dialogcore.storage.schemas import TABLES

MAX_COLUMNS = 500
MAX_VALUE_CHARACTERS = 20_000
# No field's name holds a colon, so these mark whose a value is until the columns are named.
OF_ANSWER, OF_DIALOGUE = "answer:", "dialogue:"
_DECLARED = ("reply_to", "timestamp")
# Parsing makes `role` and `given` from the rows of `turns`.
_RESERVED = {*TABLES["turns"].schema.names, *TABLES["dialogues"].schema.names, "role", "given"}


def own_values(fields: Fields, counts: Counter[str]) -> dict[str, str]:
    """Give the fields that have a value, as text. What isn't text is written as JSON."""
    values = {}
    for name, value in fields.items():
        if is_missing(value) or value == "":
            continue
        if not isinstance(value, str):
            is_json = isinstance(value, dict | list | bool | int | float)
            value = json.dumps(value, ensure_ascii=False, default=str) if is_json else str(value)
        if len(value) > MAX_VALUE_CHARACTERS:
            counts[f"values_left_out_as_too_long: {name}"] += 1
        else:
            values[name] = value
    return values


def dialogue_values(fields: Fields, counts: Counter[str]) -> dict[str, str]:
    return {OF_DIALOGUE + name: value for name, value in own_values(fields, counts).items()}


def name_columns(seen: Counter[str], counts: Counter[str]) -> dict[str, str]:
    """Give the names in `turns` of the keys that were `seen` in dialogues' and turns' columns."""
    if len(seen) > MAX_COLUMNS:
        counts[f"rarest_columns_left_out_past_the_limit_of_{MAX_COLUMNS}"] += (
            len(seen) - MAX_COLUMNS
        )
    names: dict[str, str] = {}
    # A message's own field has the first claim to its name.
    for key in sorted(dict(seen.most_common(MAX_COLUMNS)), key=lambda key: (":" in key, key)):
        names[key] = _free_name(key, set(names.values()))
    if own := sorted(set(names.values()).difference(_DECLARED)):
        counts[f"columns_kept_in_turns: {listed(own)}"] = len(own)
    return names


def _free_name(key: str, taken: set[str]) -> str:
    if key in _DECLARED:
        return key
    name = key.removeprefix(OF_DIALOGUE).replace(":", "_")
    if key.startswith(OF_DIALOGUE) and (name in taken or name in _DECLARED):
        name = f"dialogue_{name}"
    while name in taken or name in _RESERVED:
        name = f"input_{name}"
    return name
