import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.vocabulary import ANSWER, END
from pdc.batching import collate, make_row
from pdc.model.config import SearchConfig
from pdc.model.search import decode
from tests.support import VOCABULARY, random_dialogue, random_network


@torch.no_grad()
def plain_beam_search(network, row, config):
    """One dialogue and one hypothesis at a time, with nothing cached."""
    batch = collate([row])
    context = network.encode(batch)
    paths = network.path_generator.generate(batch, context)
    beams = [(0.0, [])]
    for _ in range(config.max_words):
        extended = []
        for total, words in beams:
            if words[-1:] == [END]:
                extended.append((total, words))
                continue
            prefix = torch.tensor([[ANSWER, *words]])
            turns = batch.targets.expand_as(prefix)
            sources = network.sources(batch, context, paths, turns)
            x = network.embed(prefix, torch.arange(prefix.size(1))[None])
            log_p = network.next_word(network.decoder(x, turns, sources), sources)[0, -1].tolist()
            allowed = range(END if words else END + 1, len(VOCABULARY))
            extended += [(total + log_p[word], [*words, word]) for word in allowed]
        extended.sort(key=lambda beam: -beam[0] / len(beam[1]) ** config.length_penalty)
        beams = extended[: config.beam_size]
    return paths[0, 0].tolist(), [word for word in beams[0][1] if word != END]


def last_turns(seed):
    dialogues = [random_dialogue(seed + offset) for offset in range(3)]
    return [make_row(dialogue, [len(dialogue.turns)], VOCABULARY) for dialogue in dialogues]


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.sampled_from([1, 3]), st.sampled_from([0, 1]), st.booleans())
def test_cached_batched_decoding_equals_plain_decoding(seed, beam_size, penalty, copy_words):
    network, rows = random_network(seed, copy_words=copy_words), last_turns(seed)
    network.decoder.word_bias.data[END] += 2
    config = SearchConfig(beam_size, max_words=6, length_penalty=penalty)
    expected = [plain_beam_search(network, row, config) for row in rows]
    assert decode(network, collate(rows), config) == expected


def test_beam_may_be_wider_than_the_vocabulary():
    network, rows, config = random_network(), last_turns(0), SearchConfig(40, max_words=2)
    expected = [plain_beam_search(network, row, config) for row in rows]
    assert decode(network, collate(rows), config) == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_decodes_as_the_cpu_does():
    network, batch = random_network(), collate(last_turns(0))
    expected = decode(network, batch, SearchConfig())
    assert decode(network.cuda(), batch.to(torch.device("cuda")), SearchConfig()) == expected
