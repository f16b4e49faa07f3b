"""Turning bytes into text, and reading files that are larger than memory."""

import json
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore import transcripts
from dialogcore.errors import TurnpathError
from dialogcore.readers import avsd, json_input, noesis
from dialogcore.readers.common import files, pairing
from dialogcore.readers.dialogue_files import read_dialogue_file, stream_dialogue_file
from pdc.evaluation.matching import read_references
from stm.evaluation.submissions import read_answers
from tests.dialogue_files import chats, lines, read, said, sheet


def dialogues(path):
    return read_dialogue_file(path, Counter())


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("reader", "name", "text"),
    [
        (dialogues, "d.json", '[{"messages": ["é"]}]'),
        (dialogues, "d.jsonl", '{"messages": ["é"]}\n' * 2),
        (dialogues, "d.csv", "id,text\n1,é"),
        (avsd.read_dialogues, "d.json", '{"dialogs": ["é"]}'),
        (lambda path: list(noesis.read_examples(path)), "d.json", '["é"]'),
        (noesis.read_pool, "d.tsv", "é\ttext"),
        (read_answers, "d.tsv", "1\té"),
        (read_references, "d.json", '{"images": ["é"]}'),
    ],
)
def test_every_reader_refuses_what_is_not_utf8(tmp_path, encoding, reader, name, text):
    (tmp_path / name).write_bytes(text.encode(encoding))
    with pytest.raises(TurnpathError, match=rf"{name}: line \d: is not UTF-8 text\. Save"):
        reader(tmp_path / name)


def test_the_line_of_a_stray_byte_is_named_and_never_skipped(tmp_path):
    content = b"id,text\r\n" + b"a,Hello\r\n" * 5_000 + b"a,\xe9"
    with pytest.raises(TurnpathError, match="line 5002: is not UTF-8"):
        read(tmp_path, "d.csv", content, skip_bad_records=True)


SCALARS = st.none() | st.booleans() | st.floats(allow_nan=False) | st.integers() | st.text()
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=5)


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.lists(VALUES, max_size=2)), st.integers(1, 30), st.sampled_from([None, 1]))
def test_any_window_gives_what_json_loads_does(tmp_path, monkeypatch, items, window, indent):
    monkeypatch.setattr(json_input, "WINDOW", window)
    (tmp_path / "d.json").write_text(json.dumps(items, indent=indent))
    stream = json_input.JsonStream(tmp_path / "d.json")
    assert (stream.peek(), [item for _, item in stream.items()]) == ("[", items)


@pytest.mark.parametrize("window", [3, 1000])
def test_a_fault_is_placed_wherever_the_window_stands(tmp_path, monkeypatch, window):
    monkeypatch.setattr(json_input, "WINDOW", window)
    content = '[\n{"messages": ["a"]},\n{"messages": ["b"]}, {"messages": [c]}, {"messages": []}]'
    with pytest.raises(TurnpathError, match="line 3, column 36: not valid JSON"):
        read(tmp_path, "d.json", content)


@pytest.mark.parametrize("form", ["json", "jsonl", "csv"])
def test_a_message_of_a_million_characters_is_whole_in_turns(tmp_path, form):
    text = "a log line\n" * 90_909 + "."
    rows = [{"chat_id": "a", "text": text}, {"chat_id": "a", "text": "So?"}]
    saved = {
        "json": json.dumps(rows),
        "jsonl": lines(*rows),
        "csv": sheet([rows[0], *map(dict.values, rows)]),
    }
    (shard,) = transcripts.to_shards(read(tmp_path, f"d.{form}", saved[form]), "s")
    assert shard["turns"]["question"].to_pylist() == [text, "So?"]


@pytest.mark.parametrize("form", ["array", "lines"])
def test_memory_holds_a_shard_and_not_the_file(tmp_path, monkeypatch, form):
    monkeypatch.setattr(transcripts, "SHARD_CHARACTERS", 500_000)
    monkeypatch.setattr(json_input, "WINDOW", 2**14)
    monkeypatch.setattr("dialogcore.readers.common.opening.WINDOW", 2**14)
    records = [{"messages": ["x" * 50_000]}] * 400
    (tmp_path / "d.json").write_text(json.dumps(records) if form == "array" else lines(*records))
    tracemalloc.start()
    shards = transcripts.to_shards(stream_dialogue_file(tmp_path / "d.json", Counter()), "s")
    sizes = [len(shard["turns"]) for shard in shards]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [10] * 40
    assert peak < (tmp_path / "d.json").stat().st_size / 4


def test_a_field_that_appears_late_is_read(tmp_path):
    rows = [{"chat_id": n, "role": "user", "text": "Hi."} for n in range(300)]
    late = {"chat_id": 0, "role": "user", "text": "Bye.", "name": "Al"}
    first = read(tmp_path, "d.jsonl", lines(*rows, late))[0]
    assert (said(first), first.turns[1].speaker) == ([("Hi.", None), ("Bye.", None)], "Al")


def test_limits_on_a_record_and_a_dialogue(tmp_path, monkeypatch):
    content = chats([("user", "x" * 90), ("assistant", "x" * 90)])
    monkeypatch.setattr(pairing, "MAX_DIALOGUE_CHARACTERS", 100)
    with pytest.raises(TurnpathError, match="has 180 characters, and the limit is 100"):
        read(tmp_path, "d.json", content)
    monkeypatch.setattr(files, "MAX_RECORD_CHARACTERS", 100)
    monkeypatch.setattr(json_input, "WINDOW", 4)
    for saved in (content, json.dumps(json.loads(content), indent=1)):
        with pytest.raises(TurnpathError, match=r"line \d+: .*over the limit of 100 characters"):
            read(tmp_path, "d.json", saved)
