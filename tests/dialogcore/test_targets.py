import json
from collections import Counter

import pytest

from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.storage.tables import write_split
from dialogcore.targets import find_targets, target_pairs
from dialogcore.transcripts import Transcript, Turn, to_shards


def chat(name, *texts, caption=None):
    return Transcript(name, list(map(Turn, texts[::2], texts[1::2])), caption)


def targets_of(folder, context=(), **splits):
    for split, dialogues in splits.items():
        write_split(to_shards(dialogues, split), split, folder)
    return find_targets(folder, "train", splits, context)


def test_a_logged_turn_is_a_target_once_in_its_longest_record_across_shards(tmp_path):
    texts = [f"text {n}" for n in range(200)]
    log = [chat(f"{n:03}", *texts[: 2 * n]) for n in range(1, 101)]
    branch = chat("branch", "TEXT  0", "text 1", "text 2", "another answer")
    found = targets_of(tmp_path, train=[*log, branch])["train"]
    assert len(list((tmp_path / "turns").iterdir())) > 1
    assert found.turns == {"100": list(range(1, 101)), "branch": [2]}
    assert found.left_out == {"repeated_turns": 5052 - 101}
    assert len(list(target_pairs(tmp_path, "train", found.turns))) == 101


def test_equal_turns_after_another_history_are_distinct(tmp_path):
    found = targets_of(tmp_path, train=[chat(n, n, "a", "Thanks.", "Bye.") for n in "xy"])
    assert found["train"].turns == {"x": [1, 2], "y": [1, 2]}


def test_nothing_that_training_has_is_scored(tmp_path):
    trained = ("Hi.", "Hello.", "Is it red?", "Yes.")
    test = [
        chat("copy", *map(str.upper, trained)),
        chat("start", *trained[:2]),
        chat("rejected", *trained[:3], "No."),
        chat("longer", *trained, "Why?", "Paint."),
        chat("own", *trained[:2], "Is it blue?", "Yes."),
    ]
    found = targets_of(tmp_path, train=[chat("a", *trained)], test=test)["test"]
    assert found.turns == {"longer": [3], "own": [2]}
    assert found.left_out == {"copies_of_training_dialogues": 3, "turns_that_training_has": 3}


@pytest.mark.parametrize(
    ("context", "kept"), [((), "a"), (["caption"], "ac"), (["dialogue_id"], "Aac")]
)
def test_captions_and_videos_tell_equal_texts_apart(tmp_path, context, kept):
    captions = {"a": "A cat.", "A": "A cat.", "c": "A dog."}
    train = [chat(name, "What?", "A pet.", caption=text) for name, text in captions.items()]
    found = targets_of(tmp_path, context, train=train)["train"]
    assert "".join(found.turns).lower() == kept.lower()


def said(role, text, weight=None):
    return {"role": role, "content": text} | ({} if weight is None else {"weight": weight})


@pytest.mark.parametrize("zero", [0, 0.0, "0", False])
@pytest.mark.parametrize(
    ("messages", "targets"),
    [
        (lambda w: [("user", "q"), ("assistant", "a", w), ("user", "r"), ("assistant", "b")], [2]),
        (lambda w: [("user", "q", w), ("assistant", "a", 0.5)], [1]),
        (lambda w: [("user", "q"), ("assistant", "a", w), ("assistant", "b", 1)], None),
        (lambda w: [("Ana", "one"), ("Ben", "two", w), ("Ana", "three")], [2]),
    ],
    ids=["answer", "question", "joined answer", "plain messages"],
)
def test_a_reply_of_weight_0_is_no_target(tmp_path, zero, messages, targets):
    file = tmp_path / "chats.jsonl"
    file.write_text(json.dumps({"id": "a", "messages": [said(*own) for own in messages(zero)]}))
    found = targets_of(tmp_path, train=read_dialogue_file(file, Counter()))
    assert found["train"].turns.get("a") == targets


def test_a_turn_is_a_target_in_the_record_that_gives_it_weight(tmp_path):
    longer = chat("longer", "q", "a", "r", "b")
    longer.turns[0].columns["answer_weight"] = "0"
    found = targets_of(tmp_path, train=[longer, chat("shorter", "q", "a")])
    assert found["train"].turns == {"longer": [2], "shorter": [1]}


@pytest.mark.parametrize(("answer", "targets"), [("A violin.", [4]), (None, [1, 2])])
def test_answered_side_questions_are_preferred_to_next_messages(tmp_path, answer, targets):
    turns = [*map(Turn, "abc"), Turn("What?", answer, is_side=True)]
    write_split(to_shards([Transcript("chat", turns)], "train"), "train", tmp_path)
    assert find_targets(tmp_path, "train", prefer_answers=True)["train"].turns == {"chat": targets}
