"""The examples of docs/guide/own-code.md, as they stand there."""

import re
from dataclasses import replace

from ruamel.yaml import YAML

from dialogcore.storage.tables import read_table
from tests.support import ROOT
from turnpath.flows import corpora
from turnpath.flows.experiments.tables import Row, Table
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.corpus import read, turns
from turnpath.flows.stages.stm import mine_examples
from turnpath.flows.workspace.params_file import load_params, parse_params
from turnpath.flows.workspace.pipeline import render_pipeline

KIND, TABLE = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/guide/own-code.md").read_text())


def test_one_module_makes_a_kind_of_corpus(tmp_path, monkeypatch):
    (tmp_path / "faq.py").write_text(KIND)
    (tmp_path / "help.txt").write_text("Is it open?\nUntil six.\nWhere is it?\nUpstairs.\n")
    monkeypatch.setattr(corpora, "__path__", [*corpora.__path__, str(tmp_path)])
    content = YAML().load(ROOT / "params.yaml")
    content["help"] = {"kind": "faq", "files": {"all": "help.txt"}}
    content["help"] |= {"train": "all", "valid": None, "tests": []}
    params = parse_params(content)
    stages = YAML(typ="safe").load(render_pipeline(params))["stages"]
    assert {"read-help", "train-pdc-help", "candidates-help", "score-ranking-help"} < stages.keys()

    monkeypatch.chdir(tmp_path)
    for stage, item in ((read, "all"), (turns, ""), (mine_examples, "")):
        monkeypatch.setattr(stage, "report_counts", lambda *counts: None)
        stage.run(Job("stage", "help", item, params))
    offered = read_table("tables/help/examples", "candidates")["text"].to_pylist()
    assert sorted(offered) == ["Until six.", "Upstairs."]


def test_the_example_table_changes_real_settings():
    names = {"TABLES": {}, "Table": Table, "Row": Row}
    exec(TABLE, names)
    (table,) = names["TABLES"].values()
    model = load_params(ROOT / "params.yaml").pdc.model
    changes = table.changes("none", "avsd").items()
    changed = replace(model, **{key.removeprefix("pdc.model."): value for key, value in changes})
    assert (changed.captions, table.baseline("none")) == ("none", "both")
