import random
from dataclasses import asdict

import numpy as np
import pytest

import turnpath
from dialogcore.readers import noesis
from dialogcore.storage.tables import conform
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.steps import build_in_memory
from stm.config import ModelConfig
from stm.data.examples import to_corpus
from stm.data.linked_turns import choose_turns, conversations
from stm.model.folder import save_models
from tests.explained import explain, records
from tests.noesis_files import example, write_json
from tests.stm.support import small_config, untrained
from tests.support import RULES
from turnpath.api.ranking import join_models

CHAT = [
    "my printer jams",
    "hello all",
    "the disk is full",
    "good morning",
    "thanks",
    "is the printer on",
    "empty the disk",
]
LINKED = {"max_turns": 2, "linked_turns": 1}


def shard_of(contexts):
    entries = (noesis.Example.model_validate(example(n, c)) for n, c in enumerate(contexts))
    (shard,) = noesis.to_shards(entries, "test")
    return {name: conform(name, rows) for name, rows in shard.items()}


def turns_read(contexts, config):
    shard = shard_of(contexts)
    edges = build_in_memory(conversations(shard), RULES, UP_TO_EDGES)["edges"]
    corpus = to_corpus([shard | {"edges": edges}], shard["candidates"]).with_chosen_turns(config)
    by_place = sorted(corpus.examples, key=lambda e: int(e.id))
    return [[corpus.texts[number] for number in e.context] for e in by_place]


@pytest.mark.parametrize(
    ("length", "edges", "expected"),
    [
        (9, {}, [9, 8, 7, 6]),
        (9, {9: [2]}, [9, 8, 7, 2]),
        (9, {9: [1, 3, 4, 8], 8: [1], 7: [2, 5], 10: [2]}, [9, 8, 4, 1]),
        (3, {3: [1]}, [3, 2, 1]),
        (1, {}, [1]),
    ],
)
def test_the_latest_turns_are_kept_with_those_that_most_of_them_link_to(length, edges, expected):
    assert choose_turns(length, edges, ModelConfig(max_turns=4, linked_turns=2)) == expected


def test_only_the_longest_contexts_get_a_graph():
    contexts = [CHAT[:2], CHAT, CHAT[:5], ["other", *CHAT[1:]], CHAT, [*CHAT[:2], "bye"]]
    kept = conversations(shard_of(contexts))
    assert kept["dialogues"]["dialogue_id"].to_pylist() == ["1", "3", "5"]
    assert len(kept["turns"]) == 7 + 7 + 3


def test_the_choice_never_sees_the_answer_or_a_later_message():
    rng, config = random.Random(0), ModelConfig(max_turns=3, linked_turns=1)
    chat = rng.choices([*CHAT, "it is old", "restart it"], k=14)
    contexts = [chat[:length] for length in range(1, 15)]
    together = turns_read(contexts, config)
    assert together == [turns_read([context], config)[0] for context in contexts]
    assert together != [context[::-1][:3] for context in contexts]


def test_a_saved_model_builds_its_own_graphs_to_rank_and_explain(encoder_folder, tmp_path):
    assert turns_read([CHAT[:6], CHAT], ModelConfig(**LINKED)) == [CHAT[5::-5], CHAT[6:1:-4]]
    model = untrained(small_config(encoder_folder, **LINKED))
    for name, threshold in {"model": RULES.threshold, "strict": 0.99}.items():
        model.training["graph"] = asdict(RULES) | {"threshold": threshold}
        save_models([model], tmp_path / name)
    ranker = turnpath.load_ranker(tmp_path / "model")
    whole, linked, latest = (
        [candidate.score for candidate in ranker.rank(context, ["the disk", "w1"])]
        for context in (CHAT, CHAT[2::4], CHAT[-2:])
    )
    np.testing.assert_allclose(whole, linked)
    assert whole != latest

    file, page = write_json(tmp_path / "e.json", [example(1, CHAT)]), tmp_path / "page.html"
    explain(page, file, "--model", tmp_path / "model")
    assert records(page)["1"]["read"] == [3, 7]
    with pytest.raises(turnpath.TurnpathError, match="graphs of different settings"):
        join_models([tmp_path / "model", tmp_path / "strict"], tmp_path / "both")
