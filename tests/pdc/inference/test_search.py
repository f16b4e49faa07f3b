from dataclasses import replace

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_pdc import beam_search
from dialogcore.text.vocabulary import END
from pdc.config import SearchConfig
from pdc.data.batching import collate
from pdc.inference.search import decode
from tests.pdc.support import random_dialogue, random_network

SEEDS = st.integers(0, 10_000)


def plain_beam_search(network, row, config, gpt2):
    return beam_search(network, row, config, end_of_text(network) if gpt2 else END)


def end_of_text(network):
    return network.decoder.model.config.eos_token_id


def last_turns(seed, network):
    dialogues = [random_dialogue(seed + offset) for offset in range(3)]
    return [network.rows(d, [len(d.turns)])[0] for d in dialogues]


def apt_to_end(network, gpt2):
    with torch.no_grad():
        if gpt2:
            model = network.decoder.model.body
            model.ln_f.bias += 4 * model.wte.weight[end_of_text(network)]
        else:
            network.decoder.word_bias[END] += 2
    return network


@settings(max_examples=8)
@given(SEEDS, st.sampled_from([1, 3]), st.sampled_from([0, 1]), st.booleans())
def test_cached_batched_decoding_equals_plain_decoding(gpt2, seed, beam_size, penalty, extras):
    network = apt_to_end(random_network(seed, gpt2=gpt2, copy_words=extras), gpt2)
    rows = last_turns(seed, network)
    config = SearchConfig(beam_size, max_words=5, length_penalty=penalty)
    expected = [plain_beam_search(network, row, config, gpt2) for row in rows]
    assert [found.beams for found in decode(network, collate(rows), config)] == expected


def test_dialogues_that_end_early_leave_the_batch_and_change_no_other(gpt2, monkeypatch):
    network = apt_to_end(random_network(gpt2=gpt2), gpt2)
    rows = [row for seed in range(0, 30, 3) for row in last_turns(seed, network)]
    config, sizes, start = (
        SearchConfig(1, max_words=8),
        [],
        network.decoder.start_search,
    )
    alone = [decode(network, collate([row]), config)[0] for row in rows]

    def watched_start(*arguments):
        state = start(*arguments)
        step = state.step
        state.step = lambda words: sizes.append(len(words)) or step(words)
        return state

    monkeypatch.setattr(network.decoder, "start_search", watched_start)
    assert decode(network, collate(rows), config) == alone
    assert sizes[0] == len(rows) > sizes[-1]


def test_beam_may_be_wider_than_the_vocabulary():
    network = random_network()
    rows, config = last_turns(0, network), SearchConfig(40, max_words=1)
    expected = [plain_beam_search(network, row, config, None) for row in rows]
    assert [found.beams for found in decode(network, collate(rows), config)] == expected


def test_true_paths_are_followed_only_when_asked():
    network, dialogue = random_network(), random_dialogue(0, turns=5)
    dialogue.turns[4].question_edges, dialogue.turns[4].paths = [1], [[5, 1]]
    batch = collate(network.rows(dialogue, [5]))
    # So that the generator can't find that path by itself.
    batch.question_edges.fill_(False)
    assert decode(network, batch, SearchConfig())[0].path == [5]
    assert decode(network, batch, SearchConfig(), oracle=True)[0].path == [5, 1]
    wrong = decode(network, batch, SearchConfig(wrong_paths=True), oracle=True)[0].path
    assert wrong in ([5, 2], [5, 3], [5, 4])


@settings(max_examples=10)
@given(SEEDS)
def test_a_wide_path_beam_finds_the_likeliest_of_all_paths(seed):
    network, dialogue = random_network(seed), random_dialogue(seed, turns=5)
    batch = collate(network.rows(dialogue, [5]))
    context = network.encode(batch)

    def paths_from(path, steps):
        yield path
        for step in steps:
            yield from paths_from([*path, step], dialogue.turns[step - 1].edges)

    def loss(path):
        following = replace(batch, paths=torch.tensor([[path]]))
        return network.path_generator.losses(following, context).sum()

    best = min(paths_from([5], dialogue.turns[4].question_edges), key=loss)
    assert decode(network, batch, SearchConfig(1, 1, path_beam_size=16))[0].path == best
