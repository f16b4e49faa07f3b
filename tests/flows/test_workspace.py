import shutil

import pytest

from dialogcore.errors import TurnpathError
from flows.params import load_params
from flows.workspace import init_workspace
from tests.support import ROOT, SAMPLE, run


def test_init_copies_the_one_pipeline_and_keeps_users_files(tmp_path):
    (tmp_path / ".gitignore").write_text("notes.txt")
    assert init_workspace(tmp_path, "sample", None) == []
    assert (tmp_path / "dvc.yaml").read_bytes() == (ROOT / "dvc.yaml").read_bytes()
    assert (tmp_path / ".gitignore").read_text().startswith("notes.txt\n")
    assert "analytics = false" in (tmp_path / ".dvc/config").read_text()
    with pytest.raises(TurnpathError, match="already exists"):
        init_workspace(tmp_path, "sample", None)

    params = (tmp_path / "params.yaml").read_text()
    empty = "corpora: []\navsd: {files: {}, train: t, valid: null, tests: [], references: {}}\n"
    (tmp_path / "params.yaml").write_text(empty + params[params.index("graph:") :])
    assert run("dvc", "repro", cwd=tmp_path).stdout.count("Running stage") == 1


def test_without_a_training_file_it_trains_on_validation_and_says_so(tmp_path):
    data = tmp_path / "my data"
    shutil.copytree(SAMPLE, data, ignore=shutil.ignore_patterns("train*", "*multiref*"))
    notes = init_workspace(tmp_path / "w", "cpu", data)
    assert "train on the validation file" in notes[1]
    assert "dstc7 will be answered but not scored" in notes[0]
    avsd = load_params(tmp_path / "w/params.yaml").avsd
    assert (avsd.train, avsd.valid, avsd.tests, avsd.references) == ("valid", None, ["dstc7"], {})
    assert avsd.files["valid"] == data / "valid_set4DSTC7-AVSD.json"


@pytest.mark.parametrize(
    ("folder", "message"), [(None, "Add --avsd"), (".", "nothing to train on"), ("x", "no folder")]
)
def test_init_refuses_before_it_writes(tmp_path, folder, message):
    with pytest.raises(TurnpathError, match=message):
        init_workspace(tmp_path / "w", "cpu", folder and tmp_path / folder)
    assert not (tmp_path / "w").exists()
