import gzip
import json

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers import noesis
from dialogcore.storage.tables import read_table
from tests.noesis_files import example, write_json, write_tables

CLEAN = json.dumps([example(1), example(2, ["où ?"], right=1)], ensure_ascii=False)


def read(path):
    return list(noesis.read_examples(path))


def test_tables_hold_each_candidate_once_and_keep_the_profile(tmp_path, monkeypatch):
    monkeypatch.setattr("dialogcore.storage.examples.SHARD_EXAMPLES", 2)
    profile = {"Courses": {"Prior": [{"offering": "EECS280"}]}, "Standing": "Junior"}
    several = example(2, options=["a", "try du", "b"])
    several["options-for-correct-answers"] = several["options-for-next"][1:]
    none = example(3) | {"options-for-correct-answers": [{"candidate-id": "NONE"}]}
    write_tables(
        tmp_path, "s", example(1) | {"profile": profile}, several, none, example(4, right=None)
    )

    def column(table, name):
        return read_table(tmp_path, table)[name].to_pylist()

    assert column("candidates", "text") == ["try du", "no idea", "a", "b"]
    assert column("options", "candidate") == [0, 1, 2, 0, 3, 0, 1, 0, 1]
    assert column("options", "correct") == [1, 0, 0, 1, 1, 0, 0, None, None]
    assert json.loads(column("dialogues", "profile")[0]) == profile
    assert column("turns", "question")[:2] == ["hello", "my disk is full"]
    assert column("turns", "speaker")[:2] == ["participant_1", "participant_2"]
    assert set(column("turns", "answer")) == {None}


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.json.gz", gzip.compress(CLEAN.encode())),
        ("a.json", gzip.compress(CLEAN.encode())),
        ("A.JSON.GZ", gzip.compress(CLEAN.encode())),
        ("a.json", CLEAN.replace(", ", ",\r\n").encode("utf-8-sig")),
        ("a.json", CLEAN.replace("example-id", "Example-ID").encode()),
    ],
)
def test_files_as_users_save_them(tmp_path, name, saved):
    (tmp_path / "clean.json").write_bytes(CLEAN.encode())
    (tmp_path / name).write_bytes(saved)
    assert read(tmp_path / name) == read(tmp_path / "clean.json")


@pytest.mark.parametrize(
    ("name", "saved", "message"),
    [
        ("a.json", CLEAN[:-20].encode(), r"line 1, column \d+: .*truncated"),
        ("a.json.gz", gzip.compress(CLEAN.encode())[:-20], "truncated"),
        ("a.json", b"", "empty"),
        ("a.json", b"[]", "the array is empty"),
        ("a.json", b'{"dialogs": []}', "no JSON array"),
        ("a.json", (CLEAN + CLEAN).encode(), "one JSON array"),
        ("a.json", CLEAN.encode("cp1252"), "not UTF-8"),
        ("a.json", b'[{"example-id": 1, "example-id": 2}]', "'example-id' stands twice"),
    ],
)
def test_damaged_files(tmp_path, name, saved, message):
    (tmp_path / name).write_bytes(saved)
    with pytest.raises(TurnpathError, match=f"{name}: .*{message}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"example-id": "1"}, r"\(example 1\): this example id already stands at \[0\]"),
        (
            {"options-for-correct-answers": [{"candidate-id": "X9"}]},
            r"\(example 2\): the right answer X9 is not among the candidates",
        ),
        (
            {"messages-so-far": [{"speaker": "a"}]},
            r"\(example 2\): the field 'utterance' is missing",
        ),
        ({"messages-so-far": [{"utterance": "a" * 1_000_001}]}, "at most 1000000 characters"),
        ({"options-for-next": []}, "options-for-next .*at least 1"),
        (
            {"options-for-next": [{"candidate-id": "C0", "utterance": text} for text in "ab"]},
            "candidate id C0 stands for two texts",
        ),
    ],
)
def test_faults_name_the_example(tmp_path, changes, message):
    with pytest.raises(TurnpathError, match=rf"a.json: \[1\].*{message}"):
        read(write_json(tmp_path / "a.json", [example(1), example(2) | changes]))
