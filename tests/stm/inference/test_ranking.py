import json

import numpy as np
import pytest
from typer.testing import CliRunner

from dialogcore.errors import TurnpathError
from dialogcore.readers import noesis
from dialogcore.storage.tables import read_table, shard_name
from stm.data.examples import read_corpus, read_shard, to_corpus, training_data
from stm.inference.ranking import candidate_texts, map_texts, with_own_candidates, write_texts
from stm.model.folder import save_models
from tests.noesis_files import example, write_json, write_tables
from tests.stm.support import WORDS, corpus_of, scores_of, small_config, untrained
from tests.support import STORED
from turnpath.api.ranking import join_models, rank_file
from turnpath.cli.commands import app

ENTRIES = [
    example(10, ["w1 w2", "w3"], ["w3", "w4 w1", "w3"], None),
    example("007", ["w5"] * 12, ["w5 " * 60, ""], None),
    example(9, ["w3", "w1 w2"], ["w4 w1", "w3"], None),
]


def confidences(model, entries, tmp_path):
    counts = rank_file(model, write_json(tmp_path / "in.json", entries), tmp_path / "out.json")
    rankings = json.loads((tmp_path / "out.json").read_text())
    assert [r["example-id"] for r in rankings] == [str(entry["example-id"]) for entry in entries]
    rows = [
        [(c["candidate-id"], c["confidence"]) for c in r["candidate-ranking"]] for r in rankings
    ]
    assert all(row == sorted(row, key=lambda item: -item[1]) for row in rows)
    return np.array([score for row in rows for _, score in sorted(row)]), counts


def test_rank_gives_the_scores_of_validation_for_any_shard_size(
    encoder_folder, tmp_path, monkeypatch
):
    model = untrained(small_config(encoder_folder))
    save_models([model], tmp_path / "model")
    write_tables(tmp_path, "test", *ENTRIES)
    corpus = read_corpus(tmp_path, "test")
    scores = dict(
        zip((e.id for e in corpus.examples), scores_of(model, corpus, tmp_path), strict=True)
    )
    expected = np.concatenate([scores[str(entry["example-id"])] for entry in ENTRIES])
    for size in (1, 750):
        monkeypatch.setattr("dialogcore.storage.examples.SHARD_EXAMPLES", size)
        ranked, counts = confidences(tmp_path / "model", ENTRIES, tmp_path)
        np.testing.assert_allclose(ranked, expected, atol=1e-5)
        assert ranked[0] == ranked[2]
        assert (counts["contexts_cut_to_max_turns"], counts["texts_cut_to_max_words"]) == (1, 1)


def test_a_shard_takes_only_the_candidates_that_it_offers(tmp_path, monkeypatch):
    monkeypatch.setattr("dialogcore.storage.examples.SHARD_EXAMPLES", 1)
    write_tables(tmp_path, "test", *ENTRIES)
    write_texts(candidate_texts(read_table(tmp_path, "candidates")), tmp_path / "texts")
    last = read_shard(tmp_path, shard_name("test", 2))
    own = with_own_candidates(last, map_texts(tmp_path / "texts"))
    assert own["candidates"]["text"].to_pylist() == ["w3", "w4 w1"]
    assert own["options"]["candidate"].to_pylist() == [1, 0]


def test_a_long_context_is_in_a_smaller_batch_and_scores_ignore_the_batch_size(
    encoder_folder, tmp_path, monkeypatch
):
    model, sizes = untrained(small_config(encoder_folder)), []
    contexts = [["w1 " * 50] * 9, *([word] for word in WORDS[:12])]
    corpus = corpus_of([(context, ["w1", "w2"], [0]) for context in contexts])
    expected = scores_of(model, corpus, tmp_path)
    model.network.register_forward_hook(lambda network, given, scores: sizes.append(len(scores)))
    for tokens, pairs in {"2400": [24, 2], "1": [1] * 26}.items():
        sizes.clear()
        monkeypatch.setenv("TURNPATH_BATCH_TOKENS", tokens)
        np.testing.assert_allclose(scores_of(model, corpus, tmp_path), expected, atol=1e-5)
        assert sizes == pairs


def test_an_ensemble_averages_its_members(encoder_folder, tmp_path):
    folders = [tmp_path / name for name in ("lstm", "pretrained")]
    for folder in folders:
        save_models([untrained(small_config(encoder_folder, encoder=folder.name))], folder)
    join_models(folders, tmp_path / "both")
    *members, both = (confidences(f, ENTRIES, tmp_path)[0] for f in [*folders, tmp_path / "both"])
    np.testing.assert_allclose(both, np.mean(members, axis=0))


def test_whole_conversations_are_held_out(tmp_path):
    entries = [example(n, [f"topic {n // 3}", "hello", f"more {n}"]) for n in range(30)]
    write_tables(tmp_path, "train", *entries)
    parts = training_data(tmp_path, "train", None, 0.2)
    kept, held = ({int(e.id) // 3 for e in part.examples} for part in parts)
    assert (len(kept), len(held), kept & held) == (8, 2, set())


def test_a_group_names_a_conversation_whatever_its_first_messages(tmp_path):
    entries = [example(n, [("hi", "hello")[n % 2]]) for n in range(4)]
    (shard,) = noesis.to_shards(map(noesis.Example.model_validate, entries), "train")
    shard["dialogues"] = (
        shard["dialogues"].drop_columns("group").append_column("group", [[*"aabb"]])
    )
    first, second, third, fourth = (
        e.conversation for e in to_corpus([shard], shard["candidates"]).examples
    )
    assert first == second != third == fourth


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        ([], ["10", "007", "9"]),
        (["--text-ids"], ["10", "007", "9"]),
        (["--number-ids"], [10, "007", 9]),
    ],
)
def test_example_ids_are_text_as_the_official_scorer_needs_unless_asked(tmp_path, flags, ids):
    file, out = write_json(tmp_path / "in.json", ENTRIES), tmp_path / "out.json"
    command = ["rank", STORED / "models/stm", file, "--out", out, *flags]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    assert [entry["example-id"] for entry in json.loads(out.read_text())] == ids


def test_training_needs_answers(tmp_path):
    write_tables(tmp_path, "train", example(1), example(2, right=None))
    with pytest.raises(TurnpathError, match="example 2 has no options-for-correct-answers"):
        training_data(tmp_path, "train", None, 0.2)
