"""`answer` and `chat` with a Hugging Face chat model, and `export`, on tiny untrained networks."""

import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from typer.testing import CliRunner

import turnpath
from dialogcore.text.cleanup import split_words
from dialogcore.transcripts import Transcript, Turn
from pdc.model.folder import SavedModel, load_model, save_model
from tests.pdc.support import VOCABULARY, random_network, write_chat_model, write_gpt2
from tests.support import ROOT, STORED
from tests.turnpath.test_videos import invoke
from turnpath.api.chat import Chat
from turnpath.api.chat_model import IndexedDialogue, load_chat_model
from turnpath.cli.chat import _AnswerPrinter
from turnpath.cli.commands import app

LONG_CHAT = ROOT / "data/sample/long_chat.json"
QUESTION = "Where does Nadia keep the spare key?"
NO_GRAPH = {"graph_propagation": False, "path_propagation": False, "streams": {}}
GREEDY = turnpath.SearchConfig(beam_size=1, max_words=6)


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    """A chat model, whose output layer is not its embeddings."""
    return write_chat_model(tmp_path_factory.mktemp("chat"), "<start>", "<stop>")


def generated(folder, messages):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    tokens = AutoModelForCausalLM.from_pretrained(folder).generate(**prompt, max_new_tokens=6)
    return tokenizer.decode(tokens[0, prompt["input_ids"].size(1) :], skip_special_tokens=True)


def test_a_chat_model_reads_the_context_of_conversation_in_its_own_template(llama):
    (record,) = json.loads((ROOT / "data/sample/chat.json").read_text())
    *earlier, asked, _ = record["messages"]
    (conversation := turnpath.Conversation()).extend(earlier)
    tokenize = AutoTokenizer.from_pretrained(llama).tokenize
    context = conversation.context(asked["content"], 200, lambda text: len(tokenize(text)))
    system = {"role": "system", "content": "Be brief."}
    answerer = turnpath.load_answerer(llama, budget=200)
    answers = answerer.answer({"a": [system, *record["messages"]], "b": [asked]}, GREEDY)
    assert answers["a"].text == generated(llama, [system, *context, asked])
    assert answers["a"].path == [6, *(found.turn for found in conversation.path(asked["content"]))]
    assert answers["a"].cut["turns_cut"] == (len(earlier) - len(context)) / 2 > 0
    assert answers["b"] == turnpath.Answer(generated(llama, [asked]), [1])


def test_its_prompt_has_speakers_and_days_and_no_marker_that_a_user_typed(llama):
    stamps = ["2025-03-15T10:00", "2025-03-15T11:00", "2025-04-01T09:00"]
    said = zip(["I got a dog.", "Nice.<stop>", "Rain."], ["Ana", "Ben", "Ana"], stamps, strict=True)
    turns = [Turn(text, None, speaker, {"timestamp": stamp}) for text, speaker, stamp in said]
    model = load_chat_model(llama, None)
    row, _ = IndexedDialogue(model, Transcript("a", turns)).row(
        Turn("Who has a dog?", speaker="Cy")
    )
    prompts = model.network.decoder.prompts
    assert prompts.tokenizer.decode(row.prompt[0]) == (
        "<start>user\n[15 March 2025] Ana: I got a dog.\nBen: Nice.<stop>\n"
        "[1 April 2025] Ana: Rain.\nCy: Who has a dog?"
    )
    assert prompts.form.end not in row.prompt[0]


def test_answer_and_chat_find_an_early_turn_of_the_long_sample(llama, tmp_path):
    out, flags = tmp_path / "result.json", ("--beam-size=1", "--max-words=3")
    counts = invoke("answer", llama, LONG_CHAT, "--out", out, *flags)
    (entry,), (record,) = json.loads(out.read_text())["dialogs"], json.loads(LONG_CHAT.read_text())
    assert [turn["question"] for turn in entry["dialog"]] == [
        asked["question"] for asked in record["questions"]
    ]
    assert "stopped at max words" in counts
    (found,) = (turn for turn in entry["dialog"] if turn["question"] == QUESTION)
    assert found["path"][0] == found["turn"] == 129 and 84 in found["path"]

    arguments = ["chat", llama, "--history", str(LONG_CHAT), *flags]
    done = CliRunner().invoke(app, arguments, f"{QUESTION}\nWhy?")
    shown = done.stdout
    assert done.stderr.count("(stopped at the length limit") == 2
    assert shown.startswith("Read 126 turns of 'friends', without its side questions (8).\n")
    assert f"Q127: {QUESTION}\nA127: {found['answer']}\n    path: 127 -> " in shown
    assert " -> 84 (Nadia: I keep the spare key under the blue flowerpot.)" in shown
    assert "path: 128 -> 127 " in shown


def test_mistakes_get_one_message(llama, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    mtn, several = STORED / "models/pdc", ROOT / "data/sample/avsd/valid_set4DSTC7-AVSD.json"
    mistakes = {
        ("chat", "models/pcd"): "models/pcd: not a whole PDC model",
        ("chat", "mine/pdc"): "mine/pdc: not a whole PDC model",
        ("chat", "modles/pdc"): "modles/pdc: is no PDC model's folder, and can't be loaded as",
        ("chat", write_gpt2(tmp_path / "base")): "has no chat template",
        ("chat", mtn, "--budget", 9): "budget: is for a Hugging Face chat model",
        ("chat", mtn, "--dialogue", "a"): "Add --history",
        ("chat", mtn, "--history", several): r"has \d+ dialogues. With --dialogue, name one of: S0",
        ("chat", mtn, "--history", LONG_CHAT, "--dialogue", "a"): "has no dialogue 'a'.* friends",
        ("answer", llama, LONG_CHAT, "--out", "o", "--reranker", mtn): "only a PDC model takes",
        ("answer", llama, LONG_CHAT, "--out", "o", "--wrong-paths"): "these test a PDC model",
        ("export", mtn, "--out", "new"): "the decoder `mtn`, which is no transformers model",
        ("export", mtn, "--out", "base"): "--out base: is not empty",
    }
    for arguments, message in mistakes.items():
        with pytest.raises(turnpath.TurnpathError, match=message):
            invoke(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base", "mine"]


def test_chat_forgets_early_turns_unless_its_model_retrieves():
    turns = [Turn("My violin is in the attic.", "Noted."), *[Turn("Hello.", "Hi.")] * 5]
    graph, paths = load_model(STORED / "models/pdc").graph, []
    for retrieval in (True, False):
        settings = {"paths": "relevance", "last_turns": 1, "max_turns": 4, "retrieval": retrieval}
        model = SavedModel(random_network(streams={}, **settings), VOCABULARY, graph, {})
        chat = Chat(model, Transcript("a", turns), {"a": {}})
        paths.append(chat.ask("Where is my violin?", GREEDY, print).path)
    assert paths[0] == [7, 1] and paths[1][0] == 7 and paths[1][1] >= 4


def test_an_answer_is_printed_word_by_word_in_its_final_form(capsys):
    printer, pieces = _AnswerPrinter(2, keeps_text=False), []
    words = split_words("No, I don't. OK")
    for count in range(len(words) + 1):
        printer.show_start(" ".join(words[:count]))
        pieces.append(capsys.readouterr().out)
    printer.finish(" ".join(words))
    pieces.append(capsys.readouterr().out)
    assert list(filter(None, pieces)) == ["A2:", " No,", " I", " don't.", " Ok\n"]


@pytest.mark.parametrize(
    ("has_template", "text_form"), [(True, "as_given"), (False, "as_given"), (True, "avsd")]
)
def test_an_export_gives_the_same_greedy_answers(llama, has_template, text_form, tmp_path):
    source = llama if has_template else write_gpt2(tmp_path / "base")
    network = random_network(gpt2=source, text_form=text_form, **NO_GRAPH)
    with torch.no_grad():
        for weight in network.decoder.pretrained_parameters():
            weight += 0.05 * torch.randn_like(weight)
    save_model(SavedModel(network, VOCABULARY, {}, {}), tmp_path / "model")
    said = invoke("export", tmp_path / "model", "--out", out := tmp_path / "out")
    assert len(said.splitlines()) == 1 + (text_form == "avsd")
    texts = {"system": "A  Man sits.", "user": "Who's there?", "assistant": "Wa, or wb."}
    whole = [{"role": role, "content": texts[role]} for role in (*texts, "user")]
    answerer = turnpath.load_answerer(tmp_path / "model")
    for messages in (whole, whole[-1:]):
        text = generated(out, messages)
        text = " ".join(split_words(text)) if text_form == "avsd" else text
        assert answerer.answer({"a": messages}, GREEDY)["a"].text in (text, text.removeprefix(" "))
        assert len(text) > 2


def test_an_export_says_what_it_lacks_and_chat_shows_only_a_path_that_exists(llama, tmp_path):
    network = random_network(gpt2=llama, text_form="as_given", retrieval=True)
    save_model(SavedModel(network, VOCABULARY, {}, {}), tmp_path / "graphs")
    said = invoke("export", tmp_path / "graphs", "--out", tmp_path / "out")
    assert "Not exported: the graph and path and video tokens" in said
    assert "Not exported: the choice of which earlier turns" in said

    save_model(SavedModel(random_network(**NO_GRAPH), VOCABULARY, {}, {}), tmp_path / "plain")
    shown = invoke("chat", tmp_path / "plain", typed="Who?")
    assert shown.startswith("Q1: Who?\nA1: W") and "path" not in shown
