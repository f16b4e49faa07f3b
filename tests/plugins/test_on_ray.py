import shutil

from dialogcore.storage.tables import read_table
from tests.flows.runtime import test_cluster
from tests.support import ROOT, run
from tests.workspaces import edit

cluster = test_cluster.cluster


def test_a_workspaces_plug_in_runs_on_ray(cluster, workspace):
    shutil.copy(ROOT / "examples/own_rules.py", workspace)
    edit(workspace / "params.yaml", r"plugins: \[]", "plugins: [own_rules]")
    edit(workspace / "params.yaml", "edge_rule: similar", "edge_rule: nearby")
    before = read_table(workspace / "tables/avsd", "edges").to_pylist()
    run("dvc", "repro", "links", cwd=workspace, **cluster.variables)
    after = read_table(workspace / "tables/avsd", "edges").to_pylist()
    assert before != after == [edge for edge in before if edge["source"] - edge["target"] <= 2]
