import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.networks.dropout import Dropout
from pdc.data.batching import MAX_TARGETS, collate, collate_by_length, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.data.rows import with_sampled_paths
from pdc.model.decoders.mtn import MtnDecoder
from pdc.model.decoders.protocol import Decoder
from tests.pdc.support import STREAMS, random_dialogue, random_network, random_turn, word_rows

SEEDS = st.integers(0, 10_000)


VARIANTS = [
    {},
    {"copy_words": False, "encoder_layers": 0, "edges": "temporal"},
    {"graph_propagation": False},
    {"path_propagation": False},
    {"graph_propagation": False, "path_propagation": False},
    {"paths": "random"},
    {"paths": "last"},
    {"paths": "latest_link", "copy_history": True, "turn_vectors": "words"},
    {"paths": "relevance", "copy_history": True, "history": "path"},
]


def whole(network, *dialogues):
    return collate(training_rows(dialogues, network.rows))


@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=4)
@given(SEEDS, st.booleans(), st.sampled_from([STREAMS, {}]))
def test_a_whole_dialogue_batch_gives_each_turn_its_loss_alone(
    gpt2, variant, seed, true_paths, streams
):
    network = random_network(seed, streams, gpt2=gpt2, **variant)
    dialogues = [random_dialogue(seed + offset, streams=streams) for offset in range(3)]
    together = network(whole(network, *dialogues), true_paths, 0.1)
    for index, dialogue in enumerate(dialogues):
        for slot in range(len(dialogue.turns)):
            alone = network(collate(network.rows(dialogue, [slot + 1])), true_paths, 0.1)
            for name, values in vars(together).items():
                expected = getattr(alone, name)[0, 0]
                torch.testing.assert_close(values[index, slot], expected, atol=1e-3, rtol=1e-4)
        padding = slice(len(dialogue.turns), None)
        assert not any(values[index, padding].any() for values in vars(together).values())


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 5))
def test_no_turn_sees_its_answer_or_a_later_turn_within_a_batch(gpt2, seed, turn):
    network, dialogue = random_network(seed, gpt2=gpt2), random_dialogue(seed, turns=6)

    def first_word_and_path():
        batch = whole(network, dialogue)
        context = network.encode(batch)
        paths = network.choose_paths(batch, context)
        log_p = network.decoder(batch, context, network.propagation(batch, context, paths))
        return log_p[batch.answers.turns[0] == turn][0], [
            n for n in paths[0, turn - 1].tolist() if n
        ]

    before = first_word_and_path()
    rng, current = random.Random(seed), dialogue.turns[turn - 1]
    current.answer, current.edges = ["wb"] * 7, list(range(1, turn))
    for number in range(turn + 1, 7):
        dialogue.turns[number - 1] = random_turn(rng, number, dialogue.turns)
    torch.testing.assert_close(first_word_and_path(), before, atol=1e-4, rtol=1e-4)


@settings(max_examples=20)
@given(SEEDS, st.sampled_from(["two_way", "temporal"]))
def test_graph_convolution_equals_equation_12_written_out(seed, direction):
    network, dialogue = random_network(seed, edges=direction), random_dialogue(seed)
    batch, layer = whole(network, dialogue), network.propagation.over_graph
    context = network.encode(batch)
    graphs, _ = network.propagation(batch, context, batch.paths)
    fast = graphs.states.unflatten(1, (len(dialogue.turns), -1))
    for t, turn in enumerate(dialogue.turns, start=1):
        m = {k: context.past[0, k] for k in range(1, t)} | {t: context.current[0, t - 1]}
        edges = {(k, j) for k in range(1, t) for j in dialogue.turns[k - 1].edges}
        edges |= {(t, j) for j in turn.question_edges}
        edges |= {(j, k) for k, j in edges if direction == "two_way"}
        e_k = {}
        for k in m:
            near = [j for j in m if j == k or (k, j) in edges]
            messages = [(layer.f_receiver(m[k]) + layer.f_sender(m[j])).relu() for j in near]
            e_k[k] = sum(messages) / len(near)
        e = sum(e_k.values()) / t
        for k in m:
            plain = layer.norm(m[k] + layer.g(torch.cat([m[k], e_k[k], e])))
            torch.testing.assert_close(fast[0, t - 1, k - 1], plain, atol=1e-4, rtol=1e-4)


def test_generated_paths_follow_the_graph_in_a_long_dialogue():
    network, dialogue = random_network(), random_dialogue(1, turns=40)
    batch = whole(network, dialogue)
    assert batch.targets.shape == (3, MAX_TARGETS)
    generated = network.path_generator.generate(batch, network.encode(batch)).flatten(0, 1)[:40]
    paths = [[turn for turn in path if turn] for path in generated.tolist()]
    assert max(map(len, paths)) > 2
    for number, path in enumerate(paths, start=1):
        assert path[0] == number
        allowed = dialogue.turns[number - 1].question_edges
        for step in path[1:]:
            assert step in allowed
            allowed = dialogue.turns[step - 1].edges


@pytest.mark.parametrize("variant", VARIANTS)
def test_gradients_reach_every_parameter(gpt2, variant):
    network = random_network(gpt2=gpt2, **variant).train()
    losses = network(whole(network, *map(random_dialogue, range(4))), true_paths=True)
    (losses.answer + losses.path + losses.question).sum().backward()
    for name, parameter in network.named_parameters():
        # GPT-2 reads the history itself, and only turn vectors and learned paths read its states.
        is_unread = not network.config.reads_graph or variant.get("turn_vectors") == "words"
        if gpt2 and is_unread and "history_norm" in name:
            continue
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


@pytest.mark.parametrize("source", ["history", "caption", "question", "video", "edges", "path"])
def test_every_source_bears_on_the_answer(gpt2, source):
    network, dialogue = random_network(gpt2=gpt2), random_dialogue(3, turns=3)
    dialogue.turns[1].edges = []
    last = dialogue.turns[2]
    last.question_edges, last.paths = [1, 2], [[3, 1]]
    before = network(whole(network, dialogue), true_paths=True).answer[0, 2].item()
    match source:
        case "history":
            dialogue.turns[1].answer.append("wb")
        case "caption":
            dialogue.caption.append("wb")
        case "question":
            last.question.append("wb")
        case "video":
            dialogue.video["rgb"] *= -1
        case "edges":
            dialogue.turns[1].edges = [1]
        case "path":
            last.paths = [[3, 2]]
    after = network(whole(network, dialogue), true_paths=True).answer[0, 2].item()
    assert abs(after - before) > 1e-4


@pytest.mark.parametrize("copy_words", [True, False])
@pytest.mark.parametrize("smoothing", [0.0, 0.3])
def test_the_fused_loss_and_its_gradients_equal_those_of_the_log_probabilities(
    copy_words, smoothing
):
    network = random_network(copy_words=copy_words)
    batch, found = whole(network, *map(random_dialogue, range(4))), []
    for losses in (MtnDecoder.losses, Decoder.losses):
        context = network.encode(batch)
        propagated = network.propagation(batch, context, batch.paths)
        values = losses(network.decoder, batch, context, propagated, smoothing)
        found.append((values, torch.autograd.grad(values.mean(), [*network.decoder.parameters()])))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_dropout_keeps_its_rate_and_the_mean_and_follows_the_seed():
    dropout, ones = Dropout(0.2), torch.ones(50_001, 3)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert first.unique().tolist() == pytest.approx([0, 1.25], rel=1e-4)
    assert first.mean(0).tolist() == pytest.approx([1, 1, 1], abs=0.01)
    torch.manual_seed(0)
    assert dropout(ones).equal(first) and not second.equal(first)
    assert dropout.eval()(ones).equal(ones)


def test_a_long_row_is_trained_on_apart_with_the_same_losses():
    network, dialogues = random_network(), [random_dialogue(seed) for seed in range(8)]
    dialogues[3].turns[0].answer = ["wa"] * 250
    rows = training_rows(dialogues, network.rows)
    batches = collate_by_length(rows)
    assert [len(batch.targets) for batch in batches] == [1, 7]
    apart = sum(network(batch, true_paths=False).sums() for batch in batches)
    torch.testing.assert_close(apart, network(collate(rows), true_paths=False).sums())


def test_tied_paths_are_drawn_evenly():
    dialogue = random_dialogue(0, turns=3)
    dialogue.turns[2].paths = [[3, 2], [3, 1]]
    rows, rng = training_rows([dialogue], word_rows), random.Random(0)
    assert 80 < sum(with_sampled_paths(rows[0], rng).paths[2][1] == 1 for _ in range(200)) < 120


def test_with_history_path_only_the_turns_of_the_path_bear_on_the_answer(gpt2):
    network = random_network(gpt2=gpt2, history="path", graph_propagation=False, copy_history=True)
    dialogue = random_dialogue(3, turns=4)
    dialogue.turns[3].paths, dialogue.turns[3].question_edges = [[4, 2]], [2]

    def loss_after_change(number):
        turn = dialogue.turns[number - 1]
        turn.answer = ["wb" if word == "wa" else "wa" for word in turn.answer]
        return network(whole(network, dialogue), true_paths=True).answer[0, 3].item()

    for turn in dialogue.turns:
        turn.answer.append("wc")
    before = loss_after_change(4)
    assert [loss_after_change(1), loss_after_change(3)] == pytest.approx([before] * 2, abs=1e-5)
    assert abs(loss_after_change(2) - before) > 1e-3


@pytest.mark.parametrize("copy_history", [False, True])
def test_a_word_of_the_history_alone_can_be_copied_if_asked(copy_history):
    network = random_network(streams={}, copy_history=copy_history)
    dialogue = Dialogue("D", [], [], [Turn(["wa"], ["wb"]), Turn(["wc"], ["wb"])])
    with torch.no_grad():
        network.decoder.copier.gate.bias += 50
    batch = collate(network.rows(dialogue, [2]))
    context = network.encode(batch)
    log_p = network.decoder(batch, *network.follow(batch, context, batch.paths))
    assert (log_p[0, batch.next_words[0, 0]] > -15) == copy_history


def test_turn_vectors_of_words_ignore_where_a_turn_stands():
    turn, other = Turn(["wa", "wb"], ["wc"]), Turn(["wd"] * 5, ["we"])
    for kind in ("with_positions", "words"):
        network = random_network(streams={}, turn_vectors=kind)
        batch = whole(network, Dialogue("D", [], [], [turn, other, turn, other]))
        past = network.encode(batch).past[0]
        assert past[1].allclose(past[3], atol=1e-5) == (kind == "words")


def test_paths_can_be_generated_without_dropout_in_training():
    network = random_network(dropout=0).train()
    batch = whole(network, *map(random_dialogue, range(4)))
    noisy, clean = (network(batch, False, generate_with_dropout=on) for on in (True, False))
    tested = network.eval()(batch, False)
    assert clean.answer.allclose(tested.answer) and not noisy.answer.allclose(tested.answer)
    assert not clean.path.allclose(tested.path)


@pytest.mark.parametrize("variant", [{}, VARIANTS[-1]])
def test_packing_changes_no_loss_or_gradient(variant):
    network, found = random_network(**variant), []
    batch = whole(network, *map(random_dialogue, range(4)))
    for batch.pack in (True, False):
        sums = network(batch, False, 0.1).sums()
        found.append((sums, torch.autograd.grad(sums.sum(), [*network.parameters()])))
    torch.testing.assert_close(*found, atol=1e-3, rtol=1e-4)
