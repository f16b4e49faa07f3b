import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from stm.config import ModelConfig
from stm.data.batching import collate, collate_shared, group_by_conversation
from stm.data.examples import read_corpus
from stm.data.pretrained import ngrams
from stm.data.speakers import profile_passages, speaker_roles
from stm.inference.explanation import matching_cubes
from stm.losses import hybrid_loss, sample_hard_negatives
from stm.model.folder import save_models
from stm.training import ranking_loss
from tests.noesis_files import example, write_tables
from tests.stm.support import HYBRID, corpus_of, planted, scores_of, small_config, untrained
from turnpath import TurnpathError, load_ranker

PROFILE = {
    "Aggregated": {"ClassSize": "small"},
    "Courses": {
        "Prior": [{"offering": "EECS280-Fall-2015", "instructor": "NA"}, {"offering": "MATH215"}],
        "Suggested": [{"offering": "EECS281-Winter-2016"}],
    },
    "Term": {"Year": 2016},
    "Standing": "Junior",
}


@pytest.fixture
def model(encoder_folder):
    model = untrained(small_config(encoder_folder, **HYBRID))
    # It starts at zero, which would hide the cube.
    torch.nn.init.normal_(model.network.block.to_score.weight, std=0.1)
    return model


def test_roles_follow_recency_and_the_opener_whatever_the_names():
    assert speaker_roles(["b", "a", "b", "c", "d", "e", "a"]).tolist() == [0, 3, 0, 4, 6, 6, 3]
    assert (
        speaker_roles([None] * 3).tolist() == speaker_roles(["x", "y", "x"]).tolist() == [1, 2, 1]
    )


def test_a_profile_gives_its_courses_but_not_what_test_files_lack():
    passages = profile_passages(json.dumps(PROFILE))
    assert passages == {8: "EECS281", 9: "EECS280, MATH215", 10: "2016, Junior"}
    assert profile_passages(json.dumps("likes maths")) == {10: "likes maths"}
    assert profile_passages(None) == profile_passages("{}") == {}


def test_speakers_and_profile_count_alike_in_a_file_and_the_api(model, encoder_folder, tmp_path):
    context, offered, names = ["w1 w2", "w3", "w4"], ["w3 EECS281", "w5"], ["Ana", "Ben", "Ben"]
    entry = example(1, context, offered) | {"profile": PROFILE}
    for message, name in zip(entry["messages-so-far"], names, strict=True):
        message["speaker"] = name
    write_tables(tmp_path, "test", entry)
    corpus = read_corpus(tmp_path, "test")
    save_models([model], tmp_path / "model")
    ranker = load_ranker(tmp_path / "model")

    def scores(**given):
        return [
            c.score for c in sorted(ranker.rank(context, offered, **given), key=lambda c: c.index)
        ]

    both = scores(speakers=names, profile=PROFILE)
    assert both == pytest.approx(scores_of(model, corpus, tmp_path)[0].tolist(), abs=1e-4)
    assert both != pytest.approx(scores(speakers=names), abs=1e-3)
    assert both != pytest.approx(scores(profile=PROFILE), abs=1e-3)
    assert len(corpus.with_chosen_turns(ModelConfig()).examples[0].context) == 3
    with pytest.raises(TurnpathError, match="2 speakers for 3 messages"):
        scores(speakers=names[:2])


def test_overlaps_equal_those_of_plain_sets(model):
    texts = [
        "try Ndiswrapper!!",
        "ndiswrappers, try it",
        "",
        "Größe 12 :-)",
        "no 12 :-)",
        "x" * 999,
    ]
    hashes = model.read(texts, None).take(np.arange(len(texts))).layers[1]
    model.network.overlap.count([hashes[:2], hashes[2:]])
    found = model.network.overlap(hashes[:4], hashes[1:])
    for kind in range(3):
        sets = [set(ngrams(text)[kind]) for text in texts]

        def dot(left, right, sets=sets):
            counts = (sum(item in own for own in sets) for item in left & right)
            return sum((math.log(8 / (count + 1)) / math.log(8)) ** 2 for count in counts)

        for row, left in enumerate(sets[:4]):
            for column, right in enumerate(sets[1:]):
                cosine = dot(left, right) / (math.sqrt(dot(left, left) * dot(right, right)) or 1)
                expected = [5 * cosine, 2 * math.log1p(dot(left, right))]
                own = found[row, column, 2 * kind : 2 * kind + 2].tolist()
                assert own == pytest.approx(expected, abs=1e-4)


def test_an_example_learns_nothing_from_later_ones_of_its_conversation(model):
    messages = ["w1 w2", "w3", "w4 w5 w6", "w7"]
    corpus = corpus_of([(messages[:n], [messages[n], "w9", "w8 w1"], [0]) for n in (1, 2, 3)])
    texts = model.read(corpus.texts, None)
    together, alone = (
        hybrid_loss(model.network, *collate_shared(examples, texts), hard_negatives=2)
        for examples in (corpus.examples, corpus.examples[:1])
    )
    torch.testing.assert_close(together[:1], alone)


def test_with_every_negative_the_cube_is_trained_on_the_plain_softmax(model, monkeypatch):
    corpus, seen = planted(20, 0), []
    texts = model.read(corpus.texts, None)
    plain = ranking_loss(model.network, collate(corpus.examples, texts))
    monkeypatch.setattr(
        "stm.losses.cross_entropy", lambda network, logits, batch: seen.append(logits) or 0
    )
    (batch,) = collate_shared(corpus.examples, texts)
    hybrid_loss(model.network, batch, hard_negatives=9)
    torch.testing.assert_close(-seen[1].log_softmax(1)[batch.right], plain, atol=1e-4, rtol=0)


def test_hard_negatives_are_wrong_likely_and_weigh_as_much_as_all():
    torch.manual_seed(0)
    scores = torch.tensor([9.0, math.log(8), 0, 0, -math.inf]).repeat(2000, 1)
    wrong = torch.tensor([False, True, True, True, False]).repeat(2000, 1)
    hard, log_weight = sample_hard_negatives(scores, wrong, 1)
    assert hard.float().mean(0).tolist() == pytest.approx([0, 0.8, 0.1, 0.1, 0], abs=0.03)
    torch.testing.assert_close((scores + log_weight)[hard].exp(), torch.full((2000,), 10.0))


def test_batches_hold_each_example_once_in_runs_of_a_conversation():
    examples = [
        replace(e, conversation=n // 12, place=-n) for n, e in enumerate(planted(36, 0).examples)
    ]
    batches = group_by_conversation(examples, 8, random.Random(0))
    order = [int(e.id) for batch in batches for e in batch]
    assert list(map(len, batches)) == [8, 8, 8, 8, 4]
    runs = [order[start : start + 4] for start in range(0, 36, 4)]
    assert runs != sorted(runs) == [list(range(n + 3, n - 1, -1)) for n in range(0, 36, 4)]


def test_it_runs_on_another_device_and_in_mixed_precision(model, monkeypatch):
    corpus, network = planted(4, 0), model.network
    texts = model.read(corpus.texts, None)
    (batch,) = collate_shared(corpus.examples, texts)
    with torch.autocast("cpu"), torch.backends.mkldnn.flags(enabled=False):
        mixed = hybrid_loss(network, batch, 9)
        mixed.sum().backward()
    torch.testing.assert_close(mixed, hybrid_loss(network, batch, 9), rtol=0.1, atol=0.1)
    encoded = network.encode_candidates(batch.candidates).to(torch.device("meta"))
    # Finding the distinct n-grams needs their values, which meta tensors lack.
    monkeypatch.setattr(network.overlap, "forward", lambda a, b: a.new_zeros(len(a), len(b), 6))
    assert network.to("meta")(replace(batch.pairs, messages=encoded), encoded).shape == (20,)


def test_its_cubes_can_be_shown(model):
    assert matching_cubes(model, ["w1"] * 5, ["w1 w2", "w3"]).shape == (2, 4, 5, 3, 3)


def test_it_needs_a_pretrained_encoder():
    with pytest.raises(ValueError, match="hybrid needs pretrained"):
        ModelConfig(name="hybrid")
