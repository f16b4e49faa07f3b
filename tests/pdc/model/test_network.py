import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pdc.batching import MAX_TARGETS, collate, make_row, training_rows
from tests.support import STREAMS, VOCABULARY, random_dialogue, random_network, random_turn

SEEDS = st.integers(0, 10_000)


def whole(*dialogues):
    return collate(training_rows(dialogues, VOCABULARY))


@settings(max_examples=20)
@given(SEEDS, st.booleans(), st.booleans(), st.sampled_from([STREAMS, {}]))
def test_a_whole_dialogue_batch_gives_each_turn_its_loss_alone(seed, true_paths, extras, streams):
    network = random_network(seed, streams, copy_words=extras, encoder_layers=int(extras))
    dialogues = [random_dialogue(seed + offset, streams=streams) for offset in range(3)]
    together = network(whole(*dialogues), true_paths, 0.1)
    for index, dialogue in enumerate(dialogues):
        for slot in range(len(dialogue.turns)):
            alone = network(collate([make_row(dialogue, [slot + 1], VOCABULARY)]), true_paths, 0.1)
            for name, values in vars(together).items():
                expected = getattr(alone, name)[0, 0]
                torch.testing.assert_close(values[index, slot], expected, atol=1e-3, rtol=1e-4)
        padding = slice(len(dialogue.turns), None)
        assert not any(values[index, padding].any() for values in vars(together).values())


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 5))
def test_no_turn_sees_its_answer_or_a_later_turn_within_a_batch(seed, turn):
    network, dialogue = random_network(seed), random_dialogue(seed, turns=6)

    def first_word_and_path():
        batch = whole(dialogue)
        context, answers = network.encode(batch), batch.answers
        paths = network.path_generator.generate(batch, context)
        sources = network.sources(batch, context, paths, answers.turns)
        x = network.embed(answers.words, answers.positions)
        log_p = network.next_word(network.decoder(x, answers.turns, sources), sources)
        return log_p[answers.turns == turn][0], [n for n in paths[0, turn - 1].tolist() if n]

    before = first_word_and_path()
    draw, current = random.Random(seed), dialogue.turns[turn - 1]
    current.answer, current.edges = ["w1"] * 7, list(range(1, turn))
    for number in range(turn + 1, 7):
        dialogue.turns[number - 1] = random_turn(draw, number, dialogue.turns)
    torch.testing.assert_close(first_word_and_path(), before, atol=1e-4, rtol=1e-4)


@settings(max_examples=20)
@given(SEEDS)
def test_graph_convolution_equals_equation_12_written_out(seed):
    network, dialogue = random_network(seed), random_dialogue(seed)
    batch, layer = whole(dialogue), network.propagation
    context = network.encode(batch)
    fast = layer.over_graph(batch, context)
    for t, turn in enumerate(dialogue.turns, start=1):
        m = {k: context.past[0, k] for k in range(1, t)} | {t: context.current[0, t - 1]}
        edges = {(k, j) for k in range(1, t) for j in dialogue.turns[k - 1].edges}
        edges |= {(t, j) for j in turn.question_edges}
        e_k = {}
        for k in m:
            near = [j for j in m if j == k or (k, j) in edges or (j, k) in edges]
            messages = [(layer.f_receiver(m[k]) + layer.f_sender(m[j])).relu() for j in near]
            e_k[k] = sum(messages) / len(near)
        e = sum(e_k.values()) / t
        for k in m:
            plain = layer.graph_norm(m[k] + layer.g(torch.cat([m[k], e_k[k], e])))
            torch.testing.assert_close(fast[0, t - 1, k], plain, atol=1e-4, rtol=1e-4)


def test_generated_paths_follow_the_graph_in_a_long_dialogue():
    network, dialogue = random_network(), random_dialogue(1, turns=40)
    batch = whole(dialogue)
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


def test_gradients_reach_every_parameter():
    network = random_network().train()
    losses = network(whole(*map(random_dialogue, range(4))), true_paths=True)
    (losses.answer.sum() + losses.path.sum()).backward()
    for name, parameter in network.named_parameters():
        assert parameter.grad.isfinite().all() and parameter.grad.any(), name


@pytest.mark.parametrize("source", ["history", "caption", "question", "video", "edges", "path"])
def test_every_source_bears_on_the_answer(source):
    network, dialogue = random_network(), random_dialogue(3, turns=3)
    dialogue.turns[1].edges = []
    last = dialogue.turns[2]
    last.question_edges, last.paths = [1, 2], [[3, 1]]
    before = network(whole(dialogue), true_paths=True).answer[0, 2].item()
    match source:
        case "history":
            dialogue.turns[1].answer.append("w1")
        case "caption":
            dialogue.caption.append("w1")
        case "question":
            last.question.append("w1")
        case "video":
            dialogue.video["rgb"] *= -1
        case "edges":
            dialogue.turns[1].edges = [1]
        case "path":
            last.paths = [[3, 2]]
    assert abs(network(whole(dialogue), true_paths=True).answer[0, 2].item() - before) > 1e-3


def test_tied_paths_are_drawn_evenly():
    dialogue = random_dialogue(0, turns=3)
    dialogue.turns[2].paths = [[3, 2], [3, 1]]
    rows, draw = training_rows([dialogue], VOCABULARY), random.Random(0)
    assert 80 < sum(collate(rows, draw).paths[0, 2, 1].item() == 1 for _ in range(200)) < 120
