import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogcore.errors import TurnpathError
from dialogcore.splitting import split_dialogues
from dialogcore.transcripts import Transcript, Turn

SHARES = {"train": 0.8, "valid": 0.1, "test": 0.1}


def chat(name, question, answer="Yes.", group=None):
    return Transcript(name, [Turn(question, answer)], group=group)


def split_of(dialogues, shares=SHARES):
    splits = split_dialogues(dialogues, shares, Path("chats.jsonl"))
    return {dialogues[place].id: split for split, own in splits.items() for place in own}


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


def turns_about(topic, count):
    return [Turn(f"Step {n} of {topic}?", f"Do {n} for {topic}.") for n in range(count)]


@pytest.mark.parametrize(("shared", "edits"), [(1, 2), (2, 8), (4, 20)])
@pytest.mark.parametrize("opening", [0, 1, 8])
def test_edits_stay_together_and_a_stock_opening_joins_nothing(opening, shared, edits):
    dialogues = [
        Transcript(
            f"{n} {edit}",
            turns_about("greeting", opening) + turns_about(n, shared) + turns_about((n, edit), 1),
        )
        for n in range(40)
        for edit in range(edits)
    ]
    chats = {(name.split()[0], split) for name, split in split_of(dialogues).items()}
    assert Counter(split for _, split in chats) == {"train": 32, "valid": 4, "test": 4}


@pytest.mark.parametrize(("opening", "chats"), [(1, 10), (5, 100)])
def test_several_stock_openings_join_nothing(opening, chats):
    dialogues = [
        Transcript(f"{kind} {n}", turns_about(kind, opening) + turns_about((kind, n), 1))
        for kind in "abcd"
        for n in range(chats)
    ]
    splits = split_dialogues(dialogues, SHARES, Path("chats.jsonl"))
    assert len({group for own in splits.values() for group in own.values()}) == len(dialogues)


@pytest.mark.parametrize("seed", range(5))
def test_the_splits_of_a_log_of_requests_are_alike(seed):
    lengths = {f"{seed}.{n}": length for n, length in enumerate([1, 2, 3, 6, 20] * 20)}
    dialogues = [
        Transcript(f"{name} {end}", turns_about(name, end))
        for name, length in lengths.items()
        for end in range(1, length + 1)
    ]
    turns = Counter(split_of(dialogues).values())
    for split, share in SHARES.items():
        assert turns[split] / len(dialogues) == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_a_chat_that_would_take_over_a_small_split_is_trained_on(seed):
    dialogues = [Transcript(str(n), turns_about((seed, n), 2 if n else 50)) for n in range(20)]
    assert split_of(dialogues)["0"] == "train"


def test_a_few_more_dialogues_move_few_others():
    dialogues = [Transcript(str(n), turns_about(n, 1 + n % 9)) for n in range(510)]
    before, after = split_of(dialogues[:500]), split_of(dialogues)
    assert sum(before[name] != after[name] for name in before) <= 10
