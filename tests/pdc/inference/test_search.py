from dataclasses import replace
from itertools import accumulate

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_pdc import beam_search
from dialogcore.text.vocabulary import END
from pdc.config import SearchConfig
from pdc.data.batching import collate
from pdc.inference.answering import search_batches
from pdc.inference.search import decode, penalise_repeats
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


@pytest.mark.parametrize("tokens_per_pass", [1, 400])
def test_a_cpu_computes_shared_starts_once_and_no_padding_or_finished_answer(
    tiny_gpt2, monkeypatch, tokens_per_pass
):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
    monkeypatch.setattr("pdc.model.decoders.packed_search.PASS_TOKENS", tokens_per_pass)
    monkeypatch.setattr("pdc.model.decoders.packed_search._UNSEEN_KEYS", tokens_per_pass)
    plain = {"graph_propagation": False, "path_propagation": False}
    network = apt_to_end(random_network(streams={}, gpt2=tiny_gpt2, **plain), tiny_gpt2)
    dialogues = [random_dialogue(seed, 4, {}) for seed in (0, 1)]
    rows = [network.rows(d, [n])[0] for n in (2, 4, 1, 4) for d in dialogues]
    model, config, sizes = network.decoder.model, SearchConfig(3, max_words=6), []
    model.body.register_forward_pre_hook(
        lambda _, __, given: sizes.append(given["position_ids"].numel()), with_kwargs=True
    )
    found, steps = decode(network, collate(rows), config), sizes[-6:]
    prompts = [tuple(row.prompt[0]) for row in rows]
    starts = {prompt[:n] for prompt in prompts for n in range(1, len(prompt))}
    assert len(starts) < sum(sizes[:-6]) <= len(starts) + len(rows)
    assert steps[0] == len(rows) and steps[-1] == sum(
        len(beam) >= 5
        for one in decode(network, collate(rows), replace(config, max_words=5))
        for beam in one.beams
    ) < 3 * len(rows)
    model.can_pack = False
    for own, padded in zip(found, decode(network, collate(rows), config), strict=True):
        assert own == padded and own.scores == pytest.approx(padded.scores, abs=1e-4)


@pytest.mark.parametrize("beam_size", [1, 3])
def test_only_tokens_that_the_answer_keeps_are_streamed(gpt2, beam_size):
    network, early = apt_to_end(random_network(gpt2=gpt2), gpt2), 0
    for row in last_turns(0, network) + last_turns(3, network):
        starts, config = [], SearchConfig(beam_size, max_words=12)
        answer = decode(network, collate([row]), config, on_tokens=starts.append)[0].beams[0]
        assert all(start == answer[: len(start)] for start in starts)
        assert beam_size > 1 or starts[: len(answer)] == list(accumulate([n] for n in answer))
        early += any(starts[:-1])
    assert early


def test_a_long_search_does_not_attend_to_its_dropped_hypotheses(tiny_gpt2, monkeypatch):
    monkeypatch.setattr("pdc.model.decoders.packed_search._UNSEEN_KEYS", 8)
    network, keys = random_network(gpt2=tiny_gpt2), []
    network.decoder.model.body.register_forward_pre_hook(
        lambda _, __, given: keys.append(given["packed_pass"].segments[0].visible.size(1)),
        with_kwargs=True,
    )
    (found,) = decode(network, collate(last_turns(0, network)[:1]), SearchConfig(5, max_words=40))
    starts = {tuple(beam[:n]) for beam in found.beams for n in range(40)}
    assert len(found.beams[0]) == 40
    assert keys[-1] - keys[0] < len(starts) + 8 + 5 * 5 < 5 * 40


@pytest.mark.parametrize(
    ("form", "beam_size", "loops"),
    [("as_given", 3, False), ("as_given", 1, True), ("avsd", 3, True)],
)
def test_beam_search_leaves_a_loop_except_on_avsd(tiny_gpt2, form, beam_size, loops):
    network = random_network(gpt2=tiny_gpt2, text_form=form)
    with torch.no_grad():
        body = network.decoder.model.body
        body.ln_f.weight.zero_()
        body.ln_f.bias.copy_(4 * body.wte.weight[50] / body.wte.weight[50].square().sum())
    rows = last_turns(0, network)
    for found in decode(network, collate(rows), SearchConfig(beam_size, max_words=30)):
        assert (found.beams[0] == [50] * 30) == loops


@pytest.mark.parametrize(
    ("endings", "charges"),
    [([], {}), ([5, 6], {}), ([5, 5], {5: 1}), ([5, 6, 6, 5, 6], {5: 1, 6: 2})],
)
def test_a_run_costs_more_with_each_repeat_after_the_first(endings, charges):
    words = [7, *(token for ending in endings for token in (1, 2, 3, ending)), 1, 2, 3]
    log_p = torch.zeros(1, 2, 8)
    penalise_repeats(log_p, torch.tensor([[words, [*words[:-3], 4, 2, 3]]]))
    assert (-log_p[0]).tolist() == [[charges.get(token, 0) for token in range(8)], [0] * 8]


def test_a_dialogues_rows_can_share_a_batch():
    network = random_network()
    dialogues = [replace(random_dialogue(n, turns=6), dialogue_id=str(n)) for n in range(16)]
    rows = [network.rows(dialogue, [n])[0] for n in range(1, 7) for dialogue in dialogues]
    for by_dialogue in (False, True):
        batches = list(search_batches(rows, SearchConfig(), by_dialogue))
        counts = [len({row.dialogue.dialogue_id for row in batch}) for batch in batches]
        assert sum(map(len, batches)) == len(rows) and (counts == [8, 8]) == by_dialogue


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
