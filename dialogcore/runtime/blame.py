"""When work on a shard fails in a way that nobody foresaw, finding the dialogue at fault."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.plugins import blaming_plugins

Result = TypeVar("Result")
Tables = Mapping[str, pa.Table]
_SHOWN_CHARACTERS = 300


def blaming_dialogue(work: Callable[[Tables], Result], shard: Tables) -> Result:
    """Give `work(shard)`. If one dialogue makes it fail, the error names and quotes that one."""
    try:
        with blaming_plugins():
            return work(shard)
    except (TurnpathError, OSError, MemoryError):
        raise
    except Exception as error:
        failing = _failing_dialogue(work, shard)
        if failing is None:
            raise
        raise TurnpathError(
            f"{_describe(_only(shard, [failing]))}: Turnpath fails on this dialogue "
            f"({type(error).__name__}: {error}). Remove it to go on, and please report it."
        ) from error


def _failing_dialogue(work: Callable[[Tables], object], shard: Tables) -> str | None:
    def fails(names: list[str]) -> bool:
        try:
            work(_only(shard, names))
        except Exception:
            return True
        return False

    remaining = all_ids = next(iter(shard.values()))["dialogue_id"].unique().to_pylist()
    while len(remaining) > 1:
        first, second = remaining[: len(remaining) // 2], remaining[len(remaining) // 2 :]
        remaining = first if fails(first) else second
    others = [name for name in all_ids if name not in remaining]
    # What fails on any dialogue, such as a broken library, is no dialogue's fault.
    if not remaining or not fails(remaining) or (others and all(fails([n]) for n in others[-3:])):
        return None
    return remaining[0]


def _only(shard: Tables, names: list[str]) -> Tables:
    return {name: rows.filter(pc.field("dialogue_id").isin(names)) for name, rows in shard.items()}


def _describe(dialogue: Tables) -> str:
    (first,) = next(iter(dialogue.values())).slice(0, 1).to_pylist()
    if "turns" in dialogue:
        turns = dialogue["turns"].to_pylist()
        texts = [text for turn in turns for text in (turn["question"], turn["answer"]) if text]
    else:
        texts = dialogue["tokens"]["text"].to_pylist()
    quoted = " ".join(texts)[:_SHOWN_CHARACTERS]
    return f"split {first['split']}, dialogue {first['dialogue_id']} ({quoted!r})"
