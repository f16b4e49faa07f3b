"""The papers' tables and the two joins, run in a workspace of the sample."""

import json
import re
import sys

import pytest

import turnpath
from tests.support import run
from tests.workspaces import TEST_FILE, edit, stages_run


def test_table_builds_rows_with_intervals_and_leaves_the_pipeline_be(workspace):
    output = run("turnpath", "table", "stm-1", "tfidf", "dme", cwd=workspace).stdout
    assert stages_run(output) == {"train-stm", "rank", "score-ranking"}
    assert turnpath.load_ranker(workspace / "models/stm-1/dme").rank(["hello"], ["hi"])
    table = json.loads((workspace / "results/stm-1/table.json").read_text())["test"]
    # The sample's right answers repeat a rare word of the context, so TF-IDF never misses.
    assert table["tfidf"]["intervals"]["MRR"] == [1, 1]
    low, high = table["dme"]["intervals"]["MRR"]
    assert 0 < low < table["dme"]["scores"]["MRR"] < high
    assert re.search(rf"\| TF-IDF +\| {table['tfidf']['scores']['R@1']:.3f} \(", output)
    edit(workspace / "params.yaml", "name: stm", "name: tfidf")
    # The row's experiment has left these stages in DVC's run cache.
    assert stages_run(run("dvc", "repro", cwd=workspace).stdout) == set()
    scores = json.loads((workspace / "metrics/noesis/scores/test.json").read_text())
    assert scores == table["tfidf"]["scores"]


def test_pdc_rows_are_experiments_that_share_stages_and_leave_the_workspace_be(workspace):
    kept = [workspace / name for name in ("params.yaml", "dvc.lock", "results/avsd/dstc7.json")]
    before = [path.read_bytes() for path in kept]
    output = run("turnpath", "table", "pdc-5", "oracle", cwd=workspace).stdout
    assert stages_run(output) == {"train-pdc", "oracle-paths", "answer-oracle"}
    assert [path.read_bytes() for path in kept] == before
    assert "pdc-5-oracle" in run("dvc", "exp", "list", cwd=workspace).stdout
    table = json.loads((workspace / "results/pdc-5/table.json").read_text())["dstc7"]
    greedy, oracle = table["greedy"]["scores"], table["oracle"]["scores"]
    assert greedy == json.loads((workspace / "metrics/avsd/scores/dstc7.json").read_text())
    assert "ORACLE" in oracle["model"]["paths"]
    gap = table["oracle"]["gaps"]["CIDEr"]
    assert gap == pytest.approx(oracle["CIDEr"] - greedy["CIDEr"])
    assert re.search(rf"\| ORACLE.* \| {re.escape(f'{gap:+.3f}')} \(", output)


def test_both_joins_run_as_stages_and_the_commands_equal_them(workspace, tmp_path):
    params, data = workspace / "params.yaml", workspace / "data/sample"
    edit(params, r"graphs: \[avsd]", "graphs: [avsd, conversations]")
    edit(params, r"max_turns: 9(\n.*\n +)linked_turns: 0", r"max_turns: 2\1linked_turns: 1")
    edit(params, r"reranker: \[]", "reranker: [avsd]")
    edit(params, "reranker_weight: 0.05", "reranker_weight: 5")
    edit(params, r"\bepochs: 4", "epochs: 1")
    result = workspace / "results/avsd/dstc7.json"
    by_beam_search = json.loads(result.read_text())["dialogs"]
    rerun = stages_run(run("dvc", "repro", "answer", "rank", cwd=workspace).stdout)
    assert {"links", "train-stm", "train-reranker"} <= rerun and "train-pdc" not in rerun

    out, models = tmp_path / "out.json", workspace / "models"
    reranker = ("--reranker", models / "reranker/avsd", "--reranker-weight", 5)
    run("turnpath", "answer", models / "pdc", workspace / TEST_FILE, "--out", out, *reranker)
    assert json.loads(out.read_text()) == json.loads(result.read_text())
    assert json.loads(out.read_text())["dialogs"] != by_beam_search
    run("turnpath", "rank", models / "stm", data / "noesis/sample_test.json", "--out", out)
    staged = json.loads((workspace / "results/noesis/test.json").read_text())
    assert json.loads(out.read_text()) == staged


def test_planning_a_table_does_not_import_prefect_before_its_server_is_known():
    modules = (
        f"turnpath.flows.experiments.{n}"
        for n in ("engine", "answers", "answers_by_history", "evidence", "graphs", "rankings")
    )
    code = f"import sys, {', '.join(modules)}; print('prefect' in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == "False\n"
