"""Reading AVSD dialogue files: DSTC7, DSTC8, and DSTC10's form without captions."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers.json_input import MAX_TURNS, Id, Record, Text, read_json
from dialogcore.transcripts import UNDISCLOSED, Transcript, Turn, disclosed

# Every dialogue is about a video, so these would link any turn to any other.
STOP_WORDS = ("clip", "video")


class _Turn(Record):
    question: Text
    answer: Text | None = None


class Dialogue(Record):
    image_id: Id
    dialog: list[_Turn] = Field(min_length=1, max_length=MAX_TURNS)
    caption: Text | None = None
    summary: Text | None = None

    def transcript(self) -> Transcript:
        turns = [Turn(turn.question, disclosed(turn.answer)) for turn in self.dialog]
        return Transcript(self.image_id, turns, self.caption, self.summary)


class _File(Record):
    dialogs: list[Dialogue] = Field(min_length=1)


def read_dialogues(path: Path) -> list[Transcript]:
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
    return [dialogue.transcript() for dialogue in dialogues]


def refuse_repeated_videos(path: Path, field: str, videos: Sequence[str]) -> None:
    first_seen: dict[str, int] = {}
    for position, video in enumerate(videos):
        if first_seen.setdefault(video, position) != position:
            raise TurnpathError(
                f"{path}: {field}[{position}]: video {video} already stands at "
                f"{field}[{first_seen[video]}]. Keep one, or give each its own id."
            )
