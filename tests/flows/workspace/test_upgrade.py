"""A workspace as format 1's release made it: untouched, and then upgraded."""

import hashlib
import json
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
from turnpath.flows.workspace.params_file import load_params
from turnpath.flows.workspace.pipeline import require_current_pipeline
from turnpath.flows.workspace.upgrade import upgrade_workspace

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


def rows_digest(table):
    return hashlib.sha256(json.dumps(table.to_pydict()).encode()).hexdigest()[:16]


def test_it_runs_untouched_and_builds_the_released_tables(released):
    edit(released / "params.yaml", r"\bepochs: \d+", "epochs: 1")
    edit(released / "params.yaml", "resolver: auto", "resolver: rules\n  rules_version: 1")
    files = {name: (released / name).read_bytes() for name in ("dvc.yaml", "params.yaml")}
    output = run("turnpath", "run", cwd=released).stdout
    assert "avsd dstc7: Bleu_1" in output and "noesis test: R@1" in output
    assert files == {name: (released / name).read_bytes() for name in files}
    expected = json.loads((STORED / "workspace/table_digests.json").read_text())
    for table, (columns, digest) in expected.items():
        corpus, name = table.split("/")
        rows = turnpath.read_table(released / "tables" / corpus, name).select(columns)
        assert rows_digest(rows) == digest, table

    # Its dvc.yaml doesn't list this key, and a change of it must be noticed all the same.
    edit(released / "params.yaml", "rules_version: 1", "rules_version: 2")
    run("dvc", "repro", "fingerprints", cwd=released)
    assert "subnodes@avsd" in run("dvc", "status", cwd=released).stdout


def test_upgrade_keeps_settings_comments_and_own_stages(released):
    edit(released / "params.yaml", "threshold: 0.75", "threshold: 0.6  # From the pilot study.")
    edit(released / "params.yaml", "    patience: 2\n", "")
    with (released / "dvc.yaml").open("a") as pipeline:
        pipeline.write(OWN_STAGE)
    before, old_pipeline = load_params(), (released / "dvc.yaml").read_text()
    notes = " ".join(upgrade_workspace())
    after = load_params()
    assert (before.format_version, after.format_version) == (1, 2)
    assert after.model_copy(update={"format_version": 1}) == before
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
    assert load_params().format_version == 1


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
    assert all(new[name].get("do") == stage.get("do") for name, stage in old.items())
    assert new["train-pdc-faq"]["do"]["outs"] == ["models/faq/pdc"]
    assert (new["train-pdc-faq"]["foreach"], new["train-stm-faq"]["foreach"]) == (["faq"], [])
