"""DVC's own reading of the checkout's dvc.yaml follows params.yaml, with no upgrade between."""

import shutil
from pathlib import Path

import networkx as nx
import pytest
from dvc.repo import Repo
from dvc.utils.hydra import apply_overrides

from dialogcore.errors import TurnpathError
from tests.support import ROOT
from turnpath.flows.workspace.params_file import load_params
from turnpath.flows.workspace.pipeline import require_current_pipeline
from turnpath.flows.workspace.upgrade import upgrade_workspace

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

NO_GRAPH, NO_PATH = (f"pdc.model.{kind}_propagation=false" for kind in ("graph", "path"))
GRAPHS = "corpora.graphs=[avsd,conversations]"
OPTIONAL = {"tokens", "links", "paths", "relevance", "conversations", "train-reranker"}
PAPERS = {"tokens", "links", "paths"}


@pytest.fixture(autouse=True)
def pipeline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".dvc").mkdir()
    Path(".dvc/config").write_text("[core]\nno_scm = true\nanalytics = false\n")
    for name in ("dvc.yaml", "params.yaml"):
        shutil.copy(ROOT / name, name)


def stage_graph(*settings):
    apply_overrides("params.yaml", list(settings))
    require_current_pipeline(load_params())
    with Repo(".") as repo:
        return nx.relabel_nodes(repo.index.graph, lambda stage: stage.name)


@pytest.mark.parametrize(
    ("stage", "settings", "needed"),
    [
        ("answer@dstc7", [], PAPERS),
        ("train-pdc@avsd", [NO_GRAPH], PAPERS),
        ("train-pdc@avsd", [NO_PATH], PAPERS),
        ("answer@dstc7", [NO_GRAPH, NO_PATH], set()),
        ("train-pdc@avsd", ["pdc.model.paths=relevance"], {*PAPERS, "relevance"}),
        ("train-pdc@avsd", ["pdc.model.retrieval=true"], {*PAPERS, "relevance"}),
        ("answer@dstc7", [NO_GRAPH, NO_PATH, "pdc.model.retrieval=true"], {*PAPERS, "relevance"}),
        ("answer@dstc7", [NO_GRAPH, NO_PATH, "corpora.reranker=[avsd]"], {"train-reranker"}),
        ("rank@test", [GRAPHS], set()),
        ("train-stm@noesis", [GRAPHS, "stm.model.linked_turns=3"], {*PAPERS, "conversations"}),
    ],
)
def test_a_stage_waits_for_just_what_it_reads(stage, settings, needed):
    upstream = {name.partition("@")[0] for name in nx.descendants(stage_graph(*settings), stage)}
    assert upstream & OPTIONAL == needed


@pytest.mark.parametrize(("decoder", "needed"), [("mtn", set()), ("pretrained", {"relevance"})])
def test_a_pretrained_decoder_retrieves_in_a_corpus_of_ones_own(decoder, needed):
    own = "++chats={kind:dialogues,files:{train:a.jsonl},train:train,valid:null,tests:[]}"
    lists = (f"corpora.{key}=[avsd,chats]" for key in ("graphs", "pdc"))
    apply_overrides("params.yaml", [own, "corpora.turns=[avsd,noesis,chats]", *lists])
    upgrade_workspace()
    graph = stage_graph(NO_GRAPH, NO_PATH, f"pdc.model.decoder={decoder}")
    upstream = {name.partition("@")[0] for name in nx.descendants(graph, "train-pdc-chats@chats")}
    assert upstream & OPTIONAL == (needed and PAPERS | needed)
    assert load_params().pdc_model("chats").retrieves == bool(needed)


def test_coverage_reaches_no_graph_stage_before_paths():
    with Repo(".") as repo:
        reading = {
            stage.name
            for stage in repo.index.stages
            for dep in stage.deps
            if "weighted-paths" in dep.def_path or "graph.coverage" in getattr(dep, "params", ())
        }
    assert reading == {"paths@avsd"}


def test_the_conversations_stage_exists_only_for_their_graphs():
    assert "conversations@noesis" not in stage_graph()
    assert "conversations@noesis" in stage_graph(GRAPHS)
    with pytest.raises(TurnpathError, match="Run `turnpath upgrade`"):
        stage_graph("corpora.graphs=[conversations,avsd]")
    upgrade_workspace()
    assert "conversations@noesis" in stage_graph()
    assert "conversations@noesis" not in stage_graph("corpora.graphs=[avsd]")
