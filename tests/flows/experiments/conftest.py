import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT


@pytest.fixture
def unbuilt(tmp_path, monkeypatch):
    """The current folder is a workspace in which a table can be planned, but no stage can run."""
    monkeypatch.chdir(tmp_path)
    Path(".dvc").mkdir()
    for name in ("dvc.yaml", ".dvc/config"):
        Path(name).touch()
    Path("params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    for command in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *command], check=True)
    return tmp_path
