"""An edit to a copy of the code makes stale the stages that it can change, and no others."""

import ast
import shutil
from dataclasses import replace

import pytest

from pdc.graph.declarations import STEPS
from tests.support import ROOT
from turnpath.flows.experiments.row_params import changed_params
from turnpath.flows.stages import STAGES
from turnpath.flows.workspace import code_digest
from turnpath.flows.workspace.fingerprints import fingerprint, weighted_fingerprint
from turnpath.flows.workspace.params_file import load_params, read_yaml

PARAMS = load_params(ROOT / "params.yaml")
TRAINING = {"train-pdc", "train-stm", "train-reranker"}
OF_STM = {
    *("check-answers", "candidates", "conversations", "train-stm", "train-reranker", "rank"),
    *("score-ranking", "rank-ensemble"),
}


@pytest.fixture
def stale_after(tmp_path, monkeypatch):
    for package in ("dialogcore", "pdc", "stm", "turnpath"):
        unused = shutil.ignore_patterns("__pycache__", "bundled")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=unused)

    def fingerprints(params):
        return {stage: fingerprint(stage, params) for stage in STAGES}

    def stale(pattern, change, params=PARAMS):
        before, files = fingerprints(params), list(tmp_path.glob(pattern))
        assert files
        for file in files:
            file.write_text(change(file.read_text()))
        return {stage for stage, after in fingerprints(params).items() if after != before[stage]}

    monkeypatch.setattr(code_digest, "_ROOT", tmp_path)
    return stale


def with_a_constant(text):
    return f"{text}\nEDITED = 1\n"


def test_comments_docstrings_and_layout_change_nothing(stale_after):
    def reworded(text):
        tree = ast.parse(text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                node.body[: bool(ast.get_docstring(node))] = [ast.Expr(ast.Constant("New words."))]
        return f"# A new comment.\n{ast.unparse(tree)}"

    assert stale_after("**/*.py", reworded) == set()


def test_an_stm_edit_leaves_graphs_and_pdc_fresh_unless_stm_reranks(stale_after):
    assert stale_after("stm/**/*.py", with_a_constant) == OF_STM
    corpora = PARAMS.corpora.model_copy(update={"reranker": ["avsd"]})
    reranking = PARAMS.model_copy(update={"corpora": corpora})
    assert {"answer", "validate-pdc"} < stale_after(
        "stm/model/cubes.py", with_a_constant, reranking
    )


@pytest.mark.parametrize(
    ("pattern", "stale", "fresh"),
    [
        (
            "pdc/model/decoders/pretrained.py",
            {"train-pdc", "answer"},
            {*STEPS, *OF_STM} - {"train-reranker"},
        ),
        ("stm/model/baselines/dam.py", {"train-stm", "rank"}, {*STEPS, "train-pdc"}),
        ("pdc/graph/path_search.py", {"paths", "oracle-paths"}, {"tokens", "links", *TRAINING}),
        ("pdc/graph/contextual.py", {"links"}, {"tokens", "paths", *TRAINING}),
        ("pdc/relevance/*.json", {"relevance"}, STAGES.keys() - {"relevance"}),
        ("turnpath/flows/runtime/*.py", set(), STAGES.keys()),
    ],
)
def test_an_edit_reaches_the_stages_that_run_it(stale_after, pattern, stale, fresh):
    found = stale_after(pattern, with_a_constant)
    assert stale <= found and not fresh & found


def test_each_graph_stage_covers_its_step():
    for name, step in STEPS.items():
        assert step.module in fingerprint(name, PARAMS)["code"]


def test_only_weighted_paths_depend_on_how_turns_are_ranked():
    def of(corpus, **changes):
        params = PARAMS.model_copy(update={"graph": replace(PARAMS.graph, **changes)})
        return weighted_fingerprint(params.graph_settings(corpus))

    assert of("avsd") == of("avsd", max_relevant=3) == of("noesis", coverage="count") == {}
    assert "pdc.relevance.search" in of("noesis")["code"]
    assert of("noesis") == of("conversations") != of("noesis", max_relevant=3)
    assert of("avsd", coverage="weighted")["code"] == of("noesis")["code"]


VERSIONS = [
    "x = a + 1",
    "x = a - 1",
    "x = a + 1.0",
    "x = a + True",
    "x = a + '1'",
    "x = 1 + a",
    "x = [[a], 1]",
    "x = [[a, 1]]",
    "x = a[1:]",
    "x = a[:1]",
    "x = None",
    "x = {**a, 1: 2}",
    "x = {1: 2, **a}",
    "if a:\n b()\nc()",
    "if a:\n b()\n c()",
    "if a:\n b()\nelse:\n c()",
    "def f(*, a=1, b): pass",
    "def f(*, a, b=1): pass",
    "x: int = 1",
    "x: str = 1",
]


def test_no_two_different_programs_have_one_digest(stale_after, tmp_path):
    digests = set()
    for number, code in enumerate(VERSIONS):
        (tmp_path / f"pdc/version{number}.py").write_text(code)
        name = f"pdc.version{number}"
        digests.add(code_digest.code_digests([name])[name])
    assert len(digests) == len(VERSIONS)


@pytest.mark.parametrize(
    ("key", "stages"),
    [
        ("pdc.training.start_from", {"train-pdc"}),
        ("pdc.model.pretrained", {"train-pdc"}),
        ("stm.training.start_from", {"train-stm"}),
        ("stm.model.pretrained", {"train-stm", "train-reranker"}),
        ("stm.model.language_model", {"train-stm"}),
        ("stm.vectors", {"train-stm", "train-reranker"}),
        ("graph.spacy_model", {"tokens", "mentions", "links", "relevance"}),
        ("graph.vectors", {"links", "relevance"}),
        ("graph.encoder", {"links"}),
        ("graph.relevance_encoder", {"relevance"}),
        ("video.picture_encoder", {"features"}),
        ("video.sound_encoder", {"features"}),
    ],
)
def test_a_local_models_weights_count_and_its_place_does_not(key, stages, tmp_path, monkeypatch):
    params = changed_params(read_yaml(ROOT / "params.yaml"), {key: "start"}, ROOT / "params.yaml")

    def fingerprints(clone, weights):
        (tmp_path / clone / "start").mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / clone)
        (tmp_path / clone / "start/config.json").touch()
        (tmp_path / clone / "start/model.safetensors").write_text(weights)
        return {stage: fingerprint(stage, params) for stage in STAGES}

    before = fingerprints("first", "old")
    assert fingerprints("clone", "old") == before
    stale = {
        stage for stage, after in fingerprints("first", "new").items() if after != before[stage]
    }
    assert stages <= stale and "turns" not in stale
