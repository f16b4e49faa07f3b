import random

import numpy as np
import pytest
import torch

from stm.data.batching import collate
from stm.training import ranking_loss
from tests.stm.support import EVERY_NETWORK, corpus_of, scores_of, sentence, small_config, untrained


@pytest.fixture(params=EVERY_NETWORK)
def model(request, encoder_folder):
    return untrained(small_config(encoder_folder, **EVERY_NETWORK[request.param]))


def random_examples(seed):
    rng = random.Random(seed)

    def texts(count):
        return [sentence(rng, rng.choice([0, 1, 2, 3, 7, 20, 60])) for _ in range(count)]

    return [(texts(turns), texts(options), [0]) for turns, options in ((1, 3), (4, 1), (12, 5))]


def test_a_score_depends_on_no_padding_other_candidate_or_order(model, tmp_path):
    examples = random_examples(0)
    together = scores_of(model, corpus_of(examples), tmp_path)
    turned = [(context, offered[::-1], [0]) for context, offered, _ in examples[::-1]]
    backwards = scores_of(model, corpus_of(turned), tmp_path)[::-1]
    assert np.ptp(np.concatenate(together)) > 1e-3
    for (context, offered, _), scores, other_way in zip(examples, together, backwards, strict=True):
        alone = [
            scores_of(model, corpus_of([(context, [c], [0])]), tmp_path)[0][0] for c in offered
        ]
        np.testing.assert_allclose(scores, alone, atol=1e-4)
        np.testing.assert_allclose(scores, other_way[::-1], atol=1e-4)


@pytest.mark.parametrize("name", [name for name in EVERY_NETWORK if name != "tfidf"])
def test_gradients_reach_every_parameter(name, encoder_folder, tmp_path):
    model = untrained(small_config(encoder_folder, **EVERY_NETWORK[name]))
    corpus = corpus_of(random_examples(1))
    corpus = corpus.with_chosen_turns(model.network.config)
    batch = collate(corpus.examples, model.read(corpus.texts, tmp_path / "features"))
    adam = torch.optim.Adam(model.network.parameters())
    # Some weights start at zero, and stop gradients until they have moved. Hybrid has two in a row.
    for _ in range(3 if name == "hybrid" else 2):
        adam.zero_grad()
        ranking_loss(model.network, batch).sum().backward()
        adam.step()
    # What is added to every score alike has no say in a softmax.
    trained = (item for item in model.network.named_parameters() if item[1].requires_grad)
    weights = (item for item in trained if "to_score.bias" not in item[0])
    assert [name for name, weight in weights if weight.grad is None or not weight.grad.any()] == []


@pytest.mark.parametrize("name", ["gru", "dme_smn", "dam"])
def test_every_turn_slot_and_word_position_can_change_the_score(name, encoder_folder, tmp_path):

    model = untrained(small_config(encoder_folder, **EVERY_NETWORK[name]))
    rng = random.Random(0)
    corpus = corpus_of([([sentence(rng, 50) for _ in range(9)], [sentence(rng, 50)], [0])])
    batch = collate(corpus.examples, model.read(corpus.texts, tmp_path / "features"))
    seen = []

    def keep(_module, _inputs, embedded):
        embedded.retain_grad()
        seen.append(embedded)

    model.network.embedding.register_forward_hook(keep)
    # Silenced, an encoder can't carry a word's effect to another position.
    for key, weight in model.network.named_parameters():
        if key.startswith(("encoder", "gru")) and "norm" not in key:
            weight.data.zero_()
    model.network(batch.pairs, model.network.encode_candidates(batch.candidates)).backward()
    assert [len(words) for words in seen] == [50, 9 * 50]
    assert all(words.grad.any(dim=1).all() for words in seen)


@torch.no_grad()
def test_dam_crosses_each_turn_with_each_candidate(encoder_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("stm.model.baselines.dam._IMAGES_PER_PASS", 5)
    model = untrained(small_config(encoder_folder, name="dam"))
    network, corpus = model.network, corpus_of(random_examples(2))
    corpus = corpus.with_chosen_turns(network.config)
    batch = collate(corpus.examples, model.read(corpus.texts, tmp_path / "features"))
    pairs, seen = batch.pairs, []
    network.block.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    messages, candidates = map(network.encode_candidates, (pairs.messages, batch.candidates))
    network(pairs, candidates)
    cubes = seen[0].dense(50, 9, 50)[..., -1]

    def attended(block, queries, keys):
        return block(queries, (queries @ keys.T / keys.shape[1] ** 0.5).softmax(1) @ keys)

    turns, options = (x.layers[-1].split(x.lengths.tolist()) for x in (messages, candidates))
    expected = torch.zeros_like(cubes)
    for cube, context, offered in zip(
        expected, pairs.contexts[pairs.owners], pairs.offered, strict=True
    ):
        for slot, message in enumerate(context[context >= 0]):
            left = attended(network.to_turn[-1], options[offered], turns[message])
            right = attended(network.to_candidate[-1], turns[message], options[offered])
            cube[: len(left), slot, : len(right)] = left @ right.T / left.shape[1] ** 0.5
    torch.testing.assert_close(cubes, expected)


def test_the_latest_turn_keeps_its_slot_and_only_nine_count(encoder_folder, tmp_path):
    model, rng = untrained(small_config(encoder_folder)), random.Random(0)
    context = [sentence(rng, 5) for _ in range(11)]
    contexts = (context, context[2:], context[3:], [*context[2:-2], context[-1], context[-2]])
    corpus = corpus_of([(context, [context[-1]], [0]) for context in contexts])
    eleven, nine, eight, swapped = np.concatenate(scores_of(model, corpus, tmp_path))
    assert eleven == pytest.approx(nine, abs=1e-6)
    assert min(abs(eight - nine), abs(swapped - nine)) > 1e-5


def test_two_uses_of_a_word_with_no_vector_match(encoder_folder, tmp_path):
    model = untrained(small_config(encoder_folder))
    texts = model.read(["ndiswrapper", "xorgconf", "Ndiswrapper", "w1"], tmp_path)
    vectors = model.network.embedding(texts.take(np.arange(4)))
    _, other, same, known = torch.cosine_similarity(vectors[:1], vectors).tolist()
    assert same == pytest.approx(1)
    assert max(abs(other), abs(known)) < 0.5
