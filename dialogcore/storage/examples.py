"""Response selection examples as shards of `dialogues`, `turns`, `candidates` and `options`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import from_rows

MAX_CANDIDATES = 5_000_000
SHARD_EXAMPLES = 750


class ExampleRecord(NamedTuple):
    id: str
    messages: Sequence[tuple[str, str | None]]
    """Each one's text and speaker."""
    options: Sequence[tuple[str, str, bool | None]]
    """Each one's id, its text, and whether it is right, if that is known."""
    profile: str | None = None
    group: str | None = None


def example_shards(examples: Iterable[ExampleRecord], split: str) -> Iterator[dict[str, pa.Table]]:
    """Yield shards in the given order. A candidate's text is in the shard that first offers it."""
    numbers: dict[str, int] = {}
    stream = enumerate(examples)
    while True:
        rows: dict[str, list[tuple]] = {
            table: [] for table in ("dialogues", "turns", "candidates", "options")
        }
        for position, example in islice(stream, SHARD_EXAMPLES):
            key = (split, example.id)
            rows["dialogues"].append((*key, position, None, None, example.profile, example.group))
            for turn, (text, speaker) in enumerate(example.messages, start=1):
                rows["turns"].append((*key, turn, text, None, speaker))
            for index, (name, text, correct) in enumerate(example.options):
                if text not in numbers:
                    rows["candidates"].append((*key, len(numbers), text))
                    numbers[text] = len(numbers)
                rows["options"].append((*key, index, name, numbers[text], correct))
            if len(numbers) > MAX_CANDIDATES:
                raise TurnpathError(
                    f"split {split}: [{position}] (example {example.id}): is past the limit of "
                    f"{MAX_CANDIDATES:,} distinct candidates. Leave out some examples."
                )
        if not rows["dialogues"]:
            return
        yield {table: from_rows(table, listed) for table, listed in rows.items()}
