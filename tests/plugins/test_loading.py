"""Registering, and the three ways to load a module: params.yaml, --plugin and an entry point."""

import json
import sys

import pytest
from ruamel.yaml import YAML

import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.plugins import EDGE_RULES, PATH_RULES, load_plugins
from dialogcore.storage.tables import graph_record, read_table
from tests.support import ROOT, STORED_DIALOGUE, entry, run, write_dialogues
from turnpath.flows.workspace.params_file import parse_params

RULE = """import turnpath

@turnpath.register.edge_rule("{name}")
def rule(tables):
    return tables["edges"].clear()
"""


def params_with(plugins, **graph):
    content = YAML().load(ROOT / "params.yaml")
    content["plugins"] = plugins
    content["graph"].update(graph)
    return parse_params(content)


def test_a_name_belongs_to_one_definition():
    for _ in range(2):

        @turnpath.register.path_rule("mine")
        def again(graph):
            return [graph.turn]

    assert PATH_RULES["mine"] is again
    with pytest.raises(TurnpathError, match=r"path rule 'mine' is taken by .*again"):
        turnpath.register.path_rule("mine")(lambda graph: [1])
    with pytest.raises(TurnpathError, match="path rule 'last' is taken by Turnpath"):
        turnpath.register.path_rule("last")(again)
    with pytest.raises(TurnpathError, match="needs a name"):
        turnpath.register.path_rule(again)


@pytest.mark.parametrize("listed", ["idea", "idea.py", "code/idea.py", "code_of_mine.idea"])
def test_params_load_a_module_by_name_or_by_file(listed, tmp_path, monkeypatch):
    file = tmp_path / (listed.removesuffix(".py").replace(".", "/") + ".py")
    file.parent.mkdir(exist_ok=True)
    file.write_text(RULE.format(name="none"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TurnpathError, match=r"line \d+: graph.edge_rule: 'none' is not registered"):
        params_with([], edge_rule="none")
    assert params_with([listed], edge_rule="none").graph.edge_rule == "none"


@pytest.mark.parametrize(
    ("listed", "code", "cause"),
    [
        (["absent"], "", "plug-in absent can't be loaded. ModuleNotFoundError"),
        (["absent.py"], "", "plug-in absent.py is not found"),
        (["idea"], "\n1 / 0", r"idea.py: line 2\). ZeroDivisionError"),
        (["idea"], "def (", r"SyntaxError: .*idea.py, line 1"),
        (["json"], "", "json.py: has the name of another module"),
        ("idea", "", "must be a list"),
    ],
)
def test_a_module_that_cannot_be_loaded_is_refused(listed, code, cause, tmp_path, monkeypatch):
    for name in ("idea.py", "json.py"):
        (tmp_path / name).write_text(code)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TurnpathError, match=rf"params.yaml: line \d+: plugins: .*{cause}"):
        params_with(listed)


def test_no_file_beside_a_plug_in_hides_a_library(tmp_path):
    (tmp_path / "idea.py").write_text("import colorsys")
    (tmp_path / "colorsys.py").write_text("raise SystemExit")
    load_plugins([str(tmp_path / "idea.py")])
    assert hasattr(sys.modules["colorsys"], "rgb_to_hsv")


def test_an_installed_package_is_loaded_only_when_a_name_needs_it(tmp_path):
    (tmp_path / "packaged.py").write_text(RULE.format(name="packaged"))
    (about := tmp_path / "packaged-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: packaged\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[turnpath.plugins]\nmine = packaged\n")
    sys.path.append(str(tmp_path))
    params_with([])
    assert "packaged" not in sys.modules
    params_with([], edge_rule="packaged")
    assert EDGE_RULES["packaged"].__module__ == "packaged"


def test_the_flag_reaches_the_workers_and_tables_open_without_it(tmp_path):
    (tmp_path / "idea.py").write_text(RULE.format(name="none"))
    write_dialogues(tmp_path / "talk.json", entry(STORED_DIALOGUE))
    command = ("turnpath", "graphs", "talk.json", "--out", "out", "--edge-rule", "none")
    assert "'none' is not registered" in run(*command, cwd=tmp_path, fails=True).stderr
    run(*command, "--plugin", "idea", cwd=tmp_path)
    out = tmp_path / "out"
    assert len(read_table(out, "links")) and not len(read_table(out, "edges"))
    assert graph_record(out)["edge_rule"] == "none" and "idea" not in json.dumps(graph_record(out))
    assert turnpath.open_tables(out).graph("V").paths == [[4]]


def test_init_writes_its_plug_ins_so_that_the_workspace_finds_them(tmp_path):
    scene = "Ana: Is shop {0} open?\nBen: Shop {0} opens at six.\n"
    (tmp_path / "talk.play").write_text("\n".join(map(scene.format, range(20))))
    plugin = ROOT / "examples/own_formats.py"
    run("turnpath", "init", "work", "--dialogues", "talk.play", "--plugin", plugin, cwd=tmp_path)
    run("dvc", "repro", "read-talk@test", cwd=tmp_path / "work")
    turns = read_table(tmp_path / "work/inputs/talk/test", "turns")
    assert turns["speaker"].to_pylist() == ["Ana", "Ben"] * 2
