import pytest

from dialogcore.text.cleanup import split_words
from dialogcore.text.spelling import join_words, usual_spellings

SPELLINGS = {"i": "I", "iphone": "iPhone", "ok": "OK", "paris": "Paris"}


@pytest.mark.parametrize(
    "text",
    [
        "Sorry, I couldn't make that reservation. Is 6:30 OK?",
        "iPhone cases cost $1,200 in Paris (20% less)!",
        "Mail help@larkpost.example or see https://larkpost.org/help. Thanks!",
        'She said "not yet" and left. "Why?"',
        "Take 1, 2 and/or 3.5 of #4.",
        "Écoute. OK.",
    ],
)
def test_split_words_are_joined_as_they_were_written(text):
    assert join_words(split_words(text), SPELLINGS) == text


def test_a_words_usual_case_ignores_the_capital_that_starts_a_sentence():
    texts = [
        "The iPhone is in Paris. The end\nThe Secret",
        "I love PARIS, and Paris.",
        "OK, the End",
    ]
    assert usual_spellings(texts, ["the", "end", *SPELLINGS]) == SPELLINGS
