"""What `Conversation` ranks first, and what it says about why."""

import re

import pytest

from tests.support import ROOT
from turnpath import Conversation, GraphSettings, TurnpathError

ASSISTED = [
    ("My cat Miso is afraid of thunder.", "Give her a quiet place to hide."),
    ("How do I trim a video?", "Open it in an editor and drag the ends."),
    ("Suggest some hobbies.", "1. Pottery\n2. Rowing\n3. Chess"),
    ("Is my sofa worth repairing?", "Only if the frame is sound."),
    ("How long should rice cook?", "About twelve minutes."),
]
GROUP = [
    ("Marianne", "I teach music in Bergen."),
    ("Omar", "I teach history in Cairo."),
    ("Priya", "I teach physics in Pune."),
    ("Marianne", "It rained all morning."),
    ("Omar", "The trains were late again."),
    ("Priya", "Mine was cancelled."),
]


@pytest.fixture(scope="module")
def assisted():
    chat = Conversation()
    chat.extend(ASSISTED)
    return chat


@pytest.fixture(scope="module")
def group():
    chat = Conversation()
    for speaker, text in GROUP:
        chat.add(text, speaker)
    return chat


@pytest.mark.parametrize(
    ("message", "turn", "reason"),
    [
        ("Why?", 5, "ellipsis: the message has no subject of its own"),
        ("Please give an example.", 5, "distance: the previous turn"),
        ("Could you be more brief?", 5, "distance: the previous turn"),
        ("Describe the third one.", 3, 'ellipsis: "the third one" picks from its list'),
        ("How do I start with option 2?", 3, 'ellipsis: "option 2" picks from its list'),
        ("What is my cat afraid of?", 1, "distance: 5 turns back"),
        ("The video is still too blurry.", 2, 'words: "video"'),
        ("Should I sell the couch?", 4, 'links: "couch" ~ "sofa"'),
    ],
)
def test_with_an_assistant(assisted, message, turn, reason):
    best = assisted.relevant(message)[0]
    assert best.turn == turn
    assert any(why.startswith(reason) for why in best.reasons), best.reasons


@pytest.mark.parametrize(
    ("message", "speaker", "turn", "reason"),
    [
        ("What does Omar teach?", None, 2, "said by Omar, whom the message names"),
        ("What does Mari teach?", "Priya", 1, "said by Marianne, whom the message names"),
        ("What do I teach?", "Omar", 2, 'said by Omar, who is the message\'s "I"'),
        ("What do I teach?", "marianne", 1, 'said by Marianne, who is the message\'s "I"'),
        ("What do you teach?", "Omar", 3, 'said by Priya, who is the message\'s "you"'),
        (
            "Omar, how annoying!",
            "Marianne",
            5,
            "the latest turn of Omar, whom the message addresses",
        ),
    ],
)
def test_in_a_group(group, message, speaker, turn, reason):
    best = group.relevant(message, speaker)[0]
    assert best.turn == turn
    assert f"speaker: {reason}" in best.reasons


def test_a_pronoun_leads_to_the_turn_of_its_noun():
    chat = Conversation()
    chat.extend([("Who is at the door?", "A woman with a parcel."), ("Is it raining?", "No.")])
    best = chat.relevant("What does she want?")[0]
    assert best.turn == 1
    assert 'pronouns: "she" refers to "woman"' in best.reasons


def test_a_long_past_neither_buries_a_fact_nor_distracts_from_a_follow_up():
    filler = ["The bus was full.", "I made soup.", "Work was slow.", "The lift broke again."]
    said = [*filler * 10, "What did you buy at the market?", "A red bicycle!", *filler * 20]
    chat = Conversation()
    chat.extend([{"role": ["Ivo", "Una"][n % 2], "content": text} for n, text in enumerate(said)])
    assert chat.relevant("What did Una buy at the market?")[0].turn == 42
    assert chat.relevant("Why?", "Ivo")[0].turn == len(said)


def test_chat_messages_are_paired_as_in_a_file(assisted):
    chat = Conversation()
    messages = [
        {"role": role, "content": text}
        for pair in ASSISTED
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    assert chat.extend([{"role": "system", "content": "Be brief."}, *messages]) == len(chat) == 5
    found = chat.relevant("Is rowing hard?", k=2)
    assert found == assisted.relevant("Is rowing hard?")[:2]
    assert (found[0].text, found[0].answer) == ASSISTED[2]


def test_few_turns_and_blank_messages():
    chat = Conversation(GraphSettings(max_relevant=1))
    assert chat.relevant("Anyone here?") == []
    assert [chat.add(text) for text in ("", "```\nls\n```", "...")] == [1, 2, 3]
    assert [found.turn for found in chat.relevant("")] == [3]
    assert len(chat.relevant("Anyone here?", k=50)) == len(chat) == 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda chat: chat.add(None), "text: None is no string"),
        (lambda chat: chat.add("Hello", speaker=7), "speaker: 7 is no string"),
        (lambda chat: chat.add("word " * 200_001), "has 1,000,005 characters"),
        (lambda chat: chat.relevant("Hello", k=0), "k: is 0"),
        (lambda chat: chat.extend(["Hello"]), "is no turn"),
        (lambda chat: chat.extend([{"role": "assistant", "content": "Hi"}]), "in one call"),
        (lambda chat: Conversation([("Hello", None)]), "is no GraphSettings"),
    ],
)
def test_a_mistake_is_named_and_adds_nothing(group, mistake, message):
    with pytest.raises(TurnpathError, match=message):
        mistake(group)
    assert len(group) == len(GROUP)


def test_the_example_in_the_docs(capsys):
    page = (ROOT / "docs/reference/relevance.md").read_text()
    code, printed = re.search(r"(?s)```python\n(.*?)```.*?```text\n(.*?)```", page).groups()
    names = {}
    exec(code, names)
    assert capsys.readouterr().out == printed
    assert "peanuts" in names["messages"][0]["content"]
