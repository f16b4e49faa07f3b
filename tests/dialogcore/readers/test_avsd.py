import json

import pytest

from dialogcore import transcripts
from dialogcore.errors import TurnpathError
from dialogcore.readers import avsd
from dialogcore.readers.common import files
from tests.support import entry, write_dialogues

GOOD = json.dumps(
    {"dialogs": [entry([("who ?", "a man"), ("café ?", "__UNDISCLOSED__")])]}, indent=1
)


def turns_in(path):
    (shard,) = transcripts.to_shards(avsd.read_dialogues(path), "s")
    return [(row["turn"], row["question"], row["answer"]) for row in shard["turns"].to_pylist()]


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode(),
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.replace('"question"', '"Question"').replace("dialogs", "DIALOGS").encode(),
        GOOD.replace('"__UNDISCLOSED__"', "null").encode(),
        GOOD.replace('"who ?"', '"who ?", "reason": [{"timestamp": [0, 2]}]').encode(),
    ],
)
def test_files_as_saved_give_the_same_turns(tmp_path, saved):
    (tmp_path / "d.json").write_bytes(saved)
    assert turns_in(tmp_path / "d.json") == [(1, "who ?", "a man"), (2, "café ?", None)]


def test_last_question_may_be_open_and_text_stays_as_given(tmp_path):
    open_ended = {"image_id": 7, "dialog": [{"question": "  Isn\u2019t it?\n"}]}
    assert turns_in(write_dialogues(tmp_path / "d.json", open_ended)) == [
        (1, "  Isn\u2019t it?\n", None)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD[:90], r"line \d+, column \d+: .*truncated"),
        ("", "looks empty"),
        (GOOD.replace('"a man"', "'a man'"), "line 8, .*not valid JSON"),
        (GOOD.replace("question", "q", 1), r"dialogs\[0\].dialog\[0\] \(video V\).*'question'"),
        (
            GOOD.replace("answer", "anser"),
            r"dialog\[0\] \(video V\): the field 'answer' is missing",
        ),
        (GOOD.replace("image_id", "video"), r"dialogs\[0\]: the field 'image_id' is missing"),
        (GOOD.replace('"a man"', '["a man"]'), r"dialog\[0\].answer \(video V\): .*string"),
        (GOOD.replace('"a man"', '"a", "answer": "b"'), "'answer' stands twice"),
        (GOOD.replace('"a man"', '"a", "Answer": "b"'), "differ only in letter case"),
        (GOOD.replace("a man", "\\ud800"), r"dialog\[0\].answer"),
        (GOOD.replace("a man", "x" * 1_000_001), "at most 1000000 characters"),
        (json.dumps({"dialogs": [entry([("q", "a")] * 10_001)]}), "at most 10000 items"),
        (json.dumps({"dialogs": [entry([])]}), "at least 1 item"),
        (json.dumps({"dialogs": [entry([("q", "a")])] * 2}), r"dialogs\[1\]: dialogue V already"),
        ("[]", "top level: should be a JSON object"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_file_place_and_cause(tmp_path, text, message):
    (tmp_path / "d.json").write_text(text)
    with pytest.raises(TurnpathError, match=f"d.json: .*{message}"):
        avsd.read_dialogues(tmp_path / "d.json")


def test_oversized_file_is_refused(tmp_path):
    with (tmp_path / "d.json").open("wb") as file:
        file.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(TurnpathError, match="over the limit"):
        avsd.read_dialogues(tmp_path / "d.json")


def test_shards_hold_whole_dialogues_in_order_and_remember_positions(tmp_path, monkeypatch):
    monkeypatch.setattr(transcripts, "SHARD_TURNS", 4)
    path = write_dialogues(tmp_path / "d.json", *(entry([("q", "a")] * 3, v) for v in "CAB"))
    shards = list(transcripts.to_shards(avsd.read_dialogues(path), "s"))
    assert [s["dialogues"]["dialogue_id"].to_pylist() for s in shards] == [["A", "B"], ["C"]]
    assert [s["dialogues"]["position"].to_pylist() for s in shards] == [[1, 2], [0]]
    assert [len(shard["turns"]) for shard in shards] == [6, 3]


@pytest.mark.parametrize(("hundreds", "sizes"), [(15, [15]), (34, [17, 17]), (68, [17] * 4)])
def test_shards_are_equal_and_even_in_number(hundreds, sizes):
    turns = [transcripts.Turn("q")] * 100
    dialogues = [transcripts.Transcript(str(n), turns) for n in range(hundreds)]
    assert [len(shard["dialogues"]) for shard in transcripts.to_shards(dialogues, "s")] == sizes
