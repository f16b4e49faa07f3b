import pytest
import torch
from transformers import GPT2LMHeadModel

from benchmarks.plain_pdc import beam_search
from dialogcore.errors import TurnpathError
from pdc.config import ModelConfig, SearchConfig
from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.inference.search import decode
from pdc.model.decoders.prompts import PromptTokenizer
from pdc.model.folder import SavedModel, load_model, save_model
from pdc.model.network import PDC
from tests.pdc.support import (
    VOCABULARY,
    random_dialogue,
    random_network,
    write_causal_model,
    write_gpt2,
)
from tests.support import ENCODER

DISTIL = "distilbert/distilgpt2"
TURNS = [
    Turn(["who", "is", "there", "?"], ["a", "man", "."], paths=[[1]]),
    Turn(["what", "'s", "he", "doing", "?"], ["he", "isn", "'t", "moving", "."], paths=[[2]]),
]


# The largest error in an answer token's log probability, by whether bfloat16 is used.
TOLERANCE = {False: 2e-4, True: 0.15}


@pytest.fixture(scope="module")
def distil():
    config = ModelConfig(decoder="pretrained", graph_propagation=False, path_propagation=False)
    return PDC(config, VOCABULARY, {}).eval()


@pytest.fixture(scope="module")
def published(distil):
    """The last answer's tokens, and the published model's log probability of each."""
    prompts = distil.decoder.prompts
    text = "a man sits.\nQ: who is there?\nA: a man.\nQ: what's he doing?\nA: he isn't moving."
    tokens = torch.tensor([*prompts.tokenizer.encode(text), prompts.config.eos_token_id])
    with torch.no_grad():
        logits = GPT2LMHeadModel.from_pretrained(DISTIL)(tokens[None]).logits[0]
    return tokens[-6:], logits[-7:-1].log_softmax(-1).gather(1, tokens[-6:, None])


@torch.no_grad()
def largest_error(network, published, answer_shift=0):
    tokens, expected = published
    dialogue = Dialogue("D", ["a", "man", "sits", "."], [], TURNS)
    batch = collate(training_rows([dialogue], network.rows))
    batch.answers.positions += answer_shift
    assert batch.next_words[0, -6:].tolist() == tokens.tolist()
    log_p = network.decoder(batch, network.encode(batch), [])[-6:]
    return (log_p.gather(1, tokens[:, None]) - expected).abs().max().item()


@pytest.mark.parametrize("bfloat16", TOLERANCE)
def test_without_graph_tokens_it_is_the_published_model_on_plain_text(
    monkeypatch, distil, published, bfloat16
):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: bfloat16)
    assert largest_error(distil, published) < TOLERANCE[bfloat16]
    assert distil.decoder.text(published[0][:-1]) == "he isn 't moving ."


def test_answers_one_position_off_exceed_the_tolerance(monkeypatch, distil, published):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
    assert largest_error(distil, published, answer_shift=1) > TOLERANCE[False]


def test_uncentred_bfloat16_logits_exceed_the_tolerance(monkeypatch, distil, published):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: True)
    monkeypatch.setattr(
        distil.decoder.model, "output_weights", distil.decoder.model.embed.weight.bfloat16
    )
    assert largest_error(distil, published) > TOLERANCE[True]


def test_a_history_too_long_keeps_the_caption_and_the_latest_turns(tmp_path):
    network, dialogue = random_network(gpt2=write_gpt2(tmp_path, 64)), random_dialogue(0, turns=12)
    dialogue.turns[11].answer = ["wa"] * 100
    rows = training_rows([dialogue], network.rows)
    assert [n for row in rows for n in row.targets] == list(range(1, 13))
    assert rows[0].tokens_cut == 0 and len(rows[0].targets) > 1
    (uncut,) = random_network(gpt2=write_gpt2(tmp_path / "long")).rows(dialogue, [12])
    kept, whole = rows[-1].prompt[0].tolist(), uncut.prompt[0].tolist()
    assert (len(kept), rows[-1].tokens_cut) == (56, len(whole) - 56 + 102 - 32)
    assert len(rows[-1].next_words) == 31
    assert kept[:2] == whole[:2] and kept[-28:] == whole[-28:]
    assert network(collate(rows), False).answer.isfinite().all()


@pytest.mark.parametrize(("name", "cause"), [(ENCODER, "a bert model"), (None, "")])
def test_what_is_no_causal_model_is_refused(tmp_path, name, cause):
    with pytest.raises(TurnpathError, match=f"pdc.model.pretrained: .* loaded .*{cause}"):
        PromptTokenizer(name or tmp_path)


ARCHITECTURES = {
    "gpt2": {},
    "llama": {"num_key_value_heads": 1},
    "gemma2": {"num_key_value_heads": 1, "head_dim": 16, "final_logit_softcapping": 2.0},
    "phi": {},
}


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)


@pytest.mark.parametrize("kind", ARCHITECTURES)
@torch.no_grad()
def test_an_architecture_trains_turns_together_as_alone_and_decodes(kind, tmp_path, float32):
    folder = write_causal_model(tmp_path / kind, kind, **ARCHITECTURES[kind])
    network = random_network(gpt2=folder)
    dialogues = [random_dialogue(0, turns=7), random_dialogue(1, turns=2)]
    together = network(collate(training_rows(dialogues, network.rows)), False).answer
    save_model(SavedModel(network, VOCABULARY, {}, {}), tmp_path / "model")
    loaded = load_model(tmp_path / "model").network
    rows = [loaded.rows(d, [n])[0] for d in dialogues for n in d.target_turns()]
    alone = torch.cat([loaded(collate([row]), False).answer[0] for row in rows])
    torch.testing.assert_close(together[together > 0], alone, atol=1e-3, rtol=1e-4)

    search, end = SearchConfig(2, max_words=3), loaded.decoder.model.config.eos_token_id
    expected = [beam_search(loaded, row, search, end) for row in rows[-2:]]
    assert [found.beams for found in decode(loaded, collate(rows[-2:]), search)] == expected


@pytest.mark.parametrize("kind", ["mamba", "bloom", "mpt"])
def test_a_model_that_cannot_keep_turns_apart_is_refused(kind, tmp_path):
    with pytest.raises(TurnpathError, match=f"a {kind} model, which doesn't follow the attention"):
        random_network(gpt2=write_causal_model(tmp_path, kind))


@pytest.mark.parametrize("next_message", [False, True])
@torch.no_grad()
def test_without_graph_tokens_an_answer_in_the_history_is_read_once(
    tiny_gpt2, float32, next_message
):
    plain = {"graph_propagation": False, "path_propagation": False}
    network, dialogue = (
        random_network(streams={}, gpt2=tiny_gpt2, **plain),
        random_dialogue(0, 4, {}),
    )
    for turn in dialogue.turns:
        turn.answer, turn.answer_is_next_message = [*turn.answer, "wa"], next_message
    alone = [network(collate(network.rows(dialogue, [n])), False).answer for n in range(1, 5)]
    (row,), lengths = network.rows(dialogue, [1, 2, 3, 4]), []
    network.decoder.model.register_forward_pre_hook(lambda _, x: lengths.append(x[0].size(1)))
    torch.testing.assert_close(network(collate([row]), False).answer, torch.cat(alone, 1))
    assert lengths == [row.prompt_size + (row.answers[1] >= (1 if next_message else 4)).sum()]


def test_frozen_weights_get_no_gradient(tiny_gpt2):
    network = random_network(gpt2=tiny_gpt2)
    network.decoder.freeze(1, embeddings=True)
    network(collate(network.rows(random_dialogue(0), [1])), False).answer.sum().backward()
    weights = network.decoder.model.body.named_parameters()
    assert {name[:3] for name, weight in weights if weight.grad is not None} == {"h.1", "ln_"}
    with pytest.raises(TurnpathError, match=r"frozen_layers is 3, but .* only 2 layers"):
        network.decoder.freeze(3, embeddings=False)


@pytest.mark.parametrize("positions", [64, 256])
def test_a_path_of_all_turns_is_read_as_the_history_is(tmp_path, float32, positions):
    settings = {"paths": "last", "last_turns": 11, "graph_propagation": False}
    folder, dialogue, found = write_gpt2(tmp_path, positions), random_dialogue(0, turns=12), []
    for history in ("all", "path"):
        model = SavedModel(
            random_network(gpt2=folder, history=history, **settings), VOCABULARY, {}, {}
        )
        found += answer_rows(model, model.rows(dialogue, [12]), SearchConfig(2, max_words=2))
    assert found[1].tokens_cut == found[0].tokens_cut
    # Where they don't fit, a history loses its first turns, and a path the ends of its texts.
    is_same = found[1].beams == pytest.approx(found[0].beams, abs=1e-4)
    assert (is_same, found[0].tokens_cut > 0) == (positions == 256, positions == 64)
