import json
from collections import Counter
from contextlib import nullcontext
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import write_split
from stm.data.batching import collate_shared
from stm.data.examples import training_data
from stm.data.negatives import with_fixed_negatives
from stm.evaluation.submissions import RightAnswer, require_in_pool
from stm.inference import pool_ranking
from stm.inference.pool_ranking import PoolIndex
from stm.model.folder import save_models
from tests.noesis_files import example, write_json
from tests.stm.support import (
    EVERY_NETWORK,
    HYBRID,
    WORDS,
    corpus_of,
    small_config,
    untrained,
)
from tests.support import STORED
from turnpath import load_ranker
from turnpath.cli.commands import app
from turnpath.flows.corpora.noesis import Noesis, find_noesis

POOL = [f"{first} {second}" for first, second in pairwise(WORDS)]


def bare(number, messages, answer=None):
    """In subtask 2's form, with no candidates of its own."""
    entry = example(number, messages, [POOL[answer or 0]], None if answer is None else 0)
    entry.pop("options-for-next")[0]["candidate-id"] = f"P{answer}"
    return entry


def write_pool(path):
    path.write_text("".join(f"P{number}\t{text}\n" for number, text in enumerate(POOL)))
    return path


@pytest.mark.parametrize(
    "names", [*([name] for name in EVERY_NETWORK), ["gru", "hybrid"]], ids="+".join
)
def test_any_model_gives_a_shortlist_its_usual_scores(names, encoder_folder, tmp_path):
    configs = [small_config(encoder_folder, **EVERY_NETWORK[name]) for name in names]
    save_models([untrained(config, offers_none=True) for config in configs], tmp_path / "model")
    ranker, context = load_ranker(tmp_path / "model"), ["w30", "w5 w5 w6"]
    every = {candidate.index: candidate for candidate in ranker.rank(context, POOL)}
    ranked = ranker.rank(context, ranker.index(POOL), shortlist=5)
    assert len(ranked) == 5
    assert [c.text for c in ranked] == [POOL[c.index] for c in ranked]
    expected = sorted((every[candidate.index].score for candidate in ranked), reverse=True)
    assert [candidate.score for candidate in ranked] == pytest.approx(expected, abs=1e-4)
    if "hybrid" not in names:
        assert {candidate.index for candidate in ranked} == {4, 5, 6, 29, 30}


def test_copies_share_a_place_and_the_contexts_own_messages_get_none():
    ranker = load_ranker(STORED / "models/stm")
    pool = ranker.index(["w1 w2", "w1", "w7", "w1", "w2 w8 w9"])
    assert {c.index for c in ranker.rank(["w1 w2"], pool, shortlist=1)} == {1, 3}
    assert {c.index for c in ranker.rank(["w1 w2"], pool)} == {1, 2, 3, 4}
    assert [c.index for c in ranker.rank(["w1"], ranker.index(["w1"]))] == [0]
    with pytest.raises(TurnpathError, match="another ranker's"):
        load_ranker(STORED / "models/stm").rank(["w1"], pool)


@torch.no_grad()
def test_retrieval_uses_the_dot_product_that_was_trained(encoder_folder):
    model = untrained(small_config(encoder_folder, **HYBRID))
    corpus = corpus_of([(context, POOL, [0]) for context in (["w3"], ["w9 w1", "w2", "w4"])])
    (batch,) = collate_shared(corpus.examples, model.read(corpus.texts, None))
    batch.pairs.messages = model.network.encode_candidates(batch.candidates)
    dots, _ = model.network.pooled_scores(batch.pairs, batch.pairs.messages)
    np.testing.assert_allclose(list(PoolIndex([model], POOL).scores(corpus, 0)), dots, atol=0.02)


def test_vectors_are_cached_for_one_model_and_pool(encoder_folder, tmp_path, monkeypatch, caplog):
    model, encode, encoded = (
        untrained(small_config(encoder_folder, **HYBRID)),
        pool_ranking._text_vectors,
        [],
    )
    monkeypatch.setattr(
        pool_ranking, "_text_vectors", lambda m, t: encoded.append(len(t)) or encode(m, t)
    )
    first, second = (PoolIndex([model], POOL, tmp_path) for _ in range(2))
    assert encoded == [39]
    np.testing.assert_array_equal(first._vectors, second._vectors)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:200])
    PoolIndex([model], POOL, tmp_path)
    assert "damaged" in caplog.text
    PoolIndex([model], POOL[1:], tmp_path)
    next(model.encoder.model.parameters()).data += 1
    PoolIndex([model], POOL, tmp_path)
    assert encoded == [39, 39, 38, 39]


def test_the_command_ranks_a_file_against_a_pool(tmp_path):
    entries = [bare(10, ["w5 w5 w6"]), example(9, ["w20"], right=None), bare(8, ["w39"], 38)]
    file, out = write_json(tmp_path / "in.json", entries), tmp_path / "out.json"
    command = ["rank", STORED / "models/stm", file, "--out", out, "--shortlist", 2]
    assert "Add --pool" in str(CliRunner().invoke(app, list(map(str, command))).exception)
    command += ["--pool", write_pool(tmp_path / "pool.tsv")]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    found = [
        (entry["example-id"], {c["candidate-id"] for c in entry["candidate-ranking"]})
        for entry in json.loads(out.read_text())
    ]
    assert found == [("10", {"P4", "P5"}), ("9", {"P19", "P20"}), ("8", {"P38", "P0"})]


def test_a_folder_of_subtask_2_gives_data_to_train_on(tmp_path):
    entries = [bare(number, [f"w{number}"], number) for number in range(5)]
    for name in ("train_subtask_1", "train_subtask_2", "dev_subtask_2"):
        write_json(tmp_path / f"ubuntu_{name}.json", entries)
    pool = write_pool(tmp_path / "subtask_2_candidates.tsv")
    assert "pool" not in find_noesis(tmp_path, tmp_path)[0]
    corpus = Noesis(**find_noesis(tmp_path, tmp_path, "ubuntu-2")[0])
    assert corpus.pool == pool
    for split in corpus.files:
        write_split(corpus.read(split, Counter()), split, tmp_path)
    _, validation = training_data(tmp_path, "train", "valid", 0.1)
    for number, own in enumerate(with_fixed_negatives(validation, 99).examples):
        assert len(own.options) == 5
        assert validation.texts[own.options[own.right].item()] == POOL[number]


def test_right_answers_must_be_in_the_pool():
    require_in_pool({"1": RightAnswer("line 1", ["p1"])}, ["P1"], "pool.tsv")
    with pytest.raises(
        TurnpathError, match="line 1: the right answer P2 of example 1 is not among"
    ):
        require_in_pool({"1": RightAnswer("line 1", ["P2"])}, ["P1"], "pool.tsv")


def test_a_workspaces_stages_check_rank_and_score_against_its_pool(tmp_path, monkeypatch):
    from turnpath.flows.stages.corpus import check_answers
    from turnpath.flows.stages.stm import rank, score_ranking

    files = {"test": write_json(tmp_path / "test.json", [bare(1, ["w5"]), bare(2, ["w9"])])}
    (tmp_path / "answers.tsv").write_text("1\tP4\n2\tP30\n")
    corpus = Noesis(
        files=files | {"train": files["test"]},
        train="train",
        valid=None,
        tests=["test"],
        answers={"test": tmp_path / "answers.tsv"},
        pool=write_pool(tmp_path / "pool.tsv"),
        shortlist=2,
    )
    write_split(corpus.read("test", Counter()), "test", tmp_path / "test")
    paths = SimpleNamespace(
        tables=tmp_path / "test",
        model=STORED / "models/stm",
        result=lambda split: tmp_path / "result.json",
        scores=lambda split: tmp_path / "scores.json",
        checked_answers=str,
    )
    job = SimpleNamespace(
        item="test", corpus=corpus, corpus_as=lambda kind: corpus, stm=paths, inputs=tmp_path
    )
    job.params = SimpleNamespace(linked_graphs=None)
    monkeypatch.setattr(rank, "work_folder", lambda *_: nullcontext(tmp_path))
    monkeypatch.setattr(rank, "run_shards", lambda work, *_: [work("part-test-00000")])
    for name in ("report_figures", "tell"):
        monkeypatch.setattr(f"turnpath.flows.runtime.reporting.{name}", lambda *_: None)
    for stage in (check_answers, rank, score_ranking):
        for name in vars(stage).keys() & {"report_counts"}:
            monkeypatch.setattr(stage, name, lambda *_: None)
        stage.run(job)
    assert json.loads((tmp_path / "scores.json").read_text())["R@2"] == 0.5
