import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dialogcore.errors import TurnpathError
from tests.support import STORED
from turnpath.flows.experiments import answers, answers_by_history, rankings
from turnpath.flows.experiments.engine import make_request, plan_runs, shown_rows
from turnpath.flows.experiments.row_params import changed_params, dotted_values
from turnpath.flows.experiments.tables import TABLES
from turnpath.flows.workspace.params_file import load_params
from turnpath.flows.workspace.pipeline import render_pipeline
from turnpath.flows.workspace.presets import PRESETS
from turnpath.flows.workspace.upgrade import upgrade_workspace

pytestmark = pytest.mark.usefixtures("unbuilt")


def add_chats():
    content = YAML().load(Path("params.yaml"))
    content["chats"] = {"kind": "dialogues", "files": {"train": "a.jsonl", "test": "b.jsonl"}}
    content["chats"] |= {"train": "train", "valid": None, "tests": ["test"]}
    for key in ("turns", "graphs", "pdc", "stm"):
        content["corpora"][key].append("chats")
    YAML().dump(content, Path("params.yaml"))


def test_the_workspaces_own_seed_is_the_run_that_a_table_without_seeds_has():
    (plain,) = plan_runs(make_request("STM-1"), ["dme"])
    runs = plan_runs(make_request("stm-1", seeds="2"), ["tfidf", "dme"])
    assert [run.name for run in runs] == ["tfidf", "dme", "tfidf.seed1", "dme.seed1"]
    assert runs[1].changes == plain.changes
    assert runs[3].changes == plain.changes | {"stm.training.seed": 1}
    assert list(make_request("pdc-5", seeds="7, 3").seeds) == [7, 3]


def test_a_first_row_changes_nothing_in_a_released_workspace_so_its_model_is_reused():
    Path("params.yaml").write_bytes((STORED / "workspace/params.yaml").read_bytes())
    upgrade_workspace()
    for table, row in (("pdc-4", "pdc"), ("pdc-5", "greedy"), ("stm-1", "stm_gru")):
        assert plan_runs(make_request(table), [row])[0].changes == {}


def test_the_papers_rows_have_its_paths_on_any_corpus():
    add_chats()
    (run,) = plan_runs(make_request("pdc-4", corpus="chats"), ["pdc"])
    assert run.changes == {"graph.coverage": "count", "pdc.model.retrieval": False}


@pytest.mark.parametrize(
    "table, measure", [("pdc-4", answers), ("pdc-paths", answers_by_history), ("stm-1", rankings)]
)
def test_a_second_corpus_has_its_own_stages_and_folder(table, measure):
    add_chats()
    request = make_request(table, corpus="chats")
    (run,) = plan_runs(request, list(TABLES[table].rows)[:1])
    assert request.results(run).parent == Path(f"results/{table}.chats")
    stages = {stage.split("@")[0] for stage in measure.plan(request, run)}
    pipeline = YAML(typ="safe").load(render_pipeline(load_params()))["stages"]
    assert stages and all(" chats" in pipeline[stage]["do"]["cmd"] for stage in stages)


@pytest.mark.parametrize(
    "table, flags, rows, message",
    [
        *(("pdc-4", {"seeds": s}, [], "give how many") for s in ("0", "-1", "x", "1,1", "999", "")),
        ("pdc-4", {"seeds": "1"}, ["2", "3"], "no row '2'. Separate seeds by commas"),
        ("pdc-6", {"seeds": "3"}, [], "trains nothing"),
        ("seeded.yaml", {"seeds": "3"}, [], "sets pdc.training.seed itself"),
        ("absent.yaml", {}, [], "absent.yaml: not found. Give a YAML file"),
        ("pdc4", {}, [], "Did you mean 'pdc-4'"),
        ("pdc-4", {"corpus": "avds"}, [], "Did you mean 'avsd'"),
        ("pdc-4", {"corpus": "noesis"}, [], "can't feed PDC.* Choose from: avsd"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(table, flags, rows, message):
    Path("seeded.yaml").write_text("rows: {a: {pdc.training.seed: 4}}")
    with pytest.raises(TurnpathError, match=message):
        request = make_request(table, **flags)
        plan_runs(request, shown_rows(request, rows))


def test_a_row_of_linked_turns_asks_for_the_graphs_that_the_pipeline_can_build():
    Path("own.yaml").write_text(
        "rows: {own: {stm.model.linked_turns: 2, corpora.graphs: [conversations, avsd]}}"
    )
    for table, row in (("stm-turns", "linked_4"), ("own.yaml", "own")):
        (run,) = plan_runs(make_request(table), [row])
        assert run.changes["corpora.graphs"] == ["avsd", "conversations"]
    assert "corpora.graphs" not in plan_runs(make_request("stm-turns"), ["last_4"])[0].changes


# A workspace's sizes, sources and training budget, which the papers' rows keep.
KEPT = re.compile(
    r"""
      video\..* | graph\.(?!semantics|encoder$|coverage|edge_rule).*
    | stm\.vectors | stm\.training\..*
    | pdc\.model\.(captions|min_word_count|width|heads|.*_layers|.*dropout|copy_words|pretrained
        |last_turns|max_.*|text_form)
    | pdc\.training\.(.*epochs|.*learning_rate|.*_per_batch|label_smoothing|decoder_path
        |question_loss_weight)
    | pdc\.search\.(beam_size|max_words|length_penalty|reranker_weight)
    | stm\.model\.(layers|hidden|shared_encoder|pretrained|dropout|max_words|min_word_count
        |cube_turns|rescored_candidates)
    """,
    re.VERBOSE,
)
BEYOND_THE_PAPERS = {
    key: value
    for table in ("pdc-extras", "stm-extras")
    for changes in (TABLES[table].method, *(row.changes for row in TABLES[table].rows.values()))
    for key, value in changes.items()
} | {
    **{"corpora.reranker": [], "pdc.search.wrong_paths": True, "pdc.search.paths": "last"},
    **{"pdc.model.history": "path", "stm.model.name": "hybrid", "stm.model.max_turns": 30},
}


@pytest.mark.parametrize("preset", [*PRESETS, "every extra"])
def test_every_row_is_valid_and_the_papers_rows_keep_their_method(preset):
    def row_params(changes, table, row):
        changes = changes | TABLES[table].changes(row, "avsd")
        return dotted_values(changed_params(content, changes, Path(f"{table} {row}")))

    content, changes = YAML().load(Path("params.yaml")), dict(BEYOND_THE_PAPERS)
    if preset in PRESETS:
        sections = PRESETS[preset].items()
        changes = {".".join([*at, key]): x for at, own in sections for key, x in own.items()}
    for table, row in (("pdc-4", "pdc"), ("pdc-5", "greedy"), ("stm-1", "stm_gru")):
        plain, tuned = row_params({}, table, row), row_params(changes, table, row)
        differing = (key for key in plain if plain[key] != tuned[key] and not KEPT.fullmatch(key))
        others = ("stm.",) if table.startswith("pdc") else ("pdc.", "graph.", "corpora.")
        assert [key for key in differing if not key.startswith(others)] == []
    for table in TABLES:
        for row in TABLES[table].rows:
            row_params(changes, table, row)


def test_only_rows_that_differ_in_search_share_their_models():
    pairs = [
        ("pdc-5", "beam"),
        ("pdc-extras", "reranked"),
        ("pdc-5", "random"),
        ("pdc-5", "oracle"),
    ]
    shared = [TABLES[name].share_models(row, TABLES[name].against) for name, row in pairs]
    assert shared == [True, True, False, False]
    assert not TABLES["stm-1"].share_models("stm_ensemble", "stm_gru")
