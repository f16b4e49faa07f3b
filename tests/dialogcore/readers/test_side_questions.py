"""Side questions in a chat record, and in the published forms of LoCoMo, BEAM and QMSum."""

import json
from collections import Counter

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import is_corpus_folder, read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.transcripts import to_shards
from tests.dialogue_files import lines, read, said, sheet

MESSAGES = [{"speaker": "Ana", "text": "I got a dog."}, {"speaker": "Ben", "text": "Nice."}]
QUESTIONS = [{"question": "Who has a dog?", "answer": "Ana"}, {"question": "Since when?"}]
SAID = [("I got a dog.", None), ("Nice.", None), ("Who has a dog?", "Ana"), ("Since when?", None)]
MEETING = {
    "topic_list": [],
    "general_query_list": [{"query": "Summarize the meeting.", "answer": "They chose blue."}],
    "specific_query_list": [
        {"query": "Which colour?", "answer": "Blue.", "relevant_text_span": [["1", "9"]]}
    ],
    "meeting_transcripts": [
        {"speaker": "Manager", "content": "Welcome ."},
        {"speaker": "Designer", "content": ""},
        {"speaker": "Designer", "content": "I propose blue ."},
        {"speaker": "Manager", "content": "Agreed ."},
    ],
}


def evidence(dialogue):
    return [turn.columns.get("evidence_turns") for turn in dialogue.turns if turn.is_side]


def write_beam_chat(folder):
    def exchange(number, question, answer, **more):
        asked = {"role": "user", "id": number, "content": question, **more}
        return [asked, {"role": "assistant", "id": number + 1, "content": answer}]

    first = exchange(0, "My sprint ends on Friday. ->-> 1,1", "Noted.", time_anchor="March-15-2024")
    second = exchange(2, "What is a ->-> b?", "An arrow.")
    third = exchange(4, "It moved to Monday. ->-> 2,N/A", "I see.", time_anchor="April-05-2024")
    batches = [
        {"batch_number": 1, "turns": [first + second]},
        {"batch_number": 2, "turns": [third]},
    ]
    probing = {
        "abstention": [{"question": "Who is my boss?", "ideal_response": "You never said."}],
        "knowledge_update": [
            {
                "question": "When?",
                "answer": "Monday",
                "source_chat_ids": {"a": [1], "b": [[4.0], 5]},
            }
        ],
        "instruction_following": [{"question": "Plan it.", "expected_compliance": "A list."}],
    }
    (folder / "probing_questions").mkdir(parents=True)
    (folder / "chat.json").write_text(json.dumps(batches, indent=1))
    (folder / "probing_questions/probing_questions.json").write_text(json.dumps(probing))


@pytest.mark.parametrize(
    "content",
    [
        lines({"questions": QUESTIONS, "messages": MESSAGES}),
        json.dumps({"Messages": MESSAGES, "Questions": [QUESTIONS[0], "Since when?"]}, indent=1),
        sheet([["messages", "questions"], [json.dumps(MESSAGES), json.dumps(QUESTIONS)]]),
        lines(
            {
                "messages": MESSAGES,
                "questions": {"query": ["Who has a dog?", "Since when?"], "answer": ["Ana", None]},
            }
        ),
    ],
    ids=["lines", "one object", "csv", "columns"],
)
def test_side_questions_are_numbered_on_from_the_last_message(tmp_path, content):
    (dialogue,) = read(tmp_path, "chats", content)
    (shard,) = to_shards([dialogue], "test")
    assert said(dialogue) == SAID
    assert shard["turns"]["asked_after"].to_pylist() == [None, None, 2, 2]
    assert "questions" not in shard["turns"].column_names


def test_a_questions_own_fields_are_columns_and_a_count_of_questions_stays_one(tmp_path):
    asked = {"question": "Mine?", "speaker": "Ben", "evidence": [1], "asked_after": "lunch"}
    records = ({"messages": MESSAGES, "questions": given} for given in ([asked], 7, []))
    first, second, third = read(tmp_path, "chats.jsonl", lines(*records))
    assert first.turns[2].speaker == "Ben"
    assert first.turns[2].columns == {"evidence": "[1]", "input_asked_after": "lunch"}
    assert (second.columns, len(second.turns), third.columns) == ({"questions": "7"}, 2, {})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"questions": [{"answer": "Ana"}]}, r"line 1: questions\[0\]: has no question"),
        ({"questions": ["Who?", {"question": "Who?", "answer": ["a"]}]}, r"questions\[1\].answer"),
        ({"questions": QUESTIONS[0]}, "questions: should be a JSON list"),
        ({"questions": str(QUESTIONS)}, "questions: should be a JSON list"),
        ({"messages": [{"speaker": "Ana", "text": ""}]}, "has no text from a user"),
    ],
)
def test_wrong_side_questions_are_refused(tmp_path, changes, message):
    record = {"messages": MESSAGES, "questions": QUESTIONS} | changes
    with pytest.raises(TurnpathError, match=message):
        read(tmp_path, "chats.jsonl", lines(record))


def test_locomo(tmp_path):
    conversation = {
        "speaker_a": "Ana",
        "session_10": [MESSAGES[1] | {"dia_id": "D10:1", "blip_caption": "a dog"}],
        "session_10_date_time": "some day",
        "session_1": [MESSAGES[0] | {"dia_id": "D1:1"}],
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [{"speaker": "Ana", "text": "In 2022.", "dia_id": "D2:1"}],
    }
    qa = [
        {"question": "When?", "answer": 2022, "evidence": ["D10:1", "D2:1", "D"], "category": 2},
        {"question": "Ben's dog?", "adversarial_answer": "Rex", "evidence": [], "category": 5},
    ]
    record, counts = {"sample_id": "conv-1", "conversation": conversation, "qa": qa}, Counter()
    (dialogue,) = read(tmp_path, "locomo.json", json.dumps([record]), counts)
    assert dialogue.id == "conv-1"
    assert said(dialogue)[1:] == [
        ("In 2022.", None),
        ("Nice.", None),
        ("When?", "2022"),
        ("Ben's dog?", None),
    ]
    times = [turn.columns.get("timestamp") for turn in dialogue.messages]
    assert times == ["2023-05-08T13:56:00", None, "some day"]
    assert (dialogue.turns[2].speaker, dialogue.turns[2].columns["session"]) == ("Ben", "10")
    assert evidence(dialogue) == ["[2, 3]", "[]"]
    assert counts["evidence_left_out_as_it_names_no_message"] == 1
    conversation["session_2"] = "In 2022."
    with pytest.raises(TurnpathError, match=r"\[0\]: conversation.session_2: should be a list"):
        read(tmp_path, "locomo.json", json.dumps([record]))


@pytest.mark.parametrize("given", [".", "2", "2/chat.json"])
def test_beam(tmp_path, given):
    write_beam_chat(tmp_path / "2")
    (dialogue,) = read_dialogue_file(tmp_path / given, Counter())
    assert dialogue.id == "2"
    assert said(dialogue) == [
        ("My sprint ends on Friday.", "Noted."),
        ("What is a ->-> b?", "An arrow."),
        ("It moved to Monday.", "I see."),
        ("Who is my boss?", "You never said."),
        ("When?", "Monday"),
        ("Plan it.", None),
    ]
    assert evidence(dialogue) == [None, "[1, 3]", None]
    assert dialogue.turns[4].columns["ability"] == "knowledge_update"
    days = [turn.columns["timestamp"][:10] for turn in dialogue.messages]
    assert days == ["2024-03-15", "2024-03-15", "2024-04-05"]


def test_a_damaged_beam_chat_is_named_or_skipped(tmp_path):
    for name in ("10", "2", "3"):
        write_beam_chat(tmp_path / name)
    (tmp_path / "3/chat.json").write_text("[{")
    assert is_corpus_folder(tmp_path)
    with pytest.raises(TurnpathError, match=r"3/chat\.json: line 1"):
        read_dialogue_file(tmp_path, Counter())
    kept = read_dialogue_file(tmp_path, Counter(), ReadOptions(skip_bad_records=True))
    assert [dialogue.id for dialogue in kept] == ["2", "10"]


@pytest.mark.parametrize(
    ("given", "ids"), [(".", ["ES1", "ES2"]), ("ES1.json", ["ES1"]), ("all.jsonl", ["1", "2"])]
)
def test_qmsum(tmp_path, given, ids):
    for name in ("ES1", "ES2"):
        (tmp_path / f"{name}.json").write_text(json.dumps(MEETING, indent=1))
    (tmp_path / "all.jsonl").write_text(lines(MEETING, MEETING))
    dialogues = read_dialogue_file(tmp_path / given, Counter())
    assert [dialogue.id for dialogue in dialogues] == ids
    assert [turn.speaker for turn in dialogues[0].messages] == ["Manager", "Designer", "Manager"]
    assert said(dialogues[0])[3:] == [
        ("Summarize the meeting.", "They chose blue."),
        ("Which colour?", "Blue."),
    ]
    # The empty utterance is no turn, so the later ones move up.
    assert evidence(dialogues[0]) == [None, "[2, 3]"]


def test_a_wrong_qmsum_span_names_its_file(tmp_path):
    wrong = MEETING | {"specific_query_list": [{"query": "Why?", "relevant_text_span": ["1-2"]}]}
    (tmp_path / "ES1.json").write_text(json.dumps(wrong))
    with pytest.raises(TurnpathError, match=r"ES1\.json: relevant_text_span: should be a list"):
        read_dialogue_file(tmp_path, Counter())
