import json
import re
import shutil
import sys

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import read_settings, read_table, write_shard
from pdc.graph import steps as graph_steps
from tests.explained import explain, records
from tests.support import STORED, run
from turnpath.explain import page as writing
from turnpath.explain.request import MAX_DIALOGUES, MAX_TURNS, Selector


def test_named_dialogues_open_at_the_named_turn(tmp_path):
    page, named = tmp_path / "page.html", ("--dialogue", "b", "--dialogue", "007")
    explain(page, STORED / "tables/avsd", *named, "--turn", 3)
    assert [(name, one["turn"]) for name, one in records(page).items()] == [("b", 3), ("007", 3)]


def test_dialogues_that_were_not_named_may_be_shorter_than_the_turn(tmp_path):
    explain(tmp_path / "page.html", STORED / "tables/avsd", "--turn", 4)
    assert [one["turn"] for one in records(tmp_path / "page.html").values()] == [4, 3]


def test_dialogues_that_are_left_out_are_counted(tmp_path):
    printed = explain(tmp_path / "page.html", STORED / "tables/avsd", "--first", 1)
    assert list(records(tmp_path / "page.html")) == ["007"]
    assert "1  dialogues not shown" in printed
    assert "The split has 2 dialogues;" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(("turns", "shown"), [(10, 200), (600, 8), (10_000, 1)])
def test_the_default_is_as_many_as_a_page_holds_with_ease(turns, shown):
    lengths = {str(number): turns for number in range(300)}
    assert Selector().select(lengths, "valid", "file").ids == list(lengths)[:shown]


@pytest.mark.parametrize(("count", "turns"), [(MAX_DIALOGUES, 1), (2, MAX_TURNS // 2)])
def test_a_page_is_refused_only_past_its_limits(count, turns):
    lengths = {str(number): turns for number in range(count + 1)}
    assert len(Selector(first=count).select(lengths, "valid", "file").ids) == count
    with pytest.raises(TurnpathError, match="holds up to 1,000 with 20,000 turns"):
        Selector(first=count + 1).select(lengths, "valid", "file")


def test_a_page_of_too_many_bytes_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "MAX_MEGABYTES", 0.01)
    with pytest.raises(TurnpathError, match="Choose fewer dialogues"):
        explain(tmp_path / "page.html", STORED / "tables/avsd")
    assert not list(tmp_path.iterdir())


def test_tables_open_without_the_vectors_that_built_them(tmp_path):
    folder = shutil.copytree(STORED / "tables/avsd", tmp_path / "tables")
    (shard,) = folder.glob("paths/*")
    settings = read_settings(shard) | {"vectors": "gone.vec"}
    write_shard(folder, "paths", shard.stem, read_table(folder, "paths"), settings)
    explain(tmp_path / "page.html", folder)
    assert re.search("Relevant turns are not shown.*gone.vec", (tmp_path / "page.html").read_text())
    assert records(tmp_path / "page.html")["007"]["turns"][3]["truth"]["paths"] == [[4, 3]]


def test_a_page_from_tables_loads_no_torch():
    code = "import sys, turnpath.explain.graphs; print('torch' in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == "False\n"


def test_a_model_builds_graphs_once_and_what_was_left_out_is_printed(tmp_path, monkeypatch):
    steps, run_step = [], graph_steps.run_step
    monkeypatch.setattr(
        graph_steps, "run_step", lambda step, *rest: steps.append(step) or run_step(step, *rest)
    )
    asked = [{"role": "user", "content": "Who is there?"}]
    (tmp_path / "d.jsonl").write_text(json.dumps({"messages": asked}) + "\n{broken\n")
    flags = ["--model", STORED / "models/pdc", "--skip-bad-records"]
    printed = explain(tmp_path / "page.html", tmp_path / "d.jsonl", *flags)
    assert steps.count("tokens") == 1
    assert re.search(r"1  .*bad", printed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tables/avsd --dialogue 7", "has no dialogue 7. Its ids are 007, b"),
        ("tables/avsd --dialogue b --first 2", "Give one of them"),
        ("tables/avsd --turn 9", "no turn 9"),
        ("tables/avsd --split vaild", "Did you mean 'valid'"),
        ("tables/avsd --video params.yaml", "no video is named after a dialogue"),
        ("tables/noesis", "Name it with --model"),
        ("tables/noesis --model models/stm --turn 1", "--turn is for graphs"),
        ("tables/avsd --model tables", "not a whole PDC model"),
        ("models", "has no Parquet files"),
    ],
)
def test_mistakes(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(STORED)
    with pytest.raises(TurnpathError, match=message):
        explain(tmp_path / "page.html", *arguments.split())
