import gzip
import json
from collections import Counter

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.errors import TurnpathError
from dialogcore.readers.common import files
from dialogcore.readers.dialogue_files import is_avsd, read_dialogue_file, split_name
from dialogcore.transcripts import Transcript, Turn
from tests.dialogue_files import chats, read, sheet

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
    "text and response": sheet([["dialogue_id", "turn", "text", "response"], *TURNS]),
    "typed roles": sheet([["conv_id", "turn", "role", "text"], *MESSAGES])
    .replace("User", "\uff35ser:")
    .replace("assistant", "Assistant."),
    "system answers": sheet([["id", "turn", "speaker", "text"], *MESSAGES]).replace(
        "assistant", "SYSTEM"
    ),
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
        ("d.csv", "id,question\na," + "x" * 1_000_001, "line 2: question: .*at most 1,000,000"),
        ("d.jsonl", chats([("user", "a")], [("user", "b")])[:-4], "line 2, .*truncated"),
        ("d.jsonl", chats([("user", {"a": 1})]), r"line 1: messages\[0\].content: .*string"),
        ("d.jsonl", chats([("system", "a")]), "no text from a user"),
        (
            "d.jsonl",
            '{"id": 7, "messages": [{"role": "user", "content": "a"}]}\n' * 2,
            "line 2: dialogue 7 already",
        ),
        ("d.json", '[\n{"messages": ["a"]}\n]\n' * 2, "line 4, column 1: more follows"),
        ("d.json", '[{"messages": ["a"]},\nnull]', r"line 2, \[1\]: should be a JSON object"),
        ("d.json", '[{"messages": ["a"]}\n {}]', "line 2, column 2: not valid JSON"),
        ("d.csv", "id,room,role,text\n1,a,user,Hi\n2,a,bot,Yes", "message's id.*room.*--id-field"),
        ("d.csv", "id,room,text\n1,a,Hi\n2,a,Yes\n1,b,So\n2,b,No", "message's id"),
        ("d.csv", "id,turn,question\n8,1,Who?\n9,2,Why?", "message's id"),
        ("d.csv", "id,kind,text\na,user,Hi\na,bot,Yes", "--speaker-field to kind"),
        ("d.tsv", 'id\tquestion\na\t"So\nb\tA 3"\nb\tWhy?', "line 2: a quote opens .* line 3"),
        ("d.csv", 'id,question,answer\na1,"So,No\na2,A 3",Yes', "line 2: a quote opens"),
        ("d.csv", "room,who,said\na,me,Hi", "room, who, said.*--id-field"),
        (
            "d.jsonl",
            '{"log": [{"who": 1, "said": 2}]}\n' * 2,
            "log .a list of who, said.*--messages",
        ),
        ("d.jsonl", '{"messages": [{"who": 1, "said": 2}]}', "line 1: .*who, said.*--text-field"),
        ("d.jsonl", "// mine\n" + chats([("user", "a")]), "line 1, .*'// mine'.*no comments"),
        ("d.jsonl", chats([("user", "a")], [("user", "b")]).encode("utf-16"), "not UTF-8"),
        ("d.json", '[\n{"messages": ["a"]},\n\n{"messages": []}]', r"line 4, \[1\]: .*1 item"),
        ("d.csv.gz", gzip.compress(b"id,question\na,Who?", mtime=0)[:-9], "truncated gzip"),
        ("d.parquet", "PAR1", "can't be read as Parquet"),
        ("d.xlsx", "PK\3\4", "as CSV UTF-8"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_faults_name_file_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(TurnpathError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("text", ["Well, yes\nno, thanks", "a:\n\tb", "Rows:\n1,2\n3,4,5"])
@pytest.mark.parametrize("delimiter", ",\t")
def test_a_text_of_several_lines_is_no_swallowed_row(tmp_path, text, delimiter):
    (dialogue,) = read(tmp_path, "d.csv", sheet([["id", "text"], ["1", text]], delimiter))
    assert dialogue.turns == [Turn(text)]


def test_a_messages_id_is_not_taken_for_the_dialogues(tmp_path):
    (dialogue,) = read(tmp_path, "d.csv", "id,conv_id,role,text\n8,a,user,Who?\n9,a,bot,Me.")
    assert dialogue == Transcript("a", [Turn("Who?", "Me.", None, {"id": "8", "answer_id": "9"})])
    assert len(read(tmp_path, "d.csv", "id,text\n8,Who?\n9,Why?", id_field="id")) == 2
    assert len(read(tmp_path, "d.csv", "id,question,answer\n8,Who?,Me.\n9,Why?,So.")) == 2


CHAT = {"id": "a", "messages": [{"role": "user", "content": "Who?"}]}
AVSD = {"dialogs": [{"image_id": name, "dialog": [{"question": "Who?"}]} for name in "abc"]}
THREE = [CHAT | {"id": name} for name in "abc"]
FORMS = {
    "lines": "\n".join(map(json.dumps, THREE)),
    "joined on Windows": "".join(f"\ufeff{json.dumps(chat)}\r\n" for chat in THREE),
    "array": json.dumps(THREE),
    "indented array": "\ufeff" + json.dumps(THREE, indent=2),
    "wrapped": json.dumps({"version": 1, "conversations": THREE}),
    "keyed by id": json.dumps(dict.fromkeys("abc", CHAT["messages"])),
    "rows": "\n".join(json.dumps({"chatId": name, "text": "Who?"}) for name in "abc"),
    "lists in cells": sheet([CHAT, *([name, json.dumps(CHAT["messages"])] for name in "abc")]),
    "avsd": json.dumps(AVSD),
    "avsd, a dialogue to a line": json.dumps(AVSD).replace(' {"image_id', '\n{"image_id'),
    "indented objects": "\n".join(json.dumps(chat, indent=1) for chat in THREE),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["d.json", "d.jsonl.gz"])
def test_forms_are_told_apart_by_content(tmp_path, form, name):
    content = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    name = name.replace(".json", ".csv") if "cells" in form else name
    dialogues = read(tmp_path, name, gzip.compress(content) if ".gz" in name else content)
    assert dialogues == [Transcript(name, [Turn("Who?")]) for name in "abc"]
    assert is_avsd(tmp_path / name) == ("avsd" in form)
    assert split_name(tmp_path / name) == "d"


def test_the_size_limit_holds_for_the_unpacked_file(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(TurnpathError, match="is over the limit"):
        read(tmp_path, "d.csv.gz", gzip.compress(b"id,text\n" + b"a,Hi\n" * 200))


@pytest.mark.parametrize("form", ["lines", "array", "rows", "avsd"])
def test_half_an_emoji_is_replaced_and_counted(tmp_path, form):
    counts = Counter()
    content = FORMS[form].replace("Who?", r"\ud83d\ude00 \ud83d", 1)
    assert read(tmp_path, "d.json", content, counts)[0].turns == [Turn("\U0001f600 \ufffd")]
    assert counts == {"broken_characters_replaced": 1}
