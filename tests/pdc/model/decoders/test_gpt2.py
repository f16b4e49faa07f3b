import pytest
import torch
from transformers import GPT2LMHeadModel

from dialogcore.errors import TurnpathError
from pdc.config import ModelConfig
from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.decoders.prompts import PromptTokenizer
from pdc.model.network import PDC
from tests.pdc.support import VOCABULARY, random_dialogue, random_network, write_gpt2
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
    config = ModelConfig(decoder="gpt2", graph_propagation=False, path_propagation=False)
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
    monkeypatch.setattr("pdc.model.decoders.gpt2.has_bfloat16", lambda device: bfloat16)
    assert largest_error(distil, published) < TOLERANCE[bfloat16]
    assert distil.decoder.text(published[0][:-1]) == "he isn 't moving ."


def test_answers_one_position_off_exceed_the_tolerance(monkeypatch, distil, published):
    monkeypatch.setattr("pdc.model.decoders.gpt2.has_bfloat16", lambda device: False)
    assert largest_error(distil, published, answer_shift=1) > TOLERANCE[False]


def test_uncentred_bfloat16_logits_exceed_the_tolerance(monkeypatch, distil, published):
    monkeypatch.setattr("pdc.model.decoders.gpt2.has_bfloat16", lambda device: True)
    monkeypatch.setattr(distil.decoder, "output_weights", distil.decoder.gpt2.wte.weight.bfloat16)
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
def test_what_is_no_gpt2_is_refused(tmp_path, name, cause):
    with pytest.raises(TurnpathError, match=f"pdc.model.pretrained: .* loaded .*{cause}"):
        PromptTokenizer(name or tmp_path)
