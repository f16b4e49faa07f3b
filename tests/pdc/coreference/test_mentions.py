import pytest

from tests.support import rows_of


def resolved(turns):
    mentions = rows_of(turns, "mentions", steps=["tokens", "mentions"])
    return [(row["text"], row["antecedent_text"]) for row in mentions]


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("does the man see the woman ?", "she waves at him .", [("she", "woman"), ("him", "man")]),
        ("what about the coffee cup ?", "a girl drops it .", [("it", "coffee cup")]),
        ("does a boy wear shoes ?", "he kicks them off .", [("he", "boy"), ("them", "shoes")]),
        ("is there a man and a woman ?", "yes , they talk .", [("they", "man and woman")]),
        ("is there a jug ?", "a girl pours water into it .", [("it", "jug")]),
        ("Is Mary in the kitchen?", "Yes, she cooks.", [("she", "Mary")]),
        ("does the man feed the dog ?", "yes , it eats .", [("it", "dog")]),
        ("is there a dish ?", "a man washes it .", [("it", "dish")]),
        ("is there a man ?", "no , she is alone .", []),
        ("is he on the chair ?", "no , on the floor .", []),
    ],
)
def test_pronouns(question, answer, expected):
    assert resolved([(question, answer)]) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "it is raining .",
        "it 's hard to tell .",
        "it seems that nobody is home .",
        "it looks like nobody is home .",
        "that 's about it .",
        "its not clear why .",
    ],
)
def test_dummy_it_is_left_alone(answer):
    assert resolved([("what is in the box ?", answer)]) == []


def test_a_chain_reaches_its_noun_beyond_coreferees_five_sentences():
    turns = [("who is there ?", "an old man .")] + [("does he move ?", "yes , he walks .")] * 8
    assert resolved(turns) == [("he", "old man")] * 16


def test_start_is_an_offset_in_the_text_as_given():
    answer = "  i don 't know , but   He isn 't here"
    (row,) = rows_of([("where 's the man ?", answer)], "mentions")
    assert (row["start"], row["text"], row["resolver"]) == (answer.index("He"), "He", "rules")
    assert (row["antecedent_turn"], row["antecedent_head"]) == (1, "man")
