from collections import Counter

import duckdb
import polars as pl

from dialogcore.readers.common import fields
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.storage import tables
from dialogcore.storage.schemas import TABLES
from dialogcore.transcripts import to_shards
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from tests.dialogue_files import lines, read


def further_columns(dialogues):
    (shard,) = to_shards(dialogues, "s")
    declared = ["split", "dialogue_id", "turn", "question", "answer", "speaker"]
    return tables.conform("turns", shard["turns"]).drop_columns(declared).to_pydict()


def test_a_thread_keeps_its_replies_times_and_labels(tmp_path):
    content = "thread_id,id,Reply To,created_at,text,My Label,todo\nt,m1,,007,Hi,x,\nt,m2,m1,8,So,,"
    assert further_columns(read(tmp_path, "d.csv", content)) == {
        "reply_to": [None, "m1"],
        "asked_after": [None, None],
        "timestamp": ["007", "8"],
        "id": ["m1", "m2"],
        "my_label": ["x", None],
        "todo": [None, None],
    }


def test_no_value_is_lost_and_no_name_clashes(tmp_path):
    messages = [
        {"role": "user", "content": "Who?", "timestamp": 1, "tag": "q", "answer_tag": "mine"},
        {"role": "assistant", "content": "Me.", "timestamp": 2, "tag": "a", "name": "Max"},
        {"role": "assistant", "content": "And you.", "tag": "b", "name": "Max"},
    ]
    record = {"messages": messages, "tag": True, "split": "dev", "role": [1], "given": {"a": "é"}}
    assert further_columns(read(tmp_path, "d.jsonl", lines(record))) == {
        "reply_to": [None],
        "asked_after": [None],
        "timestamp": ["1"],
        "answer_timestamp": ["2"],
        "answer_speaker": ["Max"],
        "tag": ["q"],
        "answer_tag": ["mine"],
        "input_answer_tag": ["a\nb"],
        "dialogue_tag": ["true"],
        "input_split": ["dev"],
        "input_role": ["[1]"],
        "input_given": ['{"a": "é"}'],
    }


def test_what_no_column_can_hold_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(fields, "MAX_COLUMNS", 1)
    own = {"picture": b"\xff\xd8", "page": "x" * 20_001, "often": 1}
    rows = [{"id": "a", "text": "Hi."} | own | {"once": value} for value in (0.5, float("nan"))]
    pl.DataFrame(rows).write_parquet(tmp_path / "d.parquet")
    counts = Counter()
    (dialogue,) = read_dialogue_file(tmp_path / "d.parquet", counts)
    assert [turn.columns for turn in dialogue.turns] == [{"often": "1"}] * 2
    assert counts == {
        "columns_left_out_as_not_text: picture": 1,
        "values_left_out_as_too_long: page": 2,
        "rarest_columns_left_out_past_the_limit_of_1": 1,
        "columns_kept_in_turns: often": 1,
    }


def test_splits_with_different_columns_get_one_schema(tmp_path):
    out = tmp_path / "out"
    for split, content in {"a": "id,text\n1,Hi", "b": "id,text,z,label\n1,Hi,2,x"}.items():
        tables.write_split(to_shards(read(tmp_path, "d.csv", content), split), split, out)
    assert tables.read_table(out, "turns")["label"].to_pylist() == [None, "x"]
    complete = tables.shard_path(out, "turns", tables.shard_name("b", 0))
    before = complete.read_bytes(), complete.stat().st_ino
    tables.unify_shards(out)
    assert (complete.read_bytes(), complete.stat().st_ino) == before
    turns = pl.read_parquet(out / "turns/*.parquet")
    assert turns.columns == [*TABLES["turns"].schema.names, "label", "z"]
    assert turns["label"].to_list() == [None, "x"]
    query = f"SELECT label FROM '{out}/turns/*.parquet' ORDER BY split"
    assert duckdb.sql(query).fetchall() == [(None,), ("x",)]


def test_own_columns_of_any_name_leave_the_graphs_as_they_are(tmp_path):
    names = {name for table in TABLES.values() for name in table.schema.names}
    names = (names | {"given", "reply", "plain", "index"}) - {"caption", "summary", "dialogue_id"}
    pairs = [("Is a man there?", "Yes, on a sofa."), ("Is he tall?", "The man is.")]
    built = []
    for own in ({}, dict.fromkeys(names, "mine")):
        turns = [{"question": question, "answer": answer} for question, answer in pairs]
        (shard,) = to_shards(read(tmp_path, "d.json", lines(own | {"messages": turns})), "s")
        built.append(build_in_memory(shard, GraphSettings()))
    plain, own = built
    assert own["turns"]["score"].to_pylist() == ["mine"] * 2
    assert len(plain["edges"]) == 1
    assert all(plain[table] == own[table] for table in plain if table != "turns")
