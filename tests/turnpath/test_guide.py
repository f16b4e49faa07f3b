"""The guide's first chapter shows what Turnpath gives for its dialogue."""

import json
import re

import pytest

import turnpath
from tests.support import ROOT, run

PAGE = (ROOT / "docs/guide/first-dialogue.md").read_text()
SECTIONS = dict(re.findall(r"(?ms)^## `(\w+)`\n(.*?)(?=^## )", PAGE))
SHOWN_IN_PART = {"tokens", "relevance"}


def block(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", PAGE)[1]


def cell(value):
    if isinstance(value, float):
        return f"{value:.2f}"
    return value if isinstance(value, str) else json.dumps(value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    (folder / "room.csv").write_text(block("csv"))
    run(*block("sh").split(), cwd=folder)
    return folder


def test_every_table_is_shown(folder):
    assert {file.parent.name for file in folder.glob("tables/*/*")} == {"dialogues", *SECTIONS}


@pytest.mark.parametrize("table", SECTIONS)
def test_the_rows(folder, table):
    columns, *shown = (line.split(" | ") for line in re.findall(r"\n\| (.*) \|", SECTIONS[table]))
    rows = turnpath.read_table(folder / "tables", table).to_pylist()
    built = [[cell(row[column]) for column in columns] for row in rows]
    if table in SHOWN_IN_PART:
        built = [row for row in built if row in shown]
    assert shown
    assert shown == built


def test_the_python_example(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    exec(block("python"), {})
    assert capsys.readouterr().out == block("text")
