"""A program written against a release keeps working: its names, arguments and flags."""

import json

import pytest

from tests.support import RELEASES
from tests.surface import command_surface, python_surface
from turnpath.flows.experiments.tables import TABLES

# As docs/reference/comparisons.md and docs/reference/stm.md list them.
RELEASED_ROWS = {
    "pdc-4": "pdc no_path temporal no_graph global global_no_path global_temporal global_no_graph "
    "full full_temporal mtn",
    "pdc-5": "greedy beam oracle random latest_link " + " ".join(f"last_{n}" for n in range(1, 11)),
    "pdc-6": "local global",
    "pdc-paths": "pdc wrong_paths mtn random last_2 latest_link relevance path_only",
    "pdc-extras": "pdc reranked contextual copy_history no_positions "
    "no_dropout averaged pretrained",
    "stm-extras": "hybrid frozen last_9 few_negatives rescored stm_pretrained",
    "stm-1": "tfidf dual_lstm dam dam_finetuned dme dme_smn stm_transformer stm_lstm stm_gru "
    "stm_ensemble stm_pretrained",
    "stm-turns": "last_4 linked_4 last_9 linked_9",
}


# Each has its upgrade step in CHANGELOG.md.
REMOVED = {
    *("consensus", "--consensus", "SearchConfig.consensus"),
    *("expected_cider", "--expected-cider", "SearchConfig.expected_cider"),
    *("rules_version", "--rules-version", "GraphSettings.rules_version"),
    "GraphSettings.chosen_resolver",
}
CHANGED = {
    "resolver": {"default": "ranker"},
    "--resolver": {"default": "ranker", "choices": ["ranker", "rules", "neural"]},
    "--text-ids": {"default": True},
    "max_words": {"default": None},
    "--max-words": {"default": None},
}
# The docs give these classes' fields by name, and promise no order.
BY_NAME = {"Answer", "Candidate", "GraphSettings", "RelevantTurn", "SearchConfig", "TurnGraph"}


def released(part):
    return [
        pytest.param(name, before and with_breaks(before), id=f"{release.name}-{name}")
        for release in RELEASES
        for name, before in json.loads((release / "surface.json").read_text())[part].items()
        if name not in REMOVED
    ]


def with_breaks(parameters):
    return [p | CHANGED.get(p["name"], {}) for p in parameters if p["name"] not in REMOVED]


@pytest.mark.parametrize(("name", "before"), released("python"))
def test_python_name_takes_the_released_arguments(name, before):
    now = python_surface()[name]
    if name in BY_NAME:
        now, before = ({p["name"]: p | {"kind": None} for p in own} for own in (now, before))
        assert {key: now.pop(key, None) for key in before} == before
        assert not any(parameter["required"] for parameter in now.values())
    elif before is not None:
        assert now[: len(before)] == before
        assert not any(parameter["required"] for parameter in now[len(before) :])


@pytest.mark.parametrize(("command", "parameters"), released("commands"))
def test_command_takes_the_released_arguments_and_flags(command, parameters):
    unmatched = command_surface()[command]
    for before in parameters:
        now = next(p for p in unmatched if p["name"] == before["name"])
        unmatched.remove(now)
        choices = now["choices"] or (list(TABLES) if command == "table" else [])
        assert set(before["choices"]) <= set(choices)
        assert now | {"choices": before["choices"]} == before
    assert not any(parameter["required"] for parameter in unmatched)


def test_tables_have_the_released_rows():
    for table, rows in RELEASED_ROWS.items():
        assert set(rows.split()) <= TABLES[table].rows.keys()
