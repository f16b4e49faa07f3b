"""The docs' Python examples, against the real libraries that they name."""

import json
import re
import shutil
import sys

import pytest

import turnpath
from dialogcore.storage.dataset_card import is_own_card, write_card
from dialogcore.storage.tables import read_settings, read_table, shard_name, write_shard
from tests.support import ROOT, STORED, STORED_DIALOGUE, entry, run, tables_of


def examples(page):
    return re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())


def run_without_turnpath(code, folder):
    hidden = "import sys; sys.modules.update(dict.fromkeys(['turnpath', 'dialogcore', 'pdc']))"
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    return run(sys.executable, "-c", f"{hidden}\n{code}", cwd=folder, **offline).stdout


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_api_examples(monkeypatch):
    monkeypatch.chdir(STORED)
    graphs, in_memory, training, models = results = [{}, {}, {}, {}]
    for code, names in zip(examples("docs/reference/python.md"), results, strict=True):
        exec(code, names)
    both_ways = {(3, 1), (4, 1), (4, 2), (4, 3), (1, 3), (1, 4), (2, 4), (3, 4)}
    edges = both_ways | {(turn, turn) for turn in (1, 2, 3, 4)}
    network, data = graphs["as_networkx"], graphs["as_pyg"]
    assert set(network.edges) == edges
    assert network.nodes[4] == {"question": "Does he sit on the couch?", "answer": None}
    assert data.validate()
    weights = zip((data.edge_index.T + 1).tolist(), data.edge_weight.tolist(), strict=True)
    assert {tuple(edge): weight for edge, weight in weights} == pytest.approx(
        {(a, b): weight for a, b, weight in network.edges(data="weight")}
    )
    assert [edge[:2] for edge in in_memory["tables"].graph("chat").edges] == [(2, 1)]
    assert training["losses"][-1] < 0.8 * training["losses"][0]
    assert models["answer"].path[0] == 2
    assert models["best"].score > models["others"][0].score


def test_the_api_page_names_every_public_name():
    page = (ROOT / "docs/reference/python.md").read_text()
    assert [name for name in turnpath.__all__ if f"`{name}`" not in page] == []


def test_tables_load_without_turnpath_whatever_their_splits_are_called(tmp_path):
    folder = shutil.copytree(STORED / "tables/avsd", tmp_path / "tables/avsd")
    linked = tables_of(entry([("Is a man there?", "Yes."), ("Is the man tall?", "No.")]))
    alone = tables_of(entry([("Is it dark?", "No.")]))
    settings = read_settings(next(folder.glob("paths/*")))
    # A table is always written whole, so its shards have one format and the same columns.
    stored = {name: read_table(folder, name) for name in ("links", "edges", "paths", "turns")}
    for split, tables in {
        "valid": stored,
        "my [test] 100%": linked,
        "all": linked,
        "valid-2": alone,
    }.items():
        for name, rows in tables.items():
            named = rows.set_column(0, "split", [[split] * len(rows)])
            write_shard(folder, name, shard_name(split, 0), named, settings)
    write_card(folder)
    card = re.sub(" +", " ", (folder / "README.md").read_text())
    assert "| `edges` | 1 | 1 | 7 | 0 |" in card
    assert r"| `spacy_model_version` | 3.8.0 |" in card
    assert is_own_card(folder / "README.md")

    checks = """
print(len(edges), len(graph_at_t), turns_by_path_length.fetchall())
print({name: len(rows) for name, rows in datasets.load_dataset("tables/avsd", "edges").items()})
print(paths["valid"][3]["path"])
"""
    assert run_without_turnpath(
        "".join(examples("docs/reference/tables.md")) + checks, tmp_path
    ) == ("9 1 [(1, 8), (2, 3)]\n{'all_': 1, 'my__test__100_': 1, 'valid': 7}\n[4, 3]\n")


def test_the_tables_page_gives_one_dialogues_graph_and_counts_each_turn_once(tmp_path):
    fifth = ("Is a couch near the lamp?", "The sofa is, and the man is in the kitchen.")
    chosen = [*STORED_DIALOGUE, fifth, ("Is the cup red?", "The cup is blue.")]
    other = [("Is there a dog?", "Yes, a dog.")] * 6
    splits = {"a": [entry(chosen, "V"), entry(other, "W")], "b": [entry(other, "V")]}
    folder = tmp_path / "tables/avsd"
    for split, entries in splits.items():
        for name, rows in tables_of(*entries).items():
            named = rows.set_column(0, "split", [[split] * len(rows)])
            write_shard(folder, name, shard_name(split, 0), named, {})
    write_card(folder)
    checks = """
import json
print(json.dumps([graph_at_t.rows(), sum(n for _, n in turns_by_path_length.fetchall())]))
"""
    printed = run_without_turnpath("".join(examples("docs/reference/tables.md")) + checks, tmp_path)
    edges, turns = json.loads(printed)
    tables = turnpath.open_tables(folder)
    assert [(a, b, round(weight, 4)) for a, b, weight in edges] == tables.graph("V", 5, "a").edges
    assert turns == 18 < len(tables.table("paths"))
