"""The built wheel, in a folder of its own and away from the checkout."""

import json
import re
import shutil
import sys
from functools import partial

import pytest

from tests.support import ROOT, entry, run, write_dialogues
from tests.workspaces import edit, stages_run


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


def write_returning_chats(path):
    """The last question links to the first turn alone."""
    chats = (
        [
            (f"Do you sell the lamp number {number}?", "Yes, that lamp is in stock."),
            ("Is it raining?", "No."),
            ("Why?", "Summer came."),
            ("What colour is the lamp?", f"The lamp is red, like number {number + 50}."),
        ]
        for number in range(20)
    )
    return write_dialogues(path, *(entry(chat, f"c{n}") for n, chat in enumerate(chats)))


def test_the_example_rules_are_trained_and_compared_in_a_table(site, tmp_path):
    # Workers, and files that git doesn't track, are the hard case for loading a plug-in.
    installed = partial(run, PYTHONPATH=str(site), TURNPATH_WORKERS="2")
    work, chats = tmp_path / "work", write_returning_chats(tmp_path / "chats.json")
    installed("turnpath", "init", work, "--dialogues", chats)
    for name in ("own_rules.py", "own-rules.yaml"):
        shutil.copy(ROOT / "examples" / name, work)
    edit(work / "params.yaml", r"plugins: \[]", "plugins: [own_rules]")
    edit(work / "params.yaml", r"paths: learned", "paths: strongest")
    edit(work / "params.yaml", r"\bepochs: 12", "epochs: 1")
    output = installed("turnpath", "table", "own-rules.yaml", "nearby", cwd=work).stdout
    assert re.search(r"\| Edges that span at most two turns .*\| [+-]\d", output)
    for row, path in {"default": [4, 1], "nearby": [4]}.items():
        result = json.loads((work / f"results/own-rules/{row}/answers/test.json").read_text())
        assert result["dialogs"][0]["dialog"][-1]["path"] == path

    edit(work / "params.yaml", "edge_rule: similar", "edge_rule: nearby")
    # The row's experiment has left these stages in DVC's run cache.
    assert stages_run(installed("dvc", "repro", "train-pdc", cwd=work).stdout) == set()
    answer = ("turnpath", "answer", "models/pdc", chats, "--out", "out.json")
    assert "needs the edge rule 'nearby'" in installed(*answer, cwd=work, fails=True).stderr
    installed(*answer, "--plugin", "own_rules", cwd=work)
    assert json.loads((work / "out.json").read_text())["dialogs"][0]["dialog"][0]["path"] == [4]
