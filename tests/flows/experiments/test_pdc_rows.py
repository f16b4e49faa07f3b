"""Every row of every PDC table on the sample, without DVC, which would take half an hour."""

import json
from dataclasses import replace
from functools import cache

import pytest

from pdc.data.dialogues import gather_dialogues
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from pdc.training import train
from tests.pdc.support import write_gpt2
from tests.support import ROOT, SAMPLE, tables_of
from turnpath.flows.experiments import tables
from turnpath.flows.workspace.params_file import load_params

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

PARAMS = load_params(ROOT / "params.yaml")
TABLES = {name: t.rows for name, t in tables.TABLES.items() if t.measures != "rankings"}
IN_FORCE = {"graph": PARAMS.graph_settings("avsd"), "pdc.model": PARAMS.pdc_model("avsd")}
PAPER_METHOD = tables.TABLES["pdc-4"].method
ROWS = {f"{table}-{name}": row for table, rows in TABLES.items() for name, row in rows.items()}
# pdc-paths repeats some rows of the other tables.
ROWS = {
    name: row
    for name, row in ROWS.items()
    if not name.startswith("pdc-paths") or sum(o.changes == row.changes for o in ROWS.values()) == 1
}


@cache
def dialogues_under(graph):
    entries = json.loads((SAMPLE / "valid_set4DSTC7-AVSD.json").read_text())["dialogs"]
    return gather_dialogues(tables_of(*entries[:4], settings=graph), "caption")


def settings_of(row):
    sections = {"graph": PARAMS.graph, **{f"pdc.{name}": part for name, part in PARAMS.pdc}}
    sections |= IN_FORCE
    for key, value in (PAPER_METHOD | row.changes).items():
        section, _, name = key.rpartition(".")
        if section != "corpora":
            sections[section] = replace(sections[section], **{name: value})
    return tuple(sections.values())


@pytest.mark.parametrize("table", TABLES)
def test_a_table_starts_with_the_default_and_no_two_rows_are_alike(table):
    settings = [settings_of(row) for row in TABLES[table].values()]
    rerankers = ["corpora.reranker" in row.changes for row in TABLES[table].values()]
    assert len(set(zip(settings, rerankers, strict=True))) == len(settings)
    assert settings[0][:2] == tuple(IN_FORCE.values())


@pytest.mark.parametrize("name", ROWS)
def test_row_trains_and_answers(tmp_path, name):
    graph, config, training, search = settings_of(ROWS[name])
    dialogues = dialogues_under(graph)
    if config.decoder == "pretrained":
        write_gpt2(tmp_path / "decoder", positions=2048)
        config = replace(config, pretrained=str(tmp_path / "decoder"))
    trained = train([dialogues[1:]], [dialogues[:1]], config, replace(training, epochs=1), tmp_path)
    assert ("valid_path_loss" in trained.best) == config.learns_paths
    model = SavedModel(trained.network, trained.vocabulary, {}, {})
    rows = model.rows(dialogues[0], [7])
    (answered,) = answer_rows(model, rows, replace(search, max_words=3), ROWS[name].oracle)
    assert answered.text and answered.path[0] == 7
    if ROWS[name].oracle:
        assert answered.path in dialogues[0].turns[6].paths
    elif config.paths == "last":
        assert answered.path == [7, 6, 5, 4, 3, 2, 1][: config.last_turns + 1]
    elif config.paths == "latest_link":
        assert answered.path == [7, *sorted(dialogues[0].turns[6].question_edges)[-1:]]
    elif config.paths == "relevance":
        assert len(answered.path) == 1 + config.last_turns
    elif not config.path_propagation:
        assert answered.path == [7]
