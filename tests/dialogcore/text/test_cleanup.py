import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogcore.text.cleanup import mend, sentence_case, split_words


@pytest.mark.parametrize(
    ("given_text", "mended"),
    [
        ("what 's that ? it isn 't his .", "what's that? it isn't his."),
        ("they 're here , i can ` t see", "they're here, i can't see"),
        ("it is n't", "it isn't"),
        (" It\u2019s\t here\r\n", "It's here"),
        ("he says 'stop' at .5 ( maybe )", "he says 'stop' at .5 (maybe)"),
    ],
)
def test_mend(given_text, mended):
    assert mend(given_text).text == mended


@given(st.text(" \n\tab'.?stİß", max_size=30))
def test_mending_touches_only_white_space_and_offsets_point_back(text):
    mended = mend(text)
    assert "".join(mended.text.split()) == "".join(text.split())
    assert len(sentence_case(mended.text)) == len(mended.text)
    for character, offset in zip(mended.text, mended.offsets, strict=True):
        assert text[offset] == character or (character == " " and text[offset].isspace())


def test_sentence_case():
    assert sentence_case("no. i see Anna's tv") == "No. I see Anna's tv"
    assert sentence_case("IS HE THERE?") == "Is he there?"


def test_typed_and_released_text_split_alike():
    released = "no , he doesn 't wear a t-shirt ... it 's 3.5 ."
    assert split_words("No, he doesn\u2019t wear a T-shirt... It's 3.5.") == released.split()
    assert split_words(released) == released.split()
