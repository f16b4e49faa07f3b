import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogcore.errors import TurnpathError
from dialogcore.splitting import content_keys, split_dialogues
from dialogcore.transcripts import Transcript, Turn, to_shards

SHARES = {"train": 0.8, "valid": 0.1, "test": 0.1}


def chat(name, question, answer="Yes.", group=None):
    return Transcript(name, [Turn(question, answer)], group=group)


def split_of(dialogues, shares=SHARES):
    splits = split_dialogues(dialogues, shares, Path("chats.jsonl"))
    return {dialogue.id: split for split, own in splits.items() for dialogue in own}


def test_shares_hold_whatever_the_order_of_the_file():
    dialogues = [chat(str(n), f"Question {n}?") for n in range(200)]
    found = split_of(dialogues)
    assert [list(found.values()).count(split) for split in SHARES] == [160, 20, 20]
    assert split_of(random.Random(0).sample(dialogues, 200)) == found


@given(st.lists(st.tuples(st.integers(0, 15), st.none() | st.sampled_from("abcd")), max_size=30))
def test_copies_and_branches_stay_together_and_no_split_is_empty(drawn):
    dialogues = [chat(f"own {n}", f"Own question {n}?") for n in range(3)]
    for number, (text, group) in enumerate(drawn):
        typed = f"Is it {text}?" if number % 2 else f"is  IT {text}?"
        dialogues.append(chat(str(number), typed, f"Answer {number}.", group))
    found = split_of(dialogues)
    assert len(found) == len(dialogues) and set(found.values()) == SHARES.keys()
    seen = {}
    for number, keys in enumerate(drawn):
        for key in set(keys) - {None}:
            assert seen.setdefault(key, found[str(number)]) == found[str(number)]


def test_a_conversations_shorter_versions_and_other_last_replies_stay_with_it():
    dialogues = [chat("greeting", "Hi.", "Hello.")]
    for n in range(30):
        turns = [Turn("Hi.", "Hello."), *(Turn(f"Question {n}.{k}?", "Yes.") for k in range(3))]
        dialogues += [Transcript(f"log {n} {length}", turns[:length]) for length in (2, 3, 4)]
        for last in ("Yes.", "No."):
            messages = [Turn(text, speaker="A") for text in (f"Topic {n}.", "Really?", last)]
            dialogues.append(Transcript(f"pair {n} {last}", messages))
    splits = {}
    for name, split in split_of(dialogues).items():
        assert splits.setdefault(name.rpartition(" ")[0], split) == split
    assert {split for name, split in splits.items() if name.startswith("log")} == SHARES.keys()


def test_too_few_distinct_dialogues_are_refused():
    with pytest.raises(TurnpathError, match=r"chats.jsonl: has 2 distinct dialogues"):
        split_of([chat("a", "Hello?"), chat("b", "hello?"), chat("c", "Who is it?")])


def test_stored_turns_give_copies_the_same_key():
    (shard,) = to_shards([chat("a", "Hello?"), chat("b", "Who?"), chat("c", "hello? ")], "test")
    first, second, third = content_keys(shard["turns"])
    assert first == third != second
