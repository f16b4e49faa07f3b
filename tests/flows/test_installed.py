"""The built wheel, in a folder of its own and away from the checkout."""

import json
import sys
import zipfile

from tests.support import ROOT, run


def test_wheel_makes_a_workspace_and_an_upgrade_reruns_the_stages_that_changed(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    site, workspace = tmp_path / "site packages", tmp_path / "my work"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    own = ("dialogcore", "flows", "pdc", "stm", "turnpath")
    for path in run("git", "ls-files", *own, cwd=ROOT).stdout.splitlines():
        assert (site / path).exists() and not (site / path).is_symlink()

    def fingerprints():
        run("dvc", "repro", "fingerprints", cwd=workspace, PYTHONPATH=str(site))
        return {p.stem: json.loads(p.read_text()) for p in workspace.glob("fingerprints/*")}

    run("turnpath", "init", workspace, cwd=tmp_path, PYTHONPATH=str(site))
    assert len(list(workspace.glob("data/sample/**/*.*"))) == len(
        list(ROOT.glob("data/sample/[an]*/**/*.*"))
    )
    before = fingerprints()
    with (site / "pdc/graph/salience.py").open("a") as source:
        source.write("# upgraded\n")
    after = fingerprints()
    assert {stage for stage in before if before[stage] != after[stage]} == {
        "mentions",
        "oracle-paths",
    }
    assert str(tmp_path) not in (workspace / "dvc.lock").read_text()
