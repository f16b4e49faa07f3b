import json

import pytest

import turnpath
from pdc.explanation import predictions
from pdc.explanation.dialogues import add_relevant_turns, describe_dialogues
from pdc.explanation.mistakes import answer_mistakes, path_mistakes
from pdc.model.folder import load_model
from tests.support import RULES, STORED, STORED_DIALOGUE, entry, tables_of


def test_pieces_join_to_the_text_and_a_phrase_is_one_piece():
    texts = ["😀 Is the **old washing machine** on?", "it isn 't ; see `ls`\n\n at http://a.b/c ."]
    record = describe_dialogues(tables_of(entry([texts])))["V"]
    question, answer = (record["turns"][0][role] for role in ("question", "answer"))
    for pieces, text in zip((question, answer), texts, strict=True):
        assert "".join(p if isinstance(p, str) else p["text"] for p in pieces) == text
    assert {"text": "old washing machine", "subnode": 0, "noun": 0} in question
    assert answer[0]["pronoun"] == {"noun": 0, "text": "old washing machine", "turn": 1}


def test_relevant_turns_and_reasons_are_those_of_a_conversation():
    tables = tables_of(entry(STORED_DIALOGUE[::-1], "A"), entry(STORED_DIALOGUE, "B"))
    records, chat = describe_dialogues(tables), turnpath.Conversation(RULES)
    add_relevant_turns(records, tables, RULES)
    for (question, answer), turn in zip(STORED_DIALOGUE, records["B"]["turns"], strict=True):
        expected = [(found.turn, found.reasons) for found in chat.relevant(question)]
        assert [(found["turn"], found["reasons"]) for found in turn["relevant"]] == expected
        chat.add(question, answer=answer)
    assert len(expected) == 3


def test_a_record_grows_with_its_turns_though_every_turn_links_to_every_other():
    def size(turns):
        tables = tables_of(entry([("Is the lamp on?", "The lamp is on.")] * turns))
        return len(json.dumps(describe_dialogues(tables)))

    assert size(400) < 2.5 * size(200)


def predicted(opened):
    model = load_model(STORED / "models/pdc")
    settings = turnpath.GraphSettings.from_stored(model.graph)
    tables = tables_of(entry(STORED_DIALOGUE), settings=settings)
    record = describe_dialogues(tables)["V"] | {"turn": opened}
    left_out = predictions.add_predictions({"V": record}, tables, model, {"V": {}})
    return [turn.get("prediction") for turn in record["turns"]], left_out


def test_each_turn_gets_the_answer_of_the_dialogue_cut_off_there():
    cut = {str(turn): STORED_DIALOGUE[:turn] for turn in range(1, 5)}
    answers = turnpath.load_answerer(STORED / "models/pdc").answer(cut).values()
    found, left_out = predicted(4)
    stopped = [one.pop("reachedLimit", False) for one in found]
    assert found == [{"path": a.path, "answer": a.text, "cut": None} for a in answers]
    assert stopped == [len(a.text.split()) == 24 for a in answers] and not left_out


def test_past_the_limit_the_turns_around_the_opening_one_are_answered(monkeypatch):
    monkeypatch.setattr(predictions, "MAX_ANSWERS", 3)
    found, left_out = predicted(3)
    assert (list(map(bool, found)), left_out) == ([False, True, True, True], 1)


@pytest.mark.parametrize(
    ("path", "mistakes"),
    [([5, 4], []), ([5, 3], []), ([5, 2], ["short_path"]), ([5, 4, 2], ["long_path"])],
)
def test_any_path_as_good_as_a_true_one_is_right(path, mistakes):
    truth, covers = {"paths": [[5, 4]], "covered": 2}, {4: 0b11, 3: 0b11, 2: 0b01}
    assert list(path_mistakes(path, truth, covers)) == mistakes


@pytest.mark.parametrize(
    ("answer", "score", "mistakes"),
    [("Yes, he is.", 0.6, ["yes_no"]), ("no he is", 0.9, []), ("", 0.0, ["low_score"])],
)
def test_answer_mistakes(answer, score, mistakes):
    assert list(answer_mistakes(answer, "No, he is not.", score)) == mistakes
