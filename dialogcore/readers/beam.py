"""BEAM (*Beyond a Million Tokens*): generated assistant chats, with probing side questions.

Each chat is a folder, with `chat.json` and `probing_questions/probing_questions.json`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dialogcore.errors import TurnpathError
from dialogcore.readers.chat import draft_benchmark
from dialogcore.readers.common.fields import as_objects, iso_time
from dialogcore.readers.common.pairing import Draft
from dialogcore.readers.common.source import BadRecord, Fields, Record, Source
from dialogcore.readers.json_input import JsonStream

_CHAT, _QUESTIONS = "chat.json", "probing_questions/probing_questions.json"
_ANSWERS = ("answer", "ideal_answer", "ideal_response", "ideal_summary")
# The generator's place in its plan, such as "->-> 1,1", which ends a user's message.
_MARK = re.compile(r"\s?->->\s?\d+,\S{1,8}\s*\Z")


def is_folder(path: Path) -> bool:
    """Tell whether a path is a chat's folder, or holds such folders."""
    return any(path.glob(_QUESTIONS)) or any(path.glob(f"*/{_QUESTIONS}"))


def matches(source: Source) -> bool:
    batches = (record.keys() >= {"batch_number", "turns"} for record in source.sample)
    return any(batches) or is_folder(source.path)


def read(source: Source) -> Iterator[Draft]:
    for file in _chat_files(source.path):
        place = str(file.relative_to(source.path)) if source.path.is_dir() else "line 1"
        beside = file.parent / _QUESTIONS
        try:
            batches = JsonStream(file, source.counts).whole()
            is_published = file.name == _CHAT and beside.is_file()
            probing = JsonStream(beside, source.counts).whole() if is_published else {}
        except TurnpathError as error:
            source.reject(str(error).replace(f"{source.path}/", "", 1))
            continue
        with source.checking(place):
            source.counts["chats_without_probing_questions"] += not probing
            name = file.absolute().parent.name if file.name == _CHAT else file.stem
            chat = {"id": name, "messages": list(_messages(batches, source))}
            yield draft_benchmark(Record(place, chat), _questions(probing), "id", source)


def _chat_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if any(path.glob(_QUESTIONS)):
        return [path / _CHAT]
    folders = {file.parent for file in path.glob(f"*/{_CHAT}")}
    folders |= {file.parent.parent for file in path.glob(f"*/{_QUESTIONS}")}
    return [folder / _CHAT for folder in sorted(folders, key=lambda f: (len(f.name), f.name))]


def _messages(batches: Any, source: Source) -> Iterator[Fields]:
    """Yield the messages. Each has its batch's date, which the file gives on the first alone."""
    for number, batch in enumerate(as_objects(batches, "the chat")):
        time = batch.get("time_anchor")
        if not isinstance(batch.get("turns"), list):
            raise BadRecord(f"[{number}].turns: should be a list of lists of messages. Correct it.")
        for index, exchange in enumerate(batch["turns"]):
            for message in map(dict, as_objects(exchange, f"[{number}].turns[{index}]")):
                time = message.pop("time_anchor", None) or time
                if isinstance(text := message.get("content"), str):
                    message["content"], marks = _MARK.subn("", text)
                    source.counts["generator_marks_left_out"] += marks
                date = iso_time(time, "%B-%d-%Y")
                yield message | {"batch_number": batch.get("batch_number"), "timestamp": date}


def _questions(probing: Any) -> Iterator[tuple[str, Fields, Any]]:
    if not isinstance(probing, dict):
        raise BadRecord(f"{_QUESTIONS} should map each ability to its questions. Correct it.")
    for ability, questions in probing.items():
        place = f"its probing question {ability}"
        for number, question in enumerate(map(dict, as_objects(questions, place))):
            name = next((name for name in _ANSWERS if name in question), "answer")
            question |= {"answer": question.pop(name, None), "ability": ability}
            yield f"{place}[{number}]", question, question.get("source_chat_ids")
