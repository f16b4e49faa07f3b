"""An edit of a plug-in makes stale the stages that use it, and no others."""

import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dialogcore.plugins import EDGE_RULES, load_plugins
from dialogcore.runtime.code_digest import plugin_digests
from tests.support import ROOT
from tests.workspaces import edit
from turnpath.flows.experiments.row_params import changed_params
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace.fingerprints import fingerprint

IN_USE = {
    "graph.edge_rule": "nearby",
    "pdc.model.paths": "strongest",
    "pdc.model.decoder": "bigram",
    "stm.model.name": "bag_of_words",
}
OF_PDC = {"train-pdc", "validate-pdc", "answer", "answer-oracle"}


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "work"))

    def stale(file, old, new, changes=IN_USE):
        changes = changes | {"plugins": ["own_rules", "own_models", "own_formats"]}
        params = changed_params(YAML().load(ROOT / "params.yaml"), changes, Path("params.yaml"))

        def fingerprints():
            kinds = ("avsd", "dialogues", "faq")
            reading = {f"read {kind}": fingerprint("read", params, kind) for kind in kinds}
            return {stage: fingerprint(stage, params) for stage in STAGES} | reading

        before = fingerprints()
        edit(Path(file), old, new)
        return {stage for stage, after in fingerprints().items() if after != before[stage]}

    return stale


@pytest.mark.parametrize(
    ("file", "old", "new", "stages"),
    [
        ("own_rules.py", "<= 2", "<= 3", {"links", "oracle-paths"}),
        ("own_rules.py", "best = max", "best = min", OF_PDC),
        ("own_rules.py", "Keep the paper's", "Keep", set()),
        ("own_models.py", r"bigram \+ topic", "bigram", OF_PDC),
        ("own_formats.py", '".play"', '".txt"', {"read dialogues"}),
        ("own_formats.py", "separator: str", "separator: str = ';'", {"read faq"}),
    ],
)
def test_an_edit_reaches_the_stages_that_use_that_plug_in(stale_after, file, old, new, stages):
    assert stale_after(file, old, new) == stages


def test_a_rankers_edit_reaches_stm_alone(stale_after):
    stale = stale_after("own_models.py", r"\)\)\.sum\(1\)", ")).mean(1)")
    assert {"train-stm", "rank"} <= stale and not stale & {*OF_PDC, "links", "digest-stm-data"}


def test_a_plug_in_that_no_setting_names_makes_nothing_stale(stale_after):
    assert stale_after("own_rules.py", "import polars", "import json, polars", {}) == set()


PACKAGE = {
    "idea/__init__.py": "",
    "idea/rules.py": (
        "import turnpath\nfrom . import near\n"
        "@turnpath.register.edge_rule('called')\ndef called(tables):\n return 1\n"
        "@turnpath.register.edge_rule('mine')\ndef mine(tables):\n"
        " import beside\n return called(tables)\n"
    ),
    "idea/near.py": "from .far import SPAN",
    "idea/far.py": "SPAN = 1",
    "idea/far.json": "1",
    "idea/unused.py": "SPAN = 1",
    "beside.py": "SPAN = 1",
}


@pytest.mark.parametrize(("folder", "others"), [("work", {"beside.py"}), ("site-packages", set())])
def test_the_users_code_and_data_that_it_imports_count(folder, others, tmp_path):
    root = tmp_path / folder
    (root / "idea").mkdir(parents=True)
    for name, text in PACKAGE.items():
        (root / name).write_text(text)
    load_plugins(["idea.rules"], [root])
    counted = set()
    for name, text in PACKAGE.items():
        before = plugin_digests(EDGE_RULES, ["mine"])
        (root / name).write_text(text.replace("1", "2"))
        counted |= {name} if plugin_digests(EDGE_RULES, ["mine"]) != before else set()
    assert counted == {"idea/rules.py", "idea/far.py", "idea/far.json", *others}
