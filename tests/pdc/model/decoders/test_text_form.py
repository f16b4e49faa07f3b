"""With `text_form: as_given`, a pretrained decoder reads and writes texts as they are."""

import pytest
import torch

from benchmarks.plain_pdc import beam_search
from dialogcore.text.dates import written_day
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.config import SearchConfig
from pdc.data.batching import collate, training_rows
from pdc.data.dialogues import gather_dialogues
from pdc.inference.answering import answer_rows, count_answers
from pdc.inference.search import decode
from pdc.model.folder import SavedModel, load_model, save_model
from tests.pdc.support import VOCABULARY, random_network, write_chat_model

CODE, MAIL = "for x in Items:\n    print(x)", "Mail Help@larkpost.example for $1,200."
NO_GRAPH = {"streams": {}, "graph_propagation": False, "path_propagation": False}


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return write_chat_model(tmp_path_factory.mktemp("chat"))


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)


def dialogue_of(*turns, caption=None):
    (shard,) = to_shards([Transcript("D", list(turns), caption)], "test")
    return gather_dialogues(shard, "caption")[0]


def network_of(folder, **config):
    return random_network(gpt2=folder, text_form="as_given", **NO_GRAPH | config)


def tokens_read(network, dialogue):
    """What the language model is given to predict the last answer, in the order of positions."""
    batch, model = collate(network.rows(dialogue, [len(dialogue.turns)])), network.decoder.model
    context = network.encode(batch)
    context, _ = network.follow(batch, context, network.choose_paths(batch, context))
    parts, _ = network.decoder._prefix(batch, context, [])
    states, positions, turns = (
        torch.cat(own, 1)[0]
        for own in zip(*((p.memory.states, p.positions, p.turns) for p in parts), strict=True)
    )
    assert positions[turns > 0].tolist() == list(range((turns > 0).sum()))
    assert batch.answers.words[0, 0] == network.decoder.prompts.form.answer_start
    tokens = torch.cdist(states[turns > 0], model.embed.weight).argmin(1).tolist()
    return [*tokens, network.decoder.prompts.form.answer_start]


@pytest.mark.parametrize("caption", [None, "A Shop's desk."])
def test_the_prompt_is_the_chat_templates(chat_model, caption):
    network = network_of(chat_model)
    dialogue = dialogue_of(Turn("Show a LOOP.", CODE), Turn("Whom?", MAIL), caption=caption)
    said = [("system", caption), ("user", "Show a LOOP."), ("assistant", CODE), ("user", "Whom?")]
    messages = [{"role": role, "content": text} for role, text in said if text]
    expected = network.decoder.prompts.tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_dict=False
    )
    assert tokens_read(network, dialogue) == expected


@pytest.mark.parametrize("has_template", [False, True])
@pytest.mark.parametrize("answer", [CODE, MAIL, "It ends with <|end|>, I think."])
def test_an_answers_tokens_spell_it_and_end_once(chat_model, tiny_gpt2, has_template, answer):
    decoder = network_of(chat_model if has_template else tiny_gpt2).decoder
    (row,) = decoder.rows(dialogue_of(Turn("What?", answer)), [1])
    *tokens, last = row.next_words.tolist()
    assert last == decoder.prompts.form.end and last not in tokens
    assert decoder.text(tokens) == answer


def test_a_turn_says_its_speaker_and_any_new_day(chat_model):
    times = ("2023-05-08T10:00:00", "2023-05-08T11:00:00", "2023-06-01T09:00:00")
    turns = [Turn(f"n{n}", None, "Ana", {"timestamp": at}) for n, at in enumerate(times)]
    network = network_of(chat_model)
    text = network.decoder.prompts.tokenizer.decode(tokens_read(network, dialogue_of(*turns)))
    assert "[8 May 2023] Ana: n0\nAna: n1\n[1 June 2023] Ana: n2<|end|>" in text


@pytest.mark.parametrize(
    ("timestamp", "day"),
    [
        *((t, "8 May 2023") for t in ("2023-05-08", "1683540000", "1683540000000.0")),
        *((t, None) for t in (None, "", "12", "20230508", "10:30", "2023-13-01", "nan")),
    ],
)
def test_only_a_date_or_a_unix_time_has_a_day(timestamp, day):
    assert written_day(timestamp) == day


def test_a_path_too_long_is_cut_to_one_length_and_keeps_the_question_and_the_markup(chat_model):
    settings = {"paths": "last", "retrieval": True, "max_prompt_tokens": 100}
    network = network_of(chat_model, **settings)
    long = Turn("a" * 200, "b" * 200)
    dialogue = dialogue_of(Turn("unread", "too"), Turn("short", "c" * 200), long, Turn("Why?", "."))
    tokens = tokens_read(network, dialogue)
    text = network.decoder.prompts.tokenizer.decode(tokens)
    assert len(tokens) == 101 and "unread" not in text and text.count("<|end|>") == 5
    assert "short<|end|>" in text and text.endswith("Why?<|end|>\n<|start|>assistant\n")
    assert abs(text.count("bb") - text.count("cc")) <= 1 and "bbb" in text
    model = SavedModel(network, VOCABULARY, {}, {})
    (answered,) = answer_rows(model, model.rows(dialogue, [4]), SearchConfig(1, 1))
    assert answered.tokens_read == 100 and answered.tokens_cut > 500


@torch.no_grad()
def test_turns_train_together_as_alone_and_a_saved_model_keeps_its_limit(chat_model, tmp_path):
    network = network_of(chat_model)
    dialogue = dialogue_of(Turn("Show a LOOP.", CODE), Turn("Whom?", MAIL), Turn("Sure?", "Yes."))
    together = network(collate(training_rows([dialogue], network.rows)), False).answer[0]
    network.answer_limit = 3
    save_model(SavedModel(network, VOCABULARY, {}, {}), tmp_path / "model")
    model = load_model(tmp_path / "model")
    rows = [model.rows(dialogue, [number])[0] for number in (1, 2, 3)]
    alone = torch.cat([model.network(collate([row]), False).answer[0] for row in rows])
    torch.testing.assert_close(together, alone, atol=1e-3, rtol=1e-4)

    end = model.network.decoder.prompts.form.end
    expected = [beam_search(model.network, row, SearchConfig(2, 3), end) for row in rows]
    assert [one.beams for one in decode(model.network, collate(rows), SearchConfig(2))] == expected
    entries = [one.entry() for one in answer_rows(model, rows, SearchConfig(2))]
    assert count_answers({0: {"dialog": entries}})["answers_stopped_at_max_words"] == 3
