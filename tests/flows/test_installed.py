"""The built wheel, in a folder of its own and away from the checkout."""

import json
import re
import shutil
import sys
from functools import partial
from itertools import pairwise

import pytest

from tests.support import ROOT, run
from tests.workspaces import TEST_FILE, edit, stages_run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel is built from the source archive, as `python -m build` does it."""
    folder = tmp_path_factory.mktemp("installed")
    build = (sys.executable, "-m", "hatchling", "build", "-d", folder, "-t")
    run(*build, "sdist", cwd=ROOT)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder / "source")
    run(*build, "wheel", cwd=next(folder.glob("source/*")))
    shutil.unpack_archive(next(folder.glob("*.whl")), folder / "site packages", "zip")
    return folder / "site packages"


def test_wheel_holds_every_file_and_no_top_level_flows(site):
    own = ("dialogcore", "flows", "pdc", "stm", "turnpath")
    for path in run("git", "ls-files", *own, cwd=ROOT).stdout.splitlines():
        installed = site / re.sub("^flows/", "turnpath/flows/", path)
        assert installed.exists() and not installed.is_symlink()
    assert {path.name for path in site.glob("*/") if "-" not in path.name} == set(own) - {"flows"}


def test_wheel_makes_a_workspace_and_an_upgrade_reruns_the_stages_that_changed(site, tmp_path):
    site, workspace = shutil.copytree(site, tmp_path / "my site"), tmp_path / "my work"

    def fingerprints():
        run("dvc", "repro", "fingerprints", cwd=workspace, PYTHONPATH=str(site))
        return {p.stem: json.loads(p.read_text()) for p in workspace.glob("fingerprints/*")}

    run("turnpath", "init", workspace, cwd=tmp_path, PYTHONPATH=str(site))
    assert len(list(workspace.glob("data/sample/**/*.*"))) == len(
        list(ROOT.glob("data/sample/[an]*/**/*.*"))
    )
    before = fingerprints()
    with (site / "pdc/coreference/salience.py").open("a") as source:
        source.write("UPGRADED = True\n")
    after = fingerprints()
    changed = {stage for stage in before if before[stage] != after[stage]}
    assert changed - {"relevance"} == {"mentions", "oracle-paths"}
    assert str(tmp_path) not in (workspace / "dvc.lock").read_text()


def test_a_users_flows_folder_is_their_own(site, tmp_path):
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/__init__.py").write_text("OWNER = 'user'")
    script = "import flows, turnpath.flows.workspace.init; print(flows.OWNER)"
    assert run(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=str(site)).stdout == "user\n"


@pytest.mark.parametrize("name", ["pdc.py", "stm.py", "dialogcore/__init__.py"])
def test_a_users_module_that_hides_a_package_is_named(site, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    script = "try:\n import turnpath\nexcept ImportError as error:\n print(error)"
    message = run(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=str(site)).stdout
    assert message.startswith(f"{tmp_path / name} hides Turnpath's own package")


def test_the_example_rule_is_trained_and_compared_in_a_table(site, workspace):
    # Git doesn't track the two files, so an experiment's folder lacks them.
    for name in ("own_rules.py", "own-rules.yaml"):
        shutil.copy(ROOT / "examples" / name, workspace)
    edit(workspace / "params.yaml", r"plugins: \[]", "plugins: [own_rules]")
    installed = partial(run, cwd=workspace, PYTHONPATH=str(site))
    output = installed("turnpath", "table", "own-rules.yaml", "nearby").stdout
    assert {"links", "train-pdc"} < stages_run(output) and "tokens" not in stages_run(output)
    assert re.search(r"\| Edges that span at most two turns .*\| [+-]\d", output)

    def longest_step(row):
        records = json.loads((workspace / f"results/own-rules/{row}/validation.json").read_text())
        return max((a - b for one in records for a, b in pairwise(one["path"])), default=0)

    assert longest_step("default") > 2 >= longest_step("nearby")

    edit(workspace / "params.yaml", "edge_rule: similar", "edge_rule: nearby")
    # The row's experiment has left these stages in DVC's run cache.
    assert stages_run(installed("dvc", "repro", "train-pdc").stdout) == set()
    answer = ("turnpath", "answer", "models/pdc", TEST_FILE, "--out", "out.json")
    assert "needs the edge rule 'nearby'" in installed(*answer, fails=True).stderr
    installed(*answer, "--plugin", "own_rules")
    results = (workspace / "out.json", workspace / "results/own-rules/nearby/answers/dstc7.json")
    by_command, in_table = (json.loads(file.read_text()) for file in results)
    assert by_command == in_table
