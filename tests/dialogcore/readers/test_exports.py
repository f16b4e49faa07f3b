"""The exports of assistants and messengers, on small files in their forms."""

import json
from collections import Counter

import pytest

from dialogcore.errors import TurnpathError
from tests.dialogue_files import read, said


def node(parent, role, *parts, kind="text", **more):
    content = {"content_type": kind, "parts": list(parts)} | more.pop("content", {})
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, **more}}


HIDDEN = {"is_visually_hidden_from_conversation": True}
TREE = {
    "root": {"message": None, "parent": None},
    "s": node("root", "system", "", metadata=HIDDEN),
    "c": node(
        "s", "user", kind="user_editable_context", content={"user_instructions": "Be brief."}
    ),
    "q": node("c", "user", {"content_type": "image_asset_pointer"}, "Which fern?", create_time=9),
    "m": node("q", "assistant", kind="model_editable_context"),
    "t": node("m", "assistant", kind="thoughts"),
    "call": node("t", "assistant", kind="code", content={"text": "search()"}, recipient="web"),
    "result": node("call", "tool", "Ferns of the north", metadata=HIDDEN),
    "a": node("result", "assistant", "Bracken. \ue200cite\ue202turn0\ue201", create_time=1),
    "again": node("q", "assistant", "A royal fern."),
}


def test_chatgpt_gives_what_was_shown(tmp_path):
    counts, empty = Counter(), {"id": "e", "mapping": {"root": TREE["root"]}}
    chat = {"conversation_id": "f", "title": "Ferns", "mapping": TREE, "current_node": "a"}
    (found,) = read(tmp_path, "d.json", json.dumps([empty, chat]), counts)
    assert (found.id, found.caption, found.columns) == ("f", "Be brief.", {"title": "Ferns"})
    assert said(found) == [("Which fern?", "Bracken.")]
    assert {name: n for name, n in counts.items() if "left_out" in name} == {
        "dialogues_left_out_as_empty": 1,
        "messages_left_out_on_other_branches": 1,
        "hidden_messages_left_out": 1,
        "citation_markers_left_out": 1,
        "message_parts_left_out_as_not_text": 1,
        "reasoning_passages_left_out": 1,
        "tool_messages_left_out": 2,
    }
    (latest,) = read(tmp_path, "d.json", json.dumps(chat | {"current_node": None}))
    assert said(latest) == [("Which fern?", "A royal fern.")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"current_node": "gone"}, "its latest message, gone, is missing"),
        ({"mapping": {"a": {"message": {"content": {}}}}}, "lacks the export's form .*author"),
    ],
)
def test_a_damaged_export_is_refused(tmp_path, changes, message):
    with pytest.raises(TurnpathError, match=rf"line 1, \[0\]: {message}"):
        read(tmp_path, "d.json", json.dumps([{"mapping": TREE} | changes]))


def claude(number, parent, sender, text, *before):
    content = [*before, {"type": "text", "text": text, "citations": []}]
    head = {"uuid": f"m{number}", "created_at": f"2031-01-0{number}T00:00:00Z", "sender": sender}
    return head | {"parent_message_uuid": f"m{parent}", "text": f"Hm. {text}", "content": content}


def test_claude_gives_the_latest_branch_without_its_thinking(tmp_path):
    steps = [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use"}, {"type": "tool_result"}]
    messages = [
        claude(1, 0, "human", "Which fern?"),
        claude(3, 1, "assistant", "Bracken.", *steps),
        claude(2, 1, "assistant", "A royal fern."),
    ]
    old = [{"sender": "human", "text": "Moss?"}, {"sender": "assistant", "text": "No."}]
    records = [
        {"uuid": "f", "summary": "It was bracken.", "chat_messages": messages},
        {"uuid": "e", "chat_messages": []},
        {"uuid": "o", "chat_messages": old},
    ]
    counts = Counter()
    new, older = read(tmp_path, "d.json", json.dumps(records), counts)
    assert (new.id, new.summary, said(new)) == ("f", None, [("Which fern?", "Bracken.")])
    assert said(older) == [("Moss?", "No.")]
    assert counts["dialogues_left_out_as_empty"] == counts["reasoning_passages_left_out"] == 1


SLACK = [
    {"type": "message", "user": "Bo", "text": "On my way.", "ts": "20.1", "blocks": [{}]},
    {"type": "message", "subtype": "bot_message", "username": "ci", "text": "", "ts": "15.0"},
    {"type": "message", "user": "Al", "text": "Lunch?", "ts": "9.5"},
    {"type": "message", "subtype": "channel_join", "user": "Al", "text": "Al joined", "ts": "1"},
]
TELEGRAM = [
    {"id": 1, "type": "service", "date": "2031-10-26T02:00:00", "actor": "Al", "text": ""},
    {"id": 2, "type": "message", "date": "2031-10-26T02:50:00", "from": "Al", "text": "Lunch?"},
    {"id": 3, "type": "message", "date": "2031-10-26T02:55:00", "from": "Bo", "text": ""},
    {"id": 4, "from": "Bo", "text": ["On ", {"type": "italic", "text": "my"}, " way."]},
]
# The clocks went back before the last message.
TELEGRAM[3]["date"] = "2031-10-26T02:05:00"
TELEGRAM = [message | {"date_unixtime": str(message["id"])} for message in TELEGRAM]
MESSENGER = [
    {"sender_name": "Bo", "timestamp_ms": 30, "content": "On my way."},
    {"sender_name": "Bo", "timestamp_ms": 20, "photos": [{"uri": "a.jpg"}]},
    {"sender_name": "Al", "timestamp_ms": 10, "content": "Lunch?"},
]
ACCOUNT = {
    "contacts": {"list": [{"first_name": "Bo"}]},
    "chats": {"list": [{"id": 6, "messages": []}, {"id": 7, "messages": TELEGRAM}]},
}


@pytest.mark.parametrize(
    ("content", "name", "events"),
    [
        (SLACK, "monday", 1),
        ([message | {"team": message.get("user", "ci")} for message in SLACK], "monday", 1),
        ({"ok": True, "messages": [message | {"thread": []} for message in SLACK]}, "1", 1),
        ({"id": 7, "messages": TELEGRAM}, "7", 1),
        (ACCOUNT, "7", 1),
        ({"participants": [{"name": "Al"}], "messages": MESSENGER}, "1", 0),
    ],
)
def test_messengers_give_speakers_in_order_of_time(tmp_path, content, name, events):
    counts = Counter()
    (chat,) = read(tmp_path, "monday.json", json.dumps(content, indent=1), counts)
    spoken = [(turn.speaker, turn.question) for turn in chat.turns]
    assert (chat.id, spoken) == (name, [("Al", "Lunch?"), ("Bo", "On my way.")])
    assert (counts["service_messages_left_out"], counts["messages_left_out_as_empty"]) == (
        events,
        1,
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "room,user,text\na,Al,Hi\na,Bo,Yes\nb,Al,So", "none gives which dialogue"),
        ("d.csv", "room,user,text\n" + "a,Al,Hi\n" * 300 + "b,Al,So", "none gives which"),
        ("d.json", json.dumps({key: [{"chat": ["Hi"]}] for key in "ab"}), r"several lists .*a, b"),
        ("d.txt", "[1/2/31, 08:00:01] Al: Lunch?\n[1/2/31, 08:00:09] Bo: Yes", "log in plain text"),
        ("d.csv", "id,chat\n1,\"[{'text': 'Hi'}]\"", "line 2: chat: .*as Python prints it"),
        ("d.csv", "Chats\nx,Who?,Me.\nid,question,answer\ny,Why?,So.", "line 2: looks like data"),
    ],
    ids=range(6),
)
def test_refusals_name_the_real_cause(tmp_path, name, content, message):
    with pytest.raises(TurnpathError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content)
