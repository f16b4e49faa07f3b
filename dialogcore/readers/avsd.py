"""Reading AVSD dialogue files: DSTC7, DSTC8, and DSTC10's form without captions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from dialogcore.errors import TurnpathError
from dialogcore.readers.common.fields import snake_case
from dialogcore.readers.common.pairing import Draft, Transcripts
from dialogcore.readers.common.source import Source
from dialogcore.readers.json_input import MAX_TURNS, Id, JsonObject, JsonStream, Text, validate
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import UNDISCLOSED, Transcript, Turn, disclosed

_FORM = '{"dialogs": [{"image_id", "dialog": [{"question", "answer"}]}]}'


class _Turn(JsonObject):
    question: Text
    answer: Text | None = None


class Dialogue(JsonObject):
    image_id: Id
    dialog: list[_Turn] = Field(min_length=1, max_length=MAX_TURNS)
    caption: Text | None = None
    summary: Text | None = None


class _File(JsonObject):
    dialogs: list[Any] = Field(min_length=1)


def matches(source: Source) -> bool:
    """Tell an AVSD file by its `dialogs`, which have an `image_id` or a `dialog`."""
    if source.options.named_fields() or not isinstance(source.document, dict):
        return False
    listed = next((v for k, v in source.document.items() if snake_case(k) == "dialogs"), None)
    if not isinstance(listed, list):
        return False
    entries = [entry for entry in listed[:20] if isinstance(entry, dict)]
    names = {snake_case(key) for entry in entries for key in entry}
    return listed == [] or bool(names & {"image_id", "dialog"})


def read(source: Source) -> Iterator[Draft]:
    for position, entry in enumerate(validate(source.path, source.document, _File, _FORM).dialogs):
        try:
            yield Draft(place := f"dialogs[{position}]", _transcript(source.path, entry, place))
        except TurnpathError as error:
            source.reject(str(error))


def read_dialogues(path: Path, counts: Counter[str] | None = None) -> list[Transcript]:
    """Read a file that must be AVSD's. With `counts`, broken characters are replaced."""
    source = Source(path, ReadOptions(), Counter(), skip_hint="")
    source.document = JsonStream(path, counts).whole()
    return list(Transcripts(read(source), source))


def _transcript(path: Path, entry: Any, place: str) -> Transcript:
    dialogue = validate(path, entry, Dialogue, _FORM, place)
    # A last question may simply be open. Elsewhere a missing key is more likely a typo.
    for index, turn in enumerate(dialogue.dialog):
        is_open = index == len(dialogue.dialog) - 1 and not turn.model_extra
        if "answer" not in turn.model_fields_set and not is_open:
            raise TurnpathError(
                f"{path}: {place}.dialog[{index}] (video {dialogue.image_id}): the field 'answer' "
                f'is missing. Add it, as "{UNDISCLOSED}" if unknown.'
            )
    turns = [Turn(turn.question, disclosed(turn.answer)) for turn in dialogue.dialog]
    return Transcript(dialogue.image_id, turns, dialogue.caption, dialogue.summary)


def refuse_repeated_videos(path: Path, field: str, videos: Sequence[str]) -> None:
    first_seen: dict[str, int] = {}
    for position, video in enumerate(videos):
        if first_seen.setdefault(video, position) != position:
            raise TurnpathError(
                f"{path}: {field}[{position}]: video {video} already stands at "
                f"{field}[{first_seen[video]}]. Keep one, or give each its own id."
            )
