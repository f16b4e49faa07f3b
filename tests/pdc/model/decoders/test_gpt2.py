import pytest
import torch
from transformers import GPT2LMHeadModel

from dialogcore.errors import TurnpathError
from pdc.config import ModelConfig
from pdc.data.batching import collate, make_rows, training_rows
from pdc.data.dialogues import Dialogue, Turn
from pdc.model.decoders.prompts import Prompter
from pdc.model.network import PDC
from tests.pdc.support import VOCABULARY, random_dialogue, random_network, write_gpt2
from tests.support import ENCODER

DISTIL = "distilbert/distilgpt2"
TURNS = [
    Turn(["who", "is", "there", "?"], ["a", "man", "."], paths=[[1]]),
    Turn(["what", "'s", "he", "doing", "?"], ["he", "isn", "'t", "moving", "."], paths=[[2]]),
]


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-3), (True, 0.2)])
def test_without_graph_tokens_it_is_the_published_model_on_plain_text(
    monkeypatch, bfloat16, tolerance
):
    monkeypatch.setattr("pdc.model.decoders.gpt2.has_bfloat16", lambda device: bfloat16)
    prompter = Prompter(DISTIL)
    config = ModelConfig(decoder="gpt2", graph_propagation=False, path_propagation=False)
    network = PDC(config, len(VOCABULARY), {}, prompter.network(pretrained=True)).eval()
    dialogue = Dialogue("D", ["a", "man", "sits", "."], [], TURNS)
    losses = network(collate(training_rows([dialogue], VOCABULARY, prompter)), False)

    text = "a man sits.\nQ: who is there?\nA: a man.\nQ: what's he doing?\nA: he isn't moving."
    tokens = torch.tensor([[*prompter.tokenizer.encode(text), prompter.config.eos_token_id]])
    labels = tokens.clone()
    labels[:, :-6] = -100
    expected = GPT2LMHeadModel.from_pretrained(DISTIL)(tokens, labels=labels).loss.item()
    assert (losses.answer / losses.words)[0, 1].item() == pytest.approx(expected, abs=tolerance)
    assert prompter.decode(tokens[0, -6:-1]) == "he isn 't moving ."


def test_a_history_too_long_keeps_the_caption_and_the_latest_turns(tmp_path):
    prompter, dialogue = Prompter(write_gpt2(tmp_path, 64)), random_dialogue(0, turns=12)
    dialogue.turns[11].answer = ["wa"] * 100
    rows = training_rows([dialogue], VOCABULARY, prompter)
    assert [n for row in rows for n in row.targets] == list(range(1, 13))
    assert rows[0].tokens_cut == 0 and len(rows[0].targets) > 1
    (uncut,) = make_rows(dialogue, [12], VOCABULARY, Prompter(write_gpt2(tmp_path / "long")))
    kept, whole = rows[-1].prompt[0].tolist(), uncut.prompt[0].tolist()
    assert (len(kept), rows[-1].tokens_cut) == (56, len(whole) - 56)
    assert kept[:2] == whole[:2] and kept[-28:] == whole[-28:]
    assert random_network(prompter=prompter)(collate(rows), False).answer.isfinite().all()


@pytest.mark.parametrize(("name", "cause"), [(ENCODER, "a bert model"), (None, "")])
def test_what_is_no_gpt2_is_refused(tmp_path, name, cause):
    with pytest.raises(TurnpathError, match=f"pdc.model.pretrained: .* loaded .*{cause}"):
        Prompter(name or tmp_path)
