from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import write_split
from dialogcore.targets import find_targets
from dialogcore.transcripts import Transcript, Turn, to_shards
from stm.data.examples import to_corpus
from stm.data.mining import MAX_CONTEXT, find_replies, mine_examples


def replies_of(*dialogues):
    (shard,) = to_shards(dialogues, "test")
    with TemporaryDirectory() as folder:
        write_split([shard], "test", Path(folder))
        targets = find_targets(Path(folder), "test")["test"]
    return find_replies(shard["dialogues"], shard["turns"], targets.turns, Counter())


def mined(own, spare=(), candidates=3):
    """Each example's context in spoken order, its right reply, and its wrong ones."""
    (shard,) = mine_examples("test", own, spare, candidates)
    corpus = to_corpus([shard], shard["candidates"])

    def texts(numbers):
        return [corpus.texts[number] for number in numbers]

    return [
        (texts(e.context[::-1]), *texts(e.options[e.right]), set(texts(e.options[~e.right])))
        for e in corpus.examples
    ]


def chat(name, *texts, group=None):
    return Transcript(name, list(map(Turn, texts[::2], texts[1::2])), group=group)


def test_each_answer_follows_its_context_among_answers_of_other_dialogues():
    own = replies_of(chat("a", "q1", "a1", "q2", "a2"), chat("b", "q3", "a3", "q4", "A1 "))
    assert mined(own) == [
        (["q1"], "a1", {"a3"}),
        (["q1", "a1", "q2"], "a2", {"a3", "A1 "}),
        (["q3"], "a3", {"a1", "a2"}),
        (["q3", "a3", "q4"], "A1 ", {"a2"}),
    ]


def test_in_plain_messages_the_reply_is_the_next_one():
    talk = Transcript("a", [Turn(text, speaker=text[0]) for text in ("x1", "y1", "x2")])
    spare = replies_of(chat("b", "q", "spare"))
    assert mined(replies_of(talk), spare) == [
        (["x1"], "y1", {"spare"}),
        (["x1", "y1"], "x2", {"spare"}),
    ]


def test_branches_share_their_start_once_and_give_each_other_no_negatives():
    branches = (chat(n, "q", "a", "more?", f"end {n}", group="tree") for n in "12")
    own = replies_of(*branches, chat("other", "hm", "other"))
    assert [example[1:] for example in mined(own)[:3]] == [
        (reply, {"other"}) for reply in ("a", "end 1", "end 2")
    ]
    assert len(mined(own)) == 4


def test_an_answer_of_weight_0_is_context_or_a_wrong_candidate_and_never_the_right_one():
    chats = [chat(name, f"I am {name}.", "Bad.", "Try again.", "Good.") for name in "ab"]
    for own in chats:
        own.turns[0].columns["answer_weight"] = "0"
    replies = replies_of(*chats)
    assert mined(replies, replies) == [
        ([f"I am {name}.", "Bad.", "Try again."], "Good.", {"Bad."}) for name in "ab"
    ]


def test_a_long_context_keeps_its_latest_messages():
    own = replies_of(chat("a", *map(str, range(300))), chat("b", "q", "a"))
    context, reply, _ = mined(own)[149]
    assert (context, reply) == (list(map(str, range(299 - MAX_CONTEXT, 299))), "299")


def test_with_nothing_to_draw_it_says_so():
    with pytest.raises(TurnpathError, match="no other dialogue has a different reply"):
        mined(replies_of(chat("a", "q1", "yes"), chat("b", "q2", "Yes")))
