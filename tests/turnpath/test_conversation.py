"""What `Conversation` ranks first, and what it says about why."""

import re
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT
from turnpath import Conversation, GraphSettings, TurnpathError

ASSISTED = [
    ("My cat Miso is afraid of thunder.", "Give her a quiet place to hide."),
    ("How do I trim a video?", "Open it in an editor and drag the ends."),
    ("Suggest some hobbies.", "1. Pottery\n2. Rowing\n3. Chess"),
    ("Is my sofa worth repairing?", "Only if the frame is sound."),
    ("How long should rice cook?", "About twelve minutes."),
]
ESSAY = "".join(
    f"- Plan part {n} of the work, and check its result with care.\n" for n in range(30)
)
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
        ("Could you rewrite it for busy students, with video and sofa examples?", 5, "distance"),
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


@pytest.mark.parametrize(
    ("wanted", "others", "message"),
    [
        (
            ("Write it.", "```\nfn trim_log() {}\n```"),
            ("Write it.", "```\nfn zip() {}\n```"),
            "Test trim_log.",
        ),
        (
            ("The crash is in loadUserAvatar.", "Ok."),
            ("The crash is in main.", "Ok."),
            "Which avatar crash?",
        ),
        (
            ("I saved https://fernbay.test/x", "Ok."),
            ("I saved https://oak.test/x", "Ok."),
            "Did I save fernbay.test?",
        ),
        (
            ("May collects stamps.", "Ok."),
            ("Lena collects coins.", "Ok."),
            "What does May collect?",
        ),
        (("Zoë Ångström rows.", "Ok."), ("Kim Berg rows.", "Ok."), "Does Zoe Angstrom row?"),
        (
            ("Any tips?", f"{ESSAY}Glaze the kiln shelf.\n{ESSAY}"),
            ("Any tips?", ESSAY),
            "How do I glaze a kiln?",
        ),
        (
            ("My mortgage rate is 4%.", "Ok."),
            ("Any tips?", f"A rate.\n{ESSAY}A mortgage."),
            "What is my mortgage rate?",
        ),
    ],
)
def test_a_rare_detail_beats_later_turns_like_it(wanted, others, message):
    chat = Conversation()
    chat.extend([wanted, others, *ASSISTED, others])
    assert chat.relevant(message)[0].turn == 1
    assert [found.turn for found in chat.path(message)] == [1]


def test_names_and_numbers_match_only_themselves():
    chat = Conversation()
    chat.extend([("Jessica has six.", "Ok."), ("Amanda has 4.", "Ok.")])
    assert not any("~" in why for one in chat.relevant("Has Ashley four?") for why in one.reasons)
    assert 'words: "four"' in chat.relevant("Has Ashley four?")[0].reasons


def test_an_update_comes_with_the_fact_and_says_so():
    chat = Conversation()
    chat.extend([
        ("My savings goal for the wedding is 3,000 euros by June.", "Good luck."),
        *ASSISTED,
        ("I raised the wedding pot to 4,500 euros by June.", "Noted."),
        *[("Is a savings goal wise for a student?", "Yes."), *ASSISTED[1:]] * 2,
    ])  # fmt: skip
    update, fact = chat.path("What is my savings goal for the wedding?")
    assert (update.turn, fact.turn) == (7, 1)
    assert any(re.match("links: a later turn about .*update turn 1$", w) for w in update.reasons)


def test_a_question_for_the_latest_gets_it():
    chat = Conversation()
    for title in ("by Austen", "by that tall young Danish poet"):
        chat.extend([(f"I finished the novel {title}.", "Ok."), *ASSISTED * 3])
    assert chat.relevant("Which novel did I finish?")[0].turn == 1
    assert chat.relevant("What was the last novel I finished?")[0].turn == 17


def test_a_summary_of_a_meeting_gets_its_stretch_without_fillers():
    opening = ["Today is packaging and salaries.", *["Wages rose in spring.", "Yeah."] * 40]
    topic = [
        "Now packaging.",
        "Yeah.",
        "Cardboard packaging is cheap.",
        "Um, okay.",
        "Metal tins cost far more money.",
    ]
    said = [*opening, *["Coffee machines break down far too often these days."] * 70, *topic]
    chat = Conversation()
    chat.extend([{"role": "ABC"[n % 3], "content": text} for n, text in enumerate(said)])
    texts = [found.text for found in chat.relevant("Summarize the packaging discussion.", k=4)]
    assert set(topic[::2]) <= set(texts)
    assert not set(topic[1::2]) & set(texts)


def test_a_path_follows_on_or_is_empty(assisted):
    assert [found.turn for found in assisted.path("Why?")] == [5]
    assert assisted.path("Who wrote Hamlet?") == Conversation().path("Why?") == []


@pytest.fixture(scope="module")
def wordy():
    chat = Conversation()
    chat.extend([("Any tips?", f"{ESSAY}Glaze the kiln shelf.\n{ESSAY}"), *ASSISTED])
    chat.add("Tell me more.", "Ana", ESSAY)
    return chat


def test_context_cuts_long_turns_to_what_matches_and_keeps_the_latest(wordy):
    messages = wordy.context("How do I glaze a kiln?", 80)
    assert [message["role"] for message in messages] == ["user", "assistant"] * (len(messages) // 2)
    assert "Glaze the kiln shelf." in messages[1]["content"]
    assert messages[-2]["content"] == "Ana: Tell me more."
    whole = wordy.context("How do I glaze a kiln?", 10_000)
    assert [message["content"] for message in whole[2:-2]] == [t for pair in ASSISTED for t in pair]
    assert whole[-1]["content"] == ESSAY


@settings(max_examples=20)
@given(st.integers(0, 600), st.sampled_from([None, len, lambda text: len(text.split()) + 4]))
def test_context_keeps_to_its_budget(wordy, budget, length):
    contents = [message["content"] for message in wordy.context("A kiln?", budget, length)]
    assert sum(map(length or (lambda text: len(text.split())), contents)) <= budget
    assert budget < 40 or "kiln" in " ".join(contents)


def test_a_span_of_time_takes_stamps_of_any_kind():
    chat = Conversation()
    stamps = [date(2024, 1, 1), "2024-02-01T01:00+01:00", 1709251200, 1711929600000, None]
    for stamp in stamps:
        chat.add("I swam.", timestamp=stamp)

    def within(**span):
        return sorted(found.turn for found in chat.relevant("Did I swim?", **span))

    assert within(after=datetime(2024, 2, 1)) == [2, 3, 4]
    assert within(after="2024-01-15", before=date(2024, 4, 1)) == [2, 3]
    assert within(before=0) == []
    assert chat.relevant("Did I swim?", before="2024-02-01")[0].timestamp == "2024-01-01"


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 2, 0, 3, 1]])
def test_answers_that_come_later_rank_as_if_they_came_at_once(assisted, order):
    chat, waiting = Conversation(), list(order)
    for row, (question, _) in enumerate(ASSISTED):
        chat.add(question, answer="A wrong cactus." if row == 2 else None)
        while waiting and waiting[0] <= row:
            chat.relevant("Is it?")
            chat.set_answer(waiting[0] + 1, ASSISTED[waiting.pop(0)][1])
    for message in ("Is it hard?", "Describe the third one.", "Where is the cactus frame?"):
        assert chat.relevant(message) == assisted.relevant(message)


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
        (lambda chat: chat.add("Hello", timestamp="noon"), "timestamp: 'noon' is no time"),
        (lambda chat: chat.relevant("Hello", after=0), "no turn has a time"),
        (lambda chat: chat.remove(7), "7 is not among the turns 1 to 6"),
        (lambda chat: chat.set_answer("1", "Hi"), "'1' is no number"),
        (lambda chat: chat.context("Hello", -1), "budget: is -1"),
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
    asked = [message["content"][:6] for message in names["messages"][::2]]
    assert asked == ["My dau", "How lo", "Is sat"]
