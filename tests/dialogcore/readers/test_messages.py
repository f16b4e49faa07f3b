"""The order of messages, and what is no part of their text."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers.dialogue_files import read_dialogue_file
from tests.dialogue_files import chats, lines, read, said, sheet

SPOKEN = [
    ("user", "Open?"),
    ("assistant", "Until six."),
    ("user", "Sundays?"),
    ("assistant", "No."),
]
PAIRS = [("Open?", "Until six."), ("Sundays?", "No.")]
REASONING = "reasoning_passages_left_out"


def stamped(name, times, order):
    return [{"role": SPOKEN[n][0], "text": SPOKEN[n][1], name: times[n]} for n in order]


@pytest.mark.parametrize("form", ["chat", "rows"])
@pytest.mark.parametrize(
    ("name", "times", "order"),
    [
        ("created_at", [9, 10, 11.5, 100], [2, 0, 3, 1]),
        ("Time", [f"2031-05-0{n} 08:00" for n in range(1, 5)], [3, 2, 1, 0]),
        (
            "date",
            [f"2031-05-01T{t}" for t in ("09:00+02:00", "08:00Z", "09:00", "10")],
            [1, 0, 3, 2],
        ),
        ("date", ["12/1/31 9:00", "13/1/31 8:00", "1/2/31 7:00", "1/2/31 11:00"], [3, 2, 1, 0]),
        (
            "date",
            [f"Jan 5, 2031 {t}M" for t in ("9:00 A", "1:00 P", "2:00 P", "3:00 P")],
            [3, 2, 1, 0],
        ),
        ("date", ["01.02.2031", "01.02.2031", "02.01.2031", "02.01.2031"], [0, 1, 2, 3]),
        ("ts", [1, 2, 2, 3], [3, 2, 1, 0]),
        ("ts", [1, 2, 2, 3], [0, 1, 2, 3]),
        ("ts", [1, 1, 2, 2], [3, 2, 1, 0]),
        ("ts", [1, 1, 2, 2], [2, 3, 0, 1]),
        ("time", [0.9, 0.1, 3, 2], [0, 1, 2, 3]),
        ("turn", [1, 2, 3, 4], [3, 2, 1, 0]),
    ],
)
def test_time_stamps_order_messages_and_durations_do_not(tmp_path, form, name, times, order):
    messages = stamped(name, times, order)
    records = [{"messages": messages}] if form == "chat" else [m | {"chat_id": 1} for m in messages]
    assert said(read(tmp_path, "d.jsonl", lines(*records))[0]) == PAIRS


@pytest.mark.parametrize("times", [[4, 3, None, 1], ["noon", "23:59", "00:01", "later"]])
def test_unusable_times_leave_the_order_and_are_counted(tmp_path, times):
    counts, record = Counter(), {"messages": stamped("timestamp", times, range(4))}
    assert said(read(tmp_path, "d.jsonl", lines(record), counts)[0]) == PAIRS
    assert counts["dialogues_left_in_file_order_as_a_time_is_missing_or_unreadable"] == 1


def test_an_order_that_depends_on_the_date_format_is_refused(tmp_path):
    times = ["1/2/2031 9:00", "1/2/2031 8:00", "2/1/2031 9:00", "2/1/2031 8:00"]
    with pytest.raises(TurnpathError, match="line 1: date: the order depends on whether day"):
        read(tmp_path, "d.jsonl", lines({"messages": stamped("date", times, range(4))}))


def test_turn_numbers_come_before_time_stamps(tmp_path):
    rows = [("a", n, 9 - n, *message) for n, message in enumerate(SPOKEN)]
    content = sheet([("chat_id", "turn", "timestamp", "role", "text"), *reversed(rows)])
    assert said(read(tmp_path, "d.csv", content)[0]) == PAIRS


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [0, 2, 1, 3]])
@pytest.mark.parametrize("numbers", [[1, 2, 1, 2], [1, 1, 1, 1]])
def test_a_turn_that_is_asked_twice_is_refused(tmp_path, order, numbers):
    content = sheet(
        [("chat_id", "turn", "role", "text"), *(("a", numbers[n], *SPOKEN[n]) for n in order)]
    )
    with pytest.raises(TurnpathError, match="turn 1 of dialogue a already stands at line 2"):
        read(tmp_path, "d.csv", content)


def test_an_answer_may_take_several_rows_of_one_turn(tmp_path):
    rows = "a,1,user,Open?\na,1,bot,Wait.\na,1,tool,18\na,1,bot,Until six."
    (chat,) = read(tmp_path, "d.csv", f"chat_id,turn,role,text\n{rows}")
    assert said(chat) == [("Open?", "Wait.\nUntil six.")]


def answer(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    "reply",
    [
        [answer("<think>\nSeven? No.\n</think>\n\nUntil six.")],
        [answer(f"<thinking>{'Hm. ' * 300_000}</thinking>Until six.")],
        [answer("Seven? No.\n</think>\n\nUntil six.")],
        [answer("<think>Seven? Or"), answer("Until six.")],
        [answer([{"text": "Seven?", "thought": True}, {"text": "Until six."}])],
        [answer([{"type": "reasoning", "text": "Seven?"}, {"type": "text", "text": "Until six."}])],
        [{"type": "reasoning", "summary": []}, answer("Until six.")],
        [answer("Seven?", channel="analysis"), answer("Until six.", channel="final")],
    ],
    ids=range(8),
)
def test_reasoning_is_left_out_and_counted(tmp_path, reply):
    counts, messages = Counter(), [{"role": "user", "content": "Open?"}, *reply]
    (chat,) = read(tmp_path, "d.jsonl", lines({"messages": messages}), counts)
    assert (said(chat), counts[REASONING]) == (PAIRS[:1], 1)


def test_reasoning_in_a_whole_turn_and_between_paragraphs(tmp_path):
    rows = [("id", "question", "answer"), ("a", "Open?", "Yes.\n<think>Late?</think>\nUntil six.")]
    assert said(read(tmp_path, "d.csv", sheet(rows))[0]) == [("Open?", "Yes.\nUntil six.")]


@pytest.mark.parametrize(
    "text", ["Close <think> with </think> there.", "Like so:\n```\n<think>\nHm.\n</think>\n```"]
)
def test_text_about_reasoning_stays(tmp_path, text):
    messages = [{"role": "user", "content": "<think>?"}, answer(text, type="reasoning")]
    assert said(read(tmp_path, "d.jsonl", lines({"messages": messages}))[0]) == [("<think>?", text)]


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["Un", {"type": "bold", "text": "til"}, " six", ""], "Until six"),
        ([{"text": "It is ("}, {"text": "six", "citations": [1]}, {"text": ")."}], "It is (six)."),
        ([{"type": "text", "text": "One."}, {"type": "text", "text": "Two."}], "One.\nTwo."),
        ([{"text": "One.", "citations": [1]}, {"type": "image"}, {"text": "Two."}], "One.\nTwo."),
    ],
)
def test_spans_run_on_and_blocks_take_a_line_each(tmp_path, parts, text):
    assert said(read(tmp_path, "d.jsonl", chats([("user", parts)]))[0]) == [(text, None)]


def test_a_picture_alone_is_a_new_question_unless_one_is_open(tmp_path):
    picture = ("user", [{"type": "image"}])
    spoken = [*SPOKEN[:2], picture, ("assistant", "A door."), SPOKEN[2], picture, SPOKEN[3]]
    (chat,) = read(tmp_path, "d.jsonl", chats(spoken))
    assert said(chat) == [PAIRS[0], ("", "A door."), PAIRS[1]]


@pytest.mark.parametrize("prompt", ["Be brief.", [{"type": "text", "text": "Be brief."}]])
def test_a_system_field_is_the_caption(tmp_path, prompt):
    (chat,) = read(tmp_path, "d.jsonl", lines({"system": prompt, "messages": ["Hi."]}))
    assert (chat.caption, chat.columns) == ("Be brief.", {})


@pytest.mark.parametrize(
    ("weights", "kept"), [((0, None), "0"), ((None, 0), "0"), ((0, 0), "0"), ((1, 0), "1\n0")]
)
def test_joined_answers_keep_any_weight(tmp_path, weights, kept):
    replies = [answer("So.") if w is None else answer("So.", weight=w) for w in weights]
    (chat,) = read(tmp_path, "d.jsonl", lines({"messages": replies}))
    assert chat.turns[0].columns == {"answer_weight": kept}


ROLE = {"_type": "ClassLabel", "names": ["assistant", "user"]}
NUMBERED = [{"role": int(role == "user"), "text": text} for role, text in SPOKEN]
AS_JSON = [json.dumps({"role": role, "text": text}) for role, text in SPOKEN]


@pytest.mark.parametrize(
    ("columns", "features"),
    [
        ({"turns": [NUMBERED]}, {"turns": {"_type": "List", "feature": {"role": ROLE}}}),
        ({"turns": [NUMBERED]}, {"turns": [{"role": ROLE}]}),
        (
            {"turns": [pa.Table.from_pylist(NUMBERED).to_pydict()]},
            {"turns": {"_type": "Sequence", "feature": {"role": ROLE}}},
        ),
        ({"chat_id": [1] * 4, **pa.Table.from_pylist(NUMBERED).to_pydict()}, {"role": ROLE}),
        ({"turns": [AS_JSON]}, {"turns": {"_type": "List", "feature": {"_type": "Json"}}}),
        ({"turns": [AS_JSON]}, {}),
    ],
)
def test_parquet_as_hugging_face_writes_it(tmp_path, columns, features):
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns).replace_schema_metadata(about), tmp_path / "d.parquet")
    assert said(read_dialogue_file(tmp_path / "d.parquet", Counter())[0]) == PAIRS
