"""Writing small dialogue files and reading them back."""

import csv
import io
import json
from collections import Counter

from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions


def sheet(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read(folder, name, content, counts=None, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    counts = Counter() if counts is None else counts
    return read_dialogue_file(folder / name, counts, ReadOptions(**options))


def chats(*dialogues):
    records = ({"messages": [{"role": r, "content": c} for r, c in said]} for said in dialogues)
    return "\n".join(map(json.dumps, records))


def lines(*records):
    return "\n".join(map(json.dumps, records))


def said(dialogue):
    return [(turn.question, turn.answer) for turn in dialogue.turns]
