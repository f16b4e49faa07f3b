"""Naming a file's fields and roles, and skipping its bad records."""

import json
from collections import Counter

import polars as pl
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.transcripts import Turn
from tests.dialogue_files import chats, lines, read, said, sheet

SPOKEN = [(10, "Doctor", "Rest."), (9, "patient", "What now?"), (11, "patient", "Thanks.")]
EXPECTED = [("What now?", "Rest."), ("Thanks.", None)]
NAMED = {
    "id_field": "Case No",
    "text_field": "body.words",
    "speaker_field": "by.job",
    "order_field": "seq",
    "asking_roles": ("Patient",),
    "answering_roles": ("doctor",),
}
MESSAGES = [{"seq": n, "by": {"job": job}, "body": {"words": text}} for n, job, text in SPOKEN]


def saved(tmp_path, form, records):
    if form == "parquet":
        pl.DataFrame(records).write_parquet(tmp_path / "draft")
        return (tmp_path / "draft").read_bytes()
    if form == "csv":
        cells = ([v if isinstance(v, str) else json.dumps(v) for v in r.values()] for r in records)
        return sheet([records[0], *cells])
    return lines(*records) if form == "jsonl" else json.dumps(records, indent=1)


@pytest.mark.parametrize("form", ["json", "jsonl", "csv", "parquet"])
@pytest.mark.parametrize("per_dialogue", [True, False])
def test_named_fields_and_roles(tmp_path, form, per_dialogue):
    if per_dialogue:
        records, more = [{"Case No": "7", "log": {"all": MESSAGES}}], {"messages_field": "log.all"}
    else:
        records, more = [{"Case No": "7"} | message for message in MESSAGES], {}
    content = saved(tmp_path, form, records)
    with pytest.raises(TurnpathError, match=r"(?i)case.no.*--id-field"):
        read(tmp_path, f"d.{form}", content)
    (dialogue,) = read(tmp_path, f"d.{form}", content, **NAMED, **more)
    assert (dialogue.id, said(dialogue), dialogue.columns) == ("7", EXPECTED, {})
    own = {"seq": "9", "answer_seq": "10", "answer_speaker": "Doctor"}
    assert dialogue.turns[0] == Turn("What now?", "Rest.", "patient", own)


def test_a_record_for_each_turn_in_order_of_time(tmp_path):
    content = "k,at,q,a\n7,2024-01-01T10:00:00Z,Thanks.,\n7,2024-01-01T11:00+02:00,What now?,Rest."
    named = {"id_field": "k", "order_field": "at", "text_field": "q", "answer_field": "a"}
    assert said(read(tmp_path, "d.csv", content, **named)[0]) == EXPECTED


def test_bare_strings_are_plain_messages(tmp_path):
    (chat,) = read(tmp_path, "d.jsonl", lines({"talk": ["Hi.", "Yes?"]}), messages_field="talk")
    assert chat.turns == [Turn("Hi."), Turn("Yes?")]


@pytest.mark.parametrize("speaker", ["", " ", None])
@pytest.mark.parametrize("form", ["jsonl", "parquet"])
@pytest.mark.parametrize("fields", [("speaker", "text"), ("role", "text"), ("speaker", "question")])
def test_an_empty_speaker_is_no_speaker(tmp_path, speaker, form, fields):
    records = [
        {"id": "a", **dict(zip(fields, (name, "Hi."), strict=True))} for name in (speaker, "Ann")
    ]
    (chat,) = read(tmp_path, "d", saved(tmp_path, form, records))
    assert [turn.speaker for turn in chat.turns] == [None, "Ann"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_field": "txet"}, "has no field 'txet'. Its fields are speaker, text"),
        ({"answering_roles": ("Bbo",)}, "no message has a role of --answering-roles .*ann, bob"),
    ],
)
def test_a_mistyped_option_is_refused(tmp_path, options, message):
    with pytest.raises(TurnpathError, match=message):
        read(tmp_path, "d.csv", "id,speaker,text\na,Ann,Hi.\na,Bob,Yes?", **options)


GOOD = chats([("user", "Hi.")]).encode()


@pytest.mark.parametrize("bad", [GOOD[:-3], b"7", b'{"messages": []}', b'{"a": 1}', b"null"])
@pytest.mark.parametrize("line", [1, 2, 3])
def test_one_bad_line_is_named_or_skipped_and_counted(tmp_path, bad, line):
    content = b"\n".join(bad if number == line else GOOD for number in (1, 2, 3))
    with pytest.raises(TurnpathError, match=f"d.jsonl: line {line}.*--skip-bad-records"):
        read(tmp_path, "d.jsonl", content)
    counts = Counter()
    found = read(tmp_path, "d.jsonl", content, counts, skip_bad_records=True)
    assert [chat.id for chat in found] == [str(n) for n in (1, 2, 3) if n != line]
    assert counts["bad_records_skipped"] == 1
    assert any(key.startswith(f"first_bad_record: d.jsonl: line {line}") for key in counts)


@pytest.mark.parametrize(
    "bad", ["a,user,Well, why?", ",user,Why?", "a,user," + "x" * 1_000_001], ids=range(3)
)
def test_the_answer_to_a_skipped_row_joins_no_other_question(tmp_path, bad):
    content, counts = f"id,role,text\na,user,Who?\na,bot,Me.\n{bad}\na,bot,So.", Counter()
    (chat,) = read(tmp_path, "d.csv", content, counts, skip_bad_records=True)
    assert (said(chat), counts["bad_records_skipped"]) == ([("Who?", "Me."), ("", "So.")], 1)


def test_bad_avsd_dialogues_are_skipped_too(tmp_path):
    entries = [{"image_id": "a", "dialog": []}, {"image_id": "b", "dialog": [{"question": "?"}]}]
    (kept,) = read(tmp_path, "d.json", json.dumps({"dialogs": entries}), skip_bad_records=True)
    assert kept.id == "b"
