"""The formats of public corpora, on small files of the tests' own."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.readers import open_assistant
from dialogcore.readers.dialogue_files import is_corpus_folder, read_dialogue_file, split_name
from dialogcore.readers.options import ReadOptions
from tests.dialogue_files import lines, read, said, sheet

CALL = '{"name": "clock", "parameters": {}}'
ASK = {"role": "user", "content": "When?"}
REPLY = {"role": "assistant", "content": "At noon."}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


@pytest.mark.parametrize(
    "between",
    [
        [assistant("", tool_calls=[{"id": "1"}]), {"role": "tool", "content": "x" * 30_000}],
        [{"role": "assistant", "function_call": {"name": "clock"}}, {"role": "function"}],
        [{"role": "function_call", "content": CALL}, {"role": "observation", "content": [12]}],
        [assistant(CALL), {"role": "ipython", "content": {"hour": 12}}],
        [assistant("<|python_tag|>clock.call()"), {"role": "ipython", "content": 12}],
        [assistant("[clock(zone='UTC')]"), {"role": "ipython", "content": True}],
        [assistant({"name": "clock"}), {"role": "ipython", "content": None}],
        [assistant(f"<tool_call>{CALL}</tool_call>"), {"role": "tool", "content": "12"}],
        [{"type": "function_call", "name": "clock"}, {"type": "function_call_output"}],
        [assistant([{"type": "tool_use"}]), {"role": "user", "content": [{"type": "tool_result"}]}],
        [assistant(CALL)],
    ],
)
def test_tool_calls_and_results_are_never_a_question_or_an_answer(tmp_path, between):
    counts = Counter()
    (chat,) = read(tmp_path, "d.jsonl", lines({"messages": [ASK, *between, REPLY]}), counts)
    assert (said(chat), chat.turns[0].columns) == ([("When?", "At noon.")], {})
    assert counts["tool_messages_left_out"] + counts["messages_left_out_as_empty"] == len(between)


def test_words_beside_a_call_stay_and_so_does_an_answer_that_only_looks_like_one(tmp_path):
    calling = [ASK, assistant("Wait.", tool_calls=[{}]), {"role": "tool", "content": "12"}, REPLY]
    shown = ['{"hour": 12}', "Write <tool_call> first."]
    records = [calling, *([ASK, assistant(text)] for text in shown)]
    chats = read(tmp_path, "d.jsonl", lines(*records))
    assert [chat.turns[0].answer for chat in chats] == ["Wait.\nAt noon.", *shown]


def test_a_tools_result_in_a_sheet_may_be_of_any_size(tmp_path):
    rows = [("user", "When?"), ("tool", "x" * 200_000), ("assistant", "At noon.")]
    content = sheet([("id", "role", "text"), *(("a", *row) for row in rows)])
    assert said(read(tmp_path, "d.csv", content)[0]) == [("When?", "At noon.")]


def test_joined_answers_stay_within_the_limit_on_a_text(tmp_path):
    (chat,) = read(tmp_path, "d.jsonl", lines([ASK, *[assistant("x" * 600_000)] * 2]))
    assert said(chat) == [("When?", "x" * 600_000), ("", "x" * 600_000)]


def test_sharegpt(tmp_path):
    spoken = {"human": "When?", "function_call": CALL, "observation": "12", "gpt": "At noon."}
    messages = [{"from": role, "value": text} for role, text in spoken.items()]
    record = {"system": "Be brief.", "conversations": messages, "tools": "[]"}
    (chat,) = read(tmp_path, "d.json", json.dumps([record]))
    assert (chat.id, chat.caption, said(chat)) == ("1", "Be brief.", [("When?", "At noon.")])
    assert chat.columns == {"tools": "[]"}


def test_schema_guided_system_is_the_assistant_even_when_it_speaks_first(tmp_path):
    turns = [
        {"speaker": "SYSTEM", "utterance": "Hello.", "frames": [{"service": "Trains"}]},
        {"speaker": "USER", "utterance": "When?"},
    ]
    record = {"dialogue_id": "1_00", "services": ["Trains"], "turns": turns}
    (chat,) = read(tmp_path, "d.json", json.dumps([record]))
    assert (chat.id, chat.caption, said(chat)) == ("1_00", None, [("", "Hello."), ("When?", None)])
    assert chat.turns[0].columns == {"answer_frames": '[{"service": "Trains"}]'}


def node(name, *replies):
    role = "prompter" if name[0] == "q" else "assistant"
    return {"message_id": name, "text": name.upper(), "role": role, "replies": list(replies)}


TREE = node("q1", node("a1", node("q2", node("a2")), node("q3")), node("a3"))


def flat(message, parent=None):
    yield message | {"message_tree_id": "t", "parent_id": parent, "replies": None}
    for reply in message["replies"]:
        yield from flat(reply, message["message_id"])


@pytest.mark.parametrize("records", [[{"message_tree_id": "t", "prompt": TREE}], [*flat(TREE)]])
def test_open_assistant_gives_a_dialogue_for_each_branch(tmp_path, records):
    branches = read(tmp_path, "d.jsonl", lines(*records))
    assert [(branch.id, branch.group, said(branch)) for branch in branches] == [
        ("a2", "t", [("Q1", "A1"), ("Q2", "A2")]),
        ("q3", "t", [("Q1", "A1"), ("Q3", None)]),
        ("a3", "t", [("Q1", "A3")]),
    ]
    assert branches[1].turns[1].columns == {"message_id": "q3", "reply_to": "a1"}


def test_open_assistant_leaves_out_deleted_messages_and_their_replies(tmp_path):
    tree, counts = node("q1", node("a1", node("q2", node("a2")) | {"deleted": True})), Counter()
    (branch,) = read(tmp_path, "d.jsonl", lines({"message_tree_id": "t", "prompt": tree}), counts)
    assert (branch.id, said(branch)) == ("a1", [("Q1", "A1")])
    assert counts["messages_left_out_as_deleted_or_below_one"] == 2


def test_open_assistant_faults(tmp_path, monkeypatch):
    with pytest.raises(TurnpathError, match="line 1: message a1 of tree t doesn't lead back"):
        read(tmp_path, "d.jsonl", lines(*[*flat(TREE)][1:]))
    monkeypatch.setattr(open_assistant, "MAX_BRANCH_MESSAGES", 8)
    with pytest.raises(TurnpathError, match="over the limit of 8 messages"):
        read(tmp_path, "d.jsonl", lines(*flat(TREE)))


def utterance(name, parent, time, **meta):
    head = {"id": name, "conversation_id": f"{name[0]}1", "text": name.upper(), "speaker": "ann"}
    return head | {"meta": meta, "reply-to": parent, "timestamp": time, "vectors": []}


def test_convokit_folder(tmp_path):
    """The files are laid out as `Corpus.dump` of ConvoKit 5.0 writes them."""
    folder, counts = tmp_path / "forum.v2", Counter()
    folder.mkdir()
    assert not is_corpus_folder(folder)
    with pytest.raises(TurnpathError, match=r"is a folder, and has no utterances\.jsonl"):
        read_dialogue_file(folder, counts)
    timed = [utterance("u3", "u1", 100), utterance("u1", None, 8), utterance("u2", "u1", 9)]
    backwards = [utterance("v2", "v1", None, score=3, arr="<##bin{0}&&@**>")]
    (folder / "utterances.jsonl").write_text(lines(*timed, *backwards, utterance("v1", None, None)))
    (folder / "conversations.json").write_text('{"u1": {"meta": {"title": "Hi"}, "vectors": []}}')
    first, second = read_dialogue_file(folder, counts)
    assert [turn.question for turn in first.turns + second.turns] == ["U1", "U2", "U3", "V1", "V2"]
    assert (first.id, first.columns) == ("u1", {"conversation_title": "Hi"})
    assert first.turns[2].columns == {"id": "u3", "reply_to": "u1", "timestamp": "100"}
    assert second.turns[1].columns == {"id": "v2", "reply_to": "v1", "meta_score": "3"}
    assert counts["values_left_out_as_pickled: meta_arr"] == 1
    assert (is_corpus_folder(folder), split_name(folder)) == (True, "forum.v2")
    assert read_dialogue_file(folder / "utterances.jsonl", counts)[1] == second

    (folder / "utterances.jsonl").write_text(
        lines(utterance("u1", "u2", 1), utterance("u2", "u1", 2))
    )
    with pytest.raises(TurnpathError, match=r"only bad records.*line 1: .*cycle"):
        read_dialogue_file(folder, counts, ReadOptions(skip_bad_records=True))


@pytest.mark.parametrize(
    ("name", "dialogues", "answers"),
    [
        ("sharegpt_tools.json", 100, 272),
        ("messages_array.json", 100, 163),
        ("oasst_trees.jsonl", 226, 350),
        ("sgd.json", 64, 368),
    ],
)
def test_published_files(name, dialogues, answers):
    path = Path(os.environ.get("TURNPATH_DATA", ""), "chats", name)
    if not path.is_file():
        pytest.skip("needs the chat corpora in TURNPATH_DATA")
    found = read_dialogue_file(path, Counter())
    turns = [turn for dialogue in found for turn in dialogue.turns]
    assert (len(found), sum(bool(turn.answer) for turn in turns)) == (dialogues, answers)
    assert all(turn.question for turn in turns)
