"""Reading AVSD dialogue files: DSTC7, DSTC8, and DSTC10's form without captions."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.json_input import MAX_TURNS, Id, Record, Text, read_json
from dialogcore.tables import from_rows

UNDISCLOSED = "__UNDISCLOSED__"
# Shards depend on the data alone, so that tables are the same for any number of workers.
SHARD_TURNS = 2_500


class Turn(Record):
    question: Text
    answer: Text | None = None

    @property
    def disclosed_answer(self) -> str | None:
        return None if (self.answer or "").strip().upper() == UNDISCLOSED else self.answer


class Dialogue(Record):
    image_id: Id
    dialog: list[Turn] = Field(min_length=1, max_length=MAX_TURNS)
    caption: Text | None = None
    summary: Text | None = None


class _File(Record):
    dialogs: list[Dialogue] = Field(min_length=1)


def read_dialogues(path: Path) -> list[Dialogue]:
    expected = '{"dialogs": [{"image_id", "dialog": [{"question", "answer"}]}]}'
    dialogues = read_json(path, _File, expected).dialogs
    refuse_repeated_videos(path, "dialogs", [dialogue.image_id for dialogue in dialogues])
    for position, dialogue in enumerate(dialogues):
        # A last question may simply be open. Elsewhere a missing key is more likely a typo.
        for index, turn in enumerate(dialogue.dialog):
            is_open = index == len(dialogue.dialog) - 1 and not turn.model_extra
            if "answer" not in turn.model_fields_set and not is_open:
                raise TurnpathError(
                    f"{path}: dialogs[{position}].dialog[{index}] (video {dialogue.image_id}): "
                    f"the field 'answer' is missing. Add it, as \"{UNDISCLOSED}\" if unknown."
                )
    return dialogues


def refuse_repeated_videos(path: Path, field: str, videos: Sequence[str]) -> None:
    first_seen: dict[str, int] = {}
    for position, video in enumerate(videos):
        if first_seen.setdefault(video, position) != position:
            raise TurnpathError(
                f"{path}: {field}[{position}]: video {video} already stands at "
                f"{field}[{first_seen[video]}]. Keep one, or give each its own id."
            )


def to_shards(dialogues: Sequence[Dialogue], split: str) -> Iterator[dict[str, pa.Table]]:
    """The `dialogues` and `turns` tables of each shard, in order of dialogue id."""
    heads: list[tuple] = []
    turns: list[tuple] = []
    ordered = sorted(enumerate(dialogues), key=lambda item: item[1].image_id)
    for position, dialogue in ordered:
        key = (split, dialogue.image_id)
        heads.append((*key, position, dialogue.caption, dialogue.summary, None))
        for number, turn in enumerate(dialogue.dialog, start=1):
            turns.append((*key, number, turn.question, turn.disclosed_answer, None))
        if len(turns) >= SHARD_TURNS or position == ordered[-1][0]:
            yield {"dialogues": from_rows("dialogues", heads), "turns": from_rows("turns", turns)}
            heads, turns = [], []
