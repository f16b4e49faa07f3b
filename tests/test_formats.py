"""What was stored in each format must open for good. Never rebuild a released one's files."""

import json
import shutil

import pyarrow.parquet as pq
import pytest

import turnpath
from dialogcore.storage import model_files, tables
from dialogcore.storage.schemas import TABLES
from tests.support import STORED, STORED_DIALOGUE
from turnpath.flows.workspace.params import FORMAT_VERSION
from turnpath.flows.workspace.params_file import load_params


def test_there_is_a_fixture_of_each_current_version():
    for version in (tables.FORMAT_VERSION, model_files.FORMAT_VERSION, FORMAT_VERSION):
        assert (STORED.parent / str(version)).is_dir()


def test_tables_of_format_1():
    rows = {
        "avsd": {"dialogues": 2, "turns": 7, "tokens": 70, "mentions": 8, "subnodes": 25}
        | {"links": 17, "edges": 7, "paths": 6},
        "noesis": {"dialogues": 1, "turns": 2, "candidates": 3, "options": 3},
    }
    for corpus, counts in rows.items():
        for name, count in counts.items():
            table = turnpath.read_table(STORED / "tables" / corpus, name)
            assert (len(table), table.schema) == (count, TABLES[name].schema)
    graph = turnpath.open_tables(STORED / "tables/avsd").graph("007")
    assert graph.edges == [(3, 1, 1.0), (4, 1, 1.0), (4, 2, 0.8256), (4, 3, 1.0)]
    assert (graph.paths, graph.covered) == ([[4, 3]], 2)


def test_tables_of_format_2():
    stored = turnpath.open_tables(STORED.parent / "2/tables/chats")
    rows = {"dialogues": 1, "turns": 4, "tokens": 45, "mentions": 4, "subnodes": 15}
    for name, count in (rows | {"links": 10, "edges": 4, "paths": 4, "relevance": 6}).items():
        table = stored.table(name)
        assert (len(table), table.select(TABLES[name].schema.names).schema) == (
            count,
            TABLES[name].schema,
        )
    first = stored.rows("turns", "007")[0]
    assert (first["timestamp"], first["label"]) == ("10:00", "scene")
    assert stored.rows("mentions", "007")[0]["confidence"] == pytest.approx(0.9845)
    assert [row["target"] for row in stored.rows("relevance", "007")[-3:]] == [1, 3, 2]
    assert stored.table("relevance")["on_path"].null_count == 6


def test_tables_of_format_3():
    stored = turnpath.open_tables(STORED.parent / "3/tables/chats")
    assert stored.table("turns")["asked_after"].to_pylist() == [None, None, None, 3, 3]
    graph = stored.graph("007")
    assert (graph.turns, graph.paths) == ([1, 2, 3, 5], [[5, 3]])
    last = {name: stored.rows(name, "007")[-1] for name in ("links", "edges", "paths")}
    assert (last["edges"]["strength"], last["edges"]["question_strength"]) == (2, 0.5)
    assert (last["links"]["idf"], last["paths"]["score"]) == (1, pytest.approx(0.7916))


@pytest.mark.parametrize("version", ["1", "2"])
def test_models(version):
    models = STORED.parent / version / "models"
    caption = {"role": "system", "content": "Someone is at home."}
    answerer = turnpath.load_answerer(models / "pdc")
    assert answerer.answer({"007": [caption, *STORED_DIALOGUE]}) == {
        "007": turnpath.Answer("he sits with the cup .", [4, 3])
    }
    ranker = turnpath.load_ranker(models / "stm")
    ranked = ranker.rank(["w1 w2", "w3 w4 w5"], ["w5 w6", "w7", "w8 w1 w9"])
    scores = {0: -0.033669, 1: -0.045190, 2: -0.032339}
    assert {c.index: c.score for c in ranked} == pytest.approx(scores, abs=1e-5)


def test_newer_formats_are_refused_by_name(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "copy")
    (shard,) = (folder / "tables/avsd/edges").iterdir()
    newer = json.dumps({"format_version": 99})
    pq.write_table(pq.read_table(shard).replace_schema_metadata({"turnpath": newer}), shard)
    for name in ("models/pdc/config.json", "models/stm/config.json", "params.yaml"):
        (folder / name).write_text(newer)
    for kind, read in [
        ("table", lambda: turnpath.open_tables(folder / "tables/avsd").graph("007")),
        ("model", lambda: turnpath.load_answerer(folder / "models/pdc")),
        ("model", lambda: turnpath.load_ranker(folder / "models/stm")),
        ("workspace", lambda: load_params(folder / "params.yaml")),
    ]:
        with pytest.raises(turnpath.TurnpathError, match=f"has {kind} format 99.*Upgrade"):
            read()
