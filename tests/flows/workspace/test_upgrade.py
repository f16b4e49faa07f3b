"""Workspaces as earlier releases made them, and their upgrade."""

import hashlib
import json
import re
import shutil

import numpy as np
import pytest
from ruamel.yaml import YAML

import turnpath
from dialogcore.errors import TurnpathError
from tests.support import ROOT, STORED, run
from tests.surface import leaves
from tests.workspaces import edit
from turnpath.flows.workspace.init import DataFlags, init_workspace
from turnpath.flows.workspace.params import FORMAT_VERSION
from turnpath.flows.workspace.params_file import load_params
from turnpath.flows.workspace.pipeline import require_current_pipeline
from turnpath.flows.workspace.upgrade import upgrade_workspace

# A new key comes without its comment.
NEW_KEY = r"( +# Another test.*\n)? +paths: null\n"
OWN_STAGE = """
  count:
    # The user's own.
    cmd: ls tables/avsd > count.txt
    deps:
      - tables/avsd/paths
"""


@pytest.fixture
def released(tmp_path, monkeypatch):
    init_workspace(tmp_path, "sample", DataFlags())
    shutil.copy(STORED / "workspace/params.yaml", tmp_path)
    shutil.copy(STORED / "workspace/pipeline.yaml", tmp_path / "dvc.yaml")
    # That release's sample had ready-made features.
    for number in range(210):
        folder = tmp_path / "data/sample/avsd" / ("sound" if number < 180 else "sound_testset")
        folder.mkdir(exist_ok=True)
        np.save(folder / f"S{number:04d}.npy", np.random.default_rng(number).normal(size=(3, 8)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def settings_in(folder):
    return leaves(YAML(typ="safe").load(folder / "params.yaml"))


def kept(settings):
    """Gives what an upgrade should make of an earlier release's default settings."""
    mended = {
        ".format_version": FORMAT_VERSION,
        ".graph.resolver": "ranker",
        ".noesis.text_ids": True,
        ".pdc.search.max_words": None,
    }
    retired = (".pdc.search.consensus", ".pdc.search.expected_cider", ".graph.rules_version")
    return {key: mended.get(key, value) for key, value in settings.items() if key not in retired}


@pytest.mark.parametrize("file", sorted(STORED.parent.glob("**/params.yaml")))
def test_every_stored_setting_is_read_after_an_upgrade(file, tmp_path, monkeypatch):
    shutil.copy(file, tmp_path)
    shutil.copy(STORED / "workspace/pipeline.yaml", tmp_path / "dvc.yaml")
    monkeypatch.chdir(tmp_path)
    upgrade_workspace()
    params = load_params()
    require_current_pipeline(params)
    read = params.model_dump(mode="json")
    read |= {name: corpus.model_dump(mode="json") for name, corpus in params.sections.items()}
    assert kept(settings_in(file.parent)).items() <= leaves(read).items()


def test_an_upgrade_names_what_it_changes_and_keeps_a_users_choices(tmp_path, monkeypatch):
    shutil.copy(STORED.parent / "2/workspace/params.yaml", tmp_path)
    shutil.copy(STORED.parent / "2/workspace/pipeline.yaml", tmp_path / "dvc.yaml")
    edit(tmp_path / "params.yaml", "consensus: 0", "consensus: 24")
    edit(tmp_path / "params.yaml", "resolver: auto", "resolver: neural")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TurnpathError, match=r"from an earlier Turnpath\. Run `turnpath upgrade`"):
        load_params()
    notes = " ".join(upgrade_workspace())
    assert "Removed pdc.search.consensus" in notes and "Changed noesis.text_ids" in notes
    assert "expected_cider" not in notes and load_params().graph.resolver == "neural"
    # The retired keys' comments go with them, and the others' stay.
    search = (
        re.sub(NEW_KEY, "", text.partition("  search:")[2].partition("stm:")[0])
        for text in ((at / "params.yaml").read_text() for at in (tmp_path, ROOT))
    )
    assert next(search) == next(search)
    edit(tmp_path / "params.yaml", "text_ids: true", "text_ids: false")
    assert upgrade_workspace() == ["The workspace is up to date."]


@pytest.mark.parametrize("rules_version", [1, 2])
def test_an_upgrade_removes_rules_version_and_renames_gpt2(rules_version, tmp_path, monkeypatch):
    shutil.copy(STORED.parent / "2/workspace/params.yaml", tmp_path)
    shutil.copy(STORED.parent / "2/workspace/pipeline.yaml", tmp_path / "dvc.yaml")
    edit(tmp_path / "params.yaml", "rules_version: 2", f"rules_version: {rules_version}")
    edit(tmp_path / "params.yaml", "decoder: mtn", "decoder: gpt2")
    monkeypatch.chdir(tmp_path)
    notes = " ".join(upgrade_workspace())
    assert "Changed pdc.model.decoder from gpt2 to pretrained" in notes
    assert ("Removed graph.rules_version" in notes) == (rules_version == 1)
    assert load_params().pdc.model.decoder == "pretrained"
    assert "  relevance_encoder: null\n\nvideo:" in (tmp_path / "params.yaml").read_text()


@pytest.mark.parametrize(("path", "weight"), [("generated", 0), ("ground_truth", 1)])
def test_only_the_papers_preset_keeps_the_question_loss(path, weight, tmp_path, monkeypatch):
    shutil.copy(STORED.parent / "2/workspace/params.yaml", tmp_path)
    shutil.copy(STORED.parent / "2/workspace/pipeline.yaml", tmp_path / "dvc.yaml")
    edit(tmp_path / "params.yaml", "question_loss_weight: 0", "question_loss_weight: 1.0")
    edit(tmp_path / "params.yaml", "decoder_path: generated", f"decoder_path: {path}")
    monkeypatch.chdir(tmp_path)
    upgrade_workspace()
    assert load_params().pdc.training.question_loss_weight == weight


def test_an_unused_section_does_not_take_the_first_corpus_place(tmp_path, monkeypatch):
    section = "faq: {kind: dialogues, files: {train: a.csv}, train: train, valid: null, tests: []}"
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text() + section)
    edit(tmp_path / "params.yaml", r"(turns|graphs|pdc|stm): \[.*", r"\1: [faq]")
    edit(tmp_path / "params.yaml", r"tests:\n  - \w+", "tests: []")
    edit(tmp_path / "params.yaml", r"(references|answers):\n(    .*\n)+", r"\1: {}\n")
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    monkeypatch.chdir(tmp_path)
    upgrade_workspace()
    stages = YAML(typ="safe").load(tmp_path / "dvc.yaml")["stages"]
    for model, unused in {"pdc": "avsd", "stm": "noesis"}.items():
        stage = stages[f"train-{model}"]
        assert (stage["foreach"], stage["do"]["outs"]) == (["faq"], [f"models/{model}"])
        assert stages[f"train-{model}-{unused}"]["foreach"] == []


def rows_digest(table):
    return hashlib.sha256(json.dumps(table.to_pydict()).encode()).hexdigest()[:16]


def test_it_asks_for_the_upgrade_and_then_runs_on_the_same_data(released):
    edit(released / "params.yaml", r"\bepochs: \d+", "epochs: 1")
    edit(released / "params.yaml", "resolver: auto", "resolver: rules")
    assert "Run `turnpath upgrade`" in run("dvc", "repro", cwd=released, fails=True).stderr
    run("turnpath", "upgrade", cwd=released)
    files = {name: (released / name).read_bytes() for name in ("dvc.yaml", "params.yaml")}
    output = run("turnpath", "run", cwd=released).stdout
    assert "avsd dstc7: Bleu_1" in output and "noesis test: R@1" in output
    assert files == {name: (released / name).read_bytes() for name in files}
    expected = json.loads((STORED / "workspace/table_digests.json").read_text())
    for table, (columns, digest) in expected.items():
        corpus, name = table.split("/")
        # Graphs follow today's rules.
        if corpus != "conversations" and name in ("dialogues", "turns", "candidates", "options"):
            rows = turnpath.read_table(released / "tables" / corpus, name).select(columns)
            assert rows_digest(rows) == digest, table

    edit(released / "params.yaml", "semantics: compositional", "semantics: full")
    run("dvc", "repro", "fingerprints", cwd=released)
    assert "subnodes@avsd" in run("dvc", "status", cwd=released).stdout


def test_upgrade_keeps_settings_comments_and_own_stages(released):
    edit(released / "params.yaml", "threshold: 0.75", "threshold: 0.6  # From the pilot study.")
    edit(released / "params.yaml", "    patience: 2\n", "")
    with (released / "dvc.yaml").open("a") as pipeline:
        pipeline.write(OWN_STAGE)
    before, old_pipeline = settings_in(released), (released / "dvc.yaml").read_text()
    notes = " ".join(upgrade_workspace())
    assert kept(before).items() <= settings_in(released).items()
    assert "# From the pilot study." in (released / "params.yaml").read_text()
    assert "own stages: count." in notes and "stm.training.patience" in notes
    assert (released / ".turnpath/before-upgrade/dvc.yaml.1").read_text() == old_pipeline
    # With today's videos in place of its features, it has the checkout's stages and keys.
    edit(released / "params.yaml", r"features:\n(    sound.*\n)+", "features: {}\n")
    edit(released / "params.yaml", r"videos:.*", "videos: data/sample/avsd/videos")
    with pytest.raises(TurnpathError, match="Run `turnpath upgrade`"):
        require_current_pipeline(load_params())
    upgrade_workspace()
    stages = YAML(typ="safe").load(released / "dvc.yaml")["stages"]
    assert stages.pop("count")["deps"] == ["tables/avsd/paths"]
    assert stages == YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
    assert upgrade_workspace() == ["The workspace is up to date."]
    # DVC refuses a stage if params.yaml lacks one of its keys.
    keys = (leaves(YAML(typ="safe").load(at / "params.yaml")).keys() for at in (released, ROOT))
    assert next(keys) == next(keys)


def test_an_own_stage_with_the_name_of_a_new_one_is_refused(released):
    with (released / "dvc.yaml").open("a") as pipeline:
        pipeline.write(OWN_STAGE.replace("count:", "relevance:"))
    with pytest.raises(TurnpathError, match="your stage 'relevance'"):
        upgrade_workspace()
    assert settings_in(released)[".format_version"] == 1


def test_a_new_corpus_needs_an_upgrade_which_leaves_the_others_stages_be(tmp_path, monkeypatch):
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    section = (
        "faq: {kind: dialogues, files: {train: a.csv}, train: train, valid: null, tests: []}\n"
    )
    (tmp_path / "params.yaml").write_text((ROOT / "params.yaml").read_text() + section)
    edit(tmp_path / "params.yaml", r"(turns|graphs|pdc): \[avsd", r"\1: [faq, avsd")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TurnpathError, match="Run `turnpath upgrade`"):
        require_current_pipeline(load_params())
    upgrade_workspace()
    require_current_pipeline(load_params())
    old, new = (YAML(typ="safe").load(at / "dvc.yaml")["stages"] for at in (ROOT, tmp_path))
    for name in old.keys() - {"fingerprints"}:
        before, after = (stages[name].get("do", stages[name]) for stages in (old, new))
        assert before | {"matrix": None} == after | {"matrix": None}
    assert new["train-pdc-faq"]["do"]["outs"] == ["models/faq/pdc"]
    assert (new["train-pdc-faq"]["foreach"], new["train-stm-faq"]["foreach"]) == (["faq"], [])
