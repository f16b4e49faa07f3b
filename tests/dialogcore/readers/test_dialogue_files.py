import csv
import io
import json
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.transcripts import Transcript, Turn

TURNS = [
    ["007", "1", "Who is in the café?", 'A man; he says "hi", twice.'],
    ["007", "2", " Is it dark? ", "NA"],
    ["1e3", "1", "Two\nlines?", ""],
]
HEADER = ["dialogue_id", "turn", "question", "answer"]
EXPECTED = [
    Transcript("007", [Turn(*TURNS[0][2:]), Turn(*TURNS[1][2:])]),
    Transcript("1e3", [Turn("Two\nlines?")]),
]
MESSAGES = [
    [name, turn, role, text]
    for name, turn, *texts in TURNS
    for role, text in zip(("User", "assistant"), texts, strict=True)
    if text
]


def sheet(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def read(folder, name, content, counts=None):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dialogue_file(folder / name, Counter() if counts is None else counts)


def chats(*dialogues):
    records = ({"messages": [{"role": r, "content": c} for r, c in said]} for said in dialogues)
    return "\n".join(map(json.dumps, records))


SHEETS = {
    "clean": sheet([HEADER, *TURNS]),
    "windows": "\ufeff" + sheet([HEADER, *TURNS]).replace("\n", "\r\n"),
    "semicolons": "sep=;\n" + sheet([HEADER, *TURNS], ";"),
    "tabs": sheet([HEADER, *TURNS], "\t"),
    "title": sheet(
        [["Chats, by question"], [], ["Dialogue ID", "TURN", "Question ", "Answer"], *TURNS]
    ),
    "empty rows": sheet([HEADER, TURNS[0], ["", "", "", ""], [], *TURNS[1:], ["", " "]]),
    "empty columns": sheet([["", *row, ""] for row in (HEADER, *TURNS)]),
    "unsorted": sheet([HEADER, TURNS[1], TURNS[2], TURNS[0]]),
    "joined": sheet([HEADER, *TURNS[:2], HEADER, TURNS[2]]),
    "no numbers": sheet([[name, *rest] for name, _, *rest in (HEADER, *TURNS)]),
    "messages": sheet([["conversationId", "turn", "role", "text"], *MESSAGES]),
    "swapped": sheet([["id", "turn", "speaker", "text"], MESSAGES[1], MESSAGES[0], *MESSAGES[2:]]),
}


@pytest.mark.parametrize("form", SHEETS)
def test_sheets_as_people_save_them(tmp_path, form):
    assert read(tmp_path, "d.CSV", SHEETS[form]) == EXPECTED


def test_spaces_typed_after_commas_are_no_part_of_the_text(tmp_path):
    (dialogue,) = read(tmp_path, "d.csv", 'id, question, answer\na, Who?, "A man, alone."')
    assert dialogue.turns == [Turn("Who?", "A man, alone.")]


@settings(max_examples=50)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\r\0"), min_size=1),
        min_size=1,
        max_size=4,
    )
)
def test_any_text_stays_as_given(tmp_path, texts):
    expected = [Transcript("1", [Turn(text) for text in texts])]
    rows = [["id", "content"], *(["1", text] for text in texts)]
    assert read(tmp_path, "d.csv", sheet(rows)) == expected
    record = {"messages": [{"role": "user", "content": text} for text in texts]}
    assert read(tmp_path, "d.jsonl", json.dumps(record, ensure_ascii=False)) == expected


def test_parquet_with_a_row_for_each_turn_message_or_chat(tmp_path):
    turns = pl.DataFrame(TURNS, HEADER, orient="row").cast({"turn": int})
    messages = pl.DataFrame(MESSAGES, ["id", "turn", "role", "content"], orient="row")
    whole = messages.group_by("id", maintain_order=True).agg(messages=pl.struct("role", "content"))
    for frame in (turns.with_columns(pl.col("answer").replace("", None)), messages, whole):
        frame.write_parquet(tmp_path / "d.parquet")
        assert read_dialogue_file(tmp_path / "d.parquet", Counter()) == EXPECTED
    pl.DataFrame({"id": [2**60 + 1], "question": ["Who?"]}).write_parquet(tmp_path / "d.parquet")
    assert read_dialogue_file(tmp_path / "d.parquet", Counter())[0].id == str(2**60 + 1)


def test_how_messages_form_turns_and_what_is_counted(tmp_path):
    parts = [{"type": "image_url"}, {"type": "text", "text": "What is this?"}]
    said = [
        *(("system", "Be brief."), ("assistant", "Hello."), ("user", "Hi."), ("user", parts)),
        *(("assistant", None), ("tool", "{}"), ("assistant", "A cup."), ("assistant", "More?")),
        *(("system", "Be kind."), ("participant_1", "No.")),
    ]
    counts = Counter()
    first, second = read(tmp_path, "d.jsonl", "\r\n" + chats(said, [("user", "Hi.")]), counts)
    assert (first.id, first.caption, second.id) == ("1", "Be brief.", "2")
    assert first.turns == [
        *(Turn("", "Hello."), Turn("Hi."), Turn("What is this?", "A cup.\nMore?")),
        *(Turn("Be kind.", speaker="system"), Turn("No.", speaker="participant_1")),
    ]
    assert counts == {
        "message_parts_left_out_as_not_text": 1,
        "messages_left_out_as_empty": 1,
        "tool_messages_left_out": 1,
        "assistant_messages_joined_to_the_answer_before": 1,
        "messages_of_other_roles_kept_as_turns": 2,
    }


def test_columns_of_the_users_own_are_named(tmp_path):
    counts = Counter()
    read(tmp_path, "d.csv", "id,question,anwser\na,Who?,A man.", counts)
    assert counts == {"columns_kept_in_turns: anwser": 1}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", SHEETS["clean"].encode("cp1252"), "line 2: is not UTF-8"),
        ("d.csv", SHEETS["clean"].encode("utf-16"), "not UTF-8"),
        ("d.csv", "id,question,answer\na,Well, who?,A man.", "line 2: has more cells"),
        ("d.csv", "id,question,answer\na,Who?,Me.\na,Well, who?,", "line 3: has more cells"),
        ("d.csv", 'id,question,answer\na,"Who?,A man.\na,Why?,So.', "line 2: .*quotes"),
        ("d.csv", "id,question,answer\na,Who?,A\nman.", "line 3: has neither"),
        ("d.csv", "id,question\na,Who?\n,Why?", "line 3: has no id"),
        ("d.csv", "id,turn,question\na,1,Who?\na,1,Why?", "line 3: turn 1 .* at line 2"),
        ("d.csv", "id,turn,question\na,first,Who?", "line 2: turn: .*number"),
        ("d.csv", "id,split,question\na,x,Who?\na,y,Why?", "line 3: .*another split"),
        ("d.csv", "id,question,Question\na,Who?,Why?", "two columns named question"),
        ("d.csv", "question,answer\nWho?,A man.", "none gives which dialogue"),
        ("d.csv", "a,Who?,A man.", "has no header"),
        ("d.csv", "id,question\n", "has no dialogues"),
        ("d.csv", "id,question\n" + "a,Who?\n" * 10_001, "10,001 turns, and the limit is 10,000"),
        ("d.csv", "id,question\na," + "x" * 20_001, "line 2: question: .*at most 20000"),
        ("d.jsonl", chats([("user", "a")], [("user", "b")])[:-4], "line 2, .*truncated"),
        ("d.jsonl", chats([("user", {"a": 1})]), r"line 1: messages\[0\].content: .*string"),
        ("d.jsonl", chats([("system", "a")]), "no text from a user"),
        (
            "d.jsonl",
            '{"id": 7, "messages": [{"role": "user", "content": "a"}]}\n' * 2,
            "line 2: dialogue 7 already",
        ),
        ("d.json", '{\n"messages": []\n}\n' * 2, "each record on one line"),
        ("d.parquet", "PAR1", "can't be read as Parquet"),
        ("d.xlsx", "PK", "as CSV UTF-8"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_faults_name_file_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(TurnpathError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content)
