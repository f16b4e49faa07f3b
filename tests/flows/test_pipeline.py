"""The real pipeline on the sample: DVC, a Prefect server and process pools."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx
import psutil
import pytest

from dialogcore.storage.tables import read_table
from tests.support import environment, run, started, wait_until
from tests.workspaces import (
    TEST_FILE,
    descendant,
    edit,
    has_two_shards,
    holding_the_last_shard,
    own_lines,
    processes_in,
    release_the_last_shard,
    stages_run,
)
from turnpath.flows.corpora import CORPORA
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace.code_digest import is_covered

RUN_BY_DEFAULT = {
    *("read-avsd", "read-noesis", "read-features", "check-references", "check-answers", "turns"),
    *("tokens", "mentions", "subnodes", "links", "paths", "relevance", "statistics"),
    *("features", "train-pdc", "validate-pdc", "answer", "score-answers"),
    *("candidates", "train-stm", "rank", "score-ranking"),
}
NOESIS = "data/sample/noesis"


def commit(folder):
    run("git", "add", "--all", cwd=folder)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@localhost")
    run("git", *identity, "commit", "--no-gpg-sign", "-m", "Run", cwd=folder)


def contents(folder, *patterns):
    files = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_run_ends_with_scores_and_leaves_no_process(built, workspace):
    assert stages_run(built.output) == RUN_BY_DEFAULT
    assert f"Tables: {built.folder / 'tables/avsd'}" in built.output
    assert re.search(
        r"CIDEr \d.*\n(  .*\n)+  captions: caption\n  video: picture, sound", built.output
    )
    for unused in ("tables/oracle", "tables/conversations", "models/reranker"):
        assert not (built.folder / unused).exists()
    assert built.output.endswith("run `turnpath ui`.\n")
    assert built.left == []
    metrics = json.loads(run("dvc", "metrics", "show", "--json", cwd=workspace).stdout)[""]["data"]
    assert metrics["metrics/avsd/scores/dstc7.json"]["data"]["Bleu_1"] > 0.4
    assert metrics["metrics/avsd/validation.json"]["data"]["paths"]["coverage"] > 0.5
    assert metrics["metrics/avsd/graphs.json"]["data"]["train"]["turns"] == 1120
    assert metrics["metrics/noesis/scores/test.json"]["data"]["R@1"] > 0.5
    run("dvc", "plots", "show", cwd=workspace)
    plots = (workspace / "dvc_plots/index.html").read_text()
    assert "valid_loss" in plots and "step_loss" in plots
    assert re.search(r"\nstep \d+ of \d+: loss \d.*\n(step .*\n)*epoch 1: ", built.output)


def test_fingerprints_cover_the_code_that_each_stage_ran(built):
    # Python finishes importing the command line once in each stage, before anything of the stage.
    _, _, *stages = re.split(r"import 'turnpath.flows.runtime.fork_server' #", built.imports)
    kinds = ", ".join(CORPORA[kind].__module__ for kind in CORPORA.own)
    start_up = modules_after(f"turnpath.cli.commands, turnpath.flows.runtime.launch, {kinds}")
    commands = re.findall(r"> turnpath stage ([\w-]+) (\w+)", built.output)
    for (name, corpus), imports in zip(commands, stages, strict=True):
        file = f"read-{corpus}" if name == "read" else name
        covered = json.loads((built.folder / f"fingerprints/{file}.json").read_text())["code"]
        ran = set(re.findall(r"import '((?:dialogcore|pdc|stm|turnpath)[\w.]*)' #", imports))
        assert STAGES[name].module in ran & covered.keys()
        # What the next stage imports at start-up, or the closing report, falls into this part too.
        last = imports is stages[-1]
        following = modules_after("turnpath.flows.workspace.summary") if last else set()
        missed = set(filter(is_covered, ran - covered.keys()))
        assert missed <= start_up | following, name


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the fork server.")
def test_no_stage_or_graph_worker_imports_prefect_spacy_or_lightning_again(built):
    names = ("prefect", "spacy", "lightning")
    # The one is `turnpath run` itself. The fork server's own imports are not shown.
    assert [built.imports.count(f"import '{name}' #") for name in names] == [1, 0, 0]


def modules_after(imports):
    listing = f"import sys, {imports}; print(*sys.modules)"
    return set(run(sys.executable, "-c", listing).stdout.split())


def test_ui_shows_a_child_flow_for_each_stage_and_a_task_for_each_shard(built, workspace):
    edit(workspace / "params.yaml", "threshold: 0.75", "threshold: no number")
    with started("turnpath", "ui", cwd=workspace) as ui:
        url = ui.stdout.readline().split()[-1]
        assert url.startswith("http://127.0.0.1:")
        page = httpx.get(url, headers={"Accept": "text/html"}, follow_redirects=True)
        assert "<html" in page.text
        flows = {r["name"]: r for r in httpx.post(f"{url}/api/flow_runs/filter").json()}
        tasks = {r["id"]: r for r in httpx.post(f"{url}/api/task_runs/filter").json()}
        artifacts = httpx.post(f"{url}/api/artifacts/filter").json()
        own = {"flow_run_id": {"any_": [flows["train-pdc@avsd"]["id"]]}}
        log = httpx.post(f"{url}/api/logs/filter", json={"logs": own}).json()
    assert any(re.search(r"steps done, .*loss \d", line["message"]) for line in log)
    assert not any(run["tags"] for run in flows.values())
    parent = flows.pop("dvc repro")
    assert {name.partition("@")[0] for name in flows} == RUN_BY_DEFAULT
    assert flows.keys() <= set(re.findall(r"Running stage '(.*)'", built.output))
    assert {tasks[f["parent_task_run_id"]]["flow_run_id"] for f in flows.values()} == {parent["id"]}
    assert {r["state_type"] for r in (parent, *flows.values(), *tasks.values())} == {"COMPLETED"}
    shards = {t["name"] for t in tasks.values() if t["flow_run_id"] == flows["links@avsd"]["id"]}
    assert shards == {f"links {split}-00000" for split in ("train", "valid", "dstc7")}
    for name, flow in flows.items():
        own = [(a["type"], a["data"]) for a in artifacts if a["flow_run_id"] == flow["id"]]
        assert ("progress", 100) in own and "table" in dict(own), name
    tables = {a["key"]: json.loads(a["data"]) for a in artifacts if a["type"] == "table"}
    assert [row["epoch"] for row in tables["train-pdc-avsd-epochs"]] == [1, 2, 3, 4, 5]
    turns = len(read_table(workspace / "tables/avsd", "turns"))
    assert {"name": "turns_in", "value": turns} in tables["tokens-avsd-counts"]
    assert processes_in(workspace) == []


def test_graphs_command_gives_the_same_tables_with_another_number_of_workers(built, tmp_path):
    for split, name in {"train": "train", "valid": "valid", "dstc7": "test"}.items():
        source = built.folder / f"data/sample/avsd/{name}_set4DSTC7-AVSD.json"
        shutil.copy(source, tmp_path / f"{split}.json")
    run("turnpath", "graphs", *tmp_path.glob("*.json"), "--out", tmp_path, "--workers", 1)
    assert contents(tmp_path, "[R]*", "*/*.parquet") == contents(
        built.folder / "tables/avsd", "**/*"
    )


def test_answer_command_equals_the_stage_whether_or_not_answers_are_given(built, tmp_path):
    text = (built.folder / TEST_FILE).read_text().replace("__UNDISCLOSED__", "he hugs the sofa .")
    dialogs = json.loads(text)["dialogs"][::-1]
    (tmp_path / "d.json").write_text(json.dumps({"dialogs": dialogs}))
    model = built.folder / "models/pdc"
    answer = ("turnpath", "answer", model, tmp_path / "d.json", "--out", tmp_path / "r.json")
    assert re.search(r"(?s)video S0180, .*--no-video", run(*answer, fails=True).stderr)
    run(*answer, "--no-video")
    assert "blank" in json.loads((tmp_path / "r.json").read_text())["model"]["video"]
    run(*answer, "--features", built.folder / "inputs/_video_features/avsd")
    answered = json.loads((tmp_path / "r.json").read_text())["dialogs"]
    staged = json.loads((built.folder / "results/avsd/dstc7.json").read_text())["dialogs"]
    assert answered == staged[::-1]
    assert [a["dialog"][-1]["path"][0] for a in answered] == [len(d["dialog"]) for d in dialogs]


def test_rank_and_score_commands_equal_the_stages(built, tmp_path):
    data, out = built.folder / NOESIS, tmp_path / "ranked.json"
    run("turnpath", "rank", built.folder / "models/stm", data / "sample_test.json", "--out", out)
    staged = json.loads((built.folder / "results/noesis/test.json").read_text())
    assert ranked_ids(json.loads(out.read_text())) == ranked_ids(staged)
    answers = data / "sample_test_answers.tsv"
    scores = run("turnpath", "score-ranking", out, "--answers", answers, "--json").stdout
    staged = (built.folder / "metrics/noesis/scores/test.json").read_text()
    assert json.loads(scores) == json.loads(staged)
    assert list(json.loads(scores)) == ["R@1", "R@2", "R@5", "R@10", "R@50", "MRR", "MAP"]


def ranked_ids(submission):
    return [(r["example-id"], r["candidate-ranking"][0]["candidate-id"]) for r in submission]


def test_a_missing_feature_file_of_a_test_video_stops_training_before_it_starts(workspace):
    shutil.copytree(workspace / "inputs/_video_features/avsd/sound", workspace / "own")
    (workspace / "own/S0185.npy").unlink()
    edit(workspace / "params.yaml", "features: {}", "features: {own: own}")
    done = run("dvc", "repro", "train-pdc", cwd=workspace, fails=True)
    assert "video S0185: there is no <video>.npy" in done.stderr
    assert "epoch 1" not in done.stdout


def test_threshold_reruns_nothing_before_links(workspace):
    assert stages_run(run("dvc", "repro", cwd=workspace).stdout) == set()
    commit(workspace)
    edit(workspace / "params.yaml", "threshold: 0.75", "threshold: 0.5")
    assert stages_run(run("dvc", "repro", "paths", cwd=workspace).stdout) == {"links", "paths"}
    changes = json.loads(run("dvc", "metrics", "diff", "--json", cwd=workspace).stdout)
    assert changes["metrics/avsd/links.json"]["links_out"]["diff"] > 0
    wait_until(lambda: not processes_in(workspace))


def test_a_model_with_no_graph_or_path_trains_and_answers_whatever_the_threshold(workspace):
    edit(workspace / "params.yaml", "_propagation: true", "_propagation: false")
    edit(workspace / "params.yaml", r"\bepochs: 5", "epochs: 1")
    for threshold, stages in ((0.5, {"train-pdc", "answer"}), (0.6, set())):
        edit(workspace / "params.yaml", r" threshold: .*", f" threshold: {threshold}")
        assert stages_run(run("dvc", "repro", "answer", cwd=workspace).stdout) == stages
    validated = run("dvc", "repro", "validate-pdc", cwd=workspace).stdout
    assert stages_run(validated) == {"links", "paths", "validate-pdc"}
    features = ("--features", "inputs/_video_features/avsd")
    run("turnpath", "answer", "models/pdc", TEST_FILE, "--out", "r.json", *features, cwd=workspace)
    assert (workspace / "r.json").read_text() == (workspace / "results/avsd/dstc7.json").read_text()


def test_a_fresh_clone_pulls_tables_and_models(workspace, tmp_path):
    run("dvc", "remote", "add", "--default", "store", tmp_path / "a store", cwd=workspace)
    run("dvc", "push", cwd=workspace)
    commit(workspace)
    clone = tmp_path / "a clone"
    run("git", "clone", workspace, clone)
    run("dvc", "pull", cwd=clone)
    shared = ("tables/**/*", "models/**/*")
    assert contents(clone, *shared) == contents(workspace, *shared)
    assert (clone / "tables/noesis/README.md").exists()
    assert stages_run(run("dvc", "repro", cwd=clone).stdout) == set()


def test_an_interrupted_stage_goes_on_from_its_finished_shards(built, workspace, tmp_path):
    held = holding_the_last_shard(tmp_path) | {"TURNPATH_WORKERS": "1"}
    again = ("dvc", "repro", "--force", "--single-item", "tokens")
    repro = partial(started, *again, cwd=workspace, stderr=subprocess.PIPE, **held)
    hint = "To go on from what is finished, run `dvc repro` again."
    # Or another copy of the workspace could take the port of the server that is killed below.
    (workspace / ".turnpath/prefect/server.lock").unlink()
    with repro() as dvc:
        wait_until(lambda: has_two_shards(workspace, "tokens"))
        os.killpg(dvc.pid, signal.SIGINT)
        assert own_lines(dvc.communicate(timeout=120)[1]) == [f"Interrupted. {hint}"]
        assert dvc.returncode
    # Killed alone, DVC leaves its stage an orphan, which must end by itself.
    with repro() as dvc:
        assert any("Resuming" in line for line in dvc.stdout)
        dvc.kill()
        assert own_lines(dvc.communicate(timeout=120)[1]) == [f"Killed. {hint}"]
    wait_until(lambda: not processes_in(workspace), seconds=60)
    assert not (workspace / "tables/avsd/tokens").exists()
    # The work needs no server.
    with repro() as dvc:
        assert any("Resuming with 2 of 3 shards" in line for line in dvc.stdout)
        descendant(dvc, "turnpath.flows.runtime.server_process").kill()
        release_the_last_shard(tmp_path, "tokens@avsd")
        (notice,) = own_lines(dvc.communicate(timeout=120)[1])
    assert dvc.returncode == 0 and re.search("server failed .* The work goes on", notice)
    assert any("COMPLETED" in x.read_text() for x in workspace.glob(".turnpath/prefect/runs/*"))
    kept = ("tables/**/*", "metrics/avsd/tokens.json")
    assert contents(workspace, *kept) == contents(built.folder, *kept)


def test_learning_rate_reruns_only_training_which_resumes_after_a_kill(workspace):
    edit(workspace / "params.yaml", "learning_rate: 0.004", "learning_rate: 0.003")
    with started("dvc", "repro", cwd=workspace) as dvc:
        wait_until(lambda: list(workspace.glob(".turnpath/work/*/last.ckpt")), seconds=300)
        family = [psutil.Process(dvc.pid), *psutil.Process(dvc.pid).children(recursive=True)]
        for process in family:
            if "turnpath.flows.runtime.server_process" not in process.cmdline():
                process.send_signal(signal.SIGKILL)
    wait_until(lambda: not processes_in(workspace))
    assert not (workspace / "models/pdc").exists()

    # Without Java too, which must not stop the pipeline.
    tools = workspace / "bin"
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    path = f"{Path(shutil.which('dvc', path=environment()['PATH'])).parent}:{tools}"
    output = run("dvc", "repro", cwd=workspace, PATH=path, SHELL="/bin/sh").stdout
    assert stages_run(output) == {"train-pdc", "validate-pdc", "answer", "score-answers"}
    assert "Resuming from the last checkpoint" in output
    assert "METEOR none" in output and "unofficial" in output
    losses = (workspace / "metrics/pdc/plots/metrics/valid_loss.tsv").read_text().splitlines()
    assert [line.split()[0] for line in losses] == ["step", "1", "2", "3", "4", "5"]
    curve = (workspace / "metrics/pdc/plots/metrics/step_loss.tsv").read_text().splitlines()
    epochs = [float(line.split()[0]) for line in curve[1:]]
    assert epochs == sorted(set(epochs)) and epochs[0] < 1 and epochs[-1] == 5


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (TEST_FILE, "S0183", "S0007", r"dialogs\[3\]: video S0007 is also in the training data"),
        (TEST_FILE, r"(?s)S0190.*", "", r"line 12, column \d+: .*truncated"),
        (
            f"{NOESIS}/sample_test_answers.tsv",
            r"3002\tC\d+",
            "3002\tC99",
            "line 3: the right answer C99 of example 3002 is not among its candidates",
        ),
        (
            TEST_FILE.replace(".json", "_multiref.json"),
            r"S0183_\d+",
            "S0183_99",
            "has no reference for turn \\d+ of video S0183",
        ),
        ("params.yaml", "seed:", "sede:", r"line \d+: pdc.training.sede: unknown param"),
    ],
)
def test_mistakes_get_one_message(workspace, file, old, new, message):
    edit(workspace / file, old, new)
    done = run("dvc", "repro", cwd=workspace, fails=True)
    assert re.search(f"{file}: {message}", done.stderr)
    assert not stages_run(done.stdout) & {"tokens", "train-pdc", "train-stm"}


def test_an_empty_features_key_is_no_features(workspace):
    edit(workspace / "params.yaml", "features: {}", "features:")
    edit(workspace / "params.yaml", "videos: .*", "videos: null")
    run("turnpath", "upgrade", cwd=workspace)
    assert "feature files 0" in run("dvc", "repro", "read-features", cwd=workspace).stdout
