from collections import Counter

import pytest

from dialogcore.text.markup import LONG_TEXT, MAX_PARSED, prose_passages


def passages(text):
    found = list(prose_passages(text, counts := Counter()))
    for start, passage in found:
        assert len(passage) <= LONG_TEXT
        assert all(c in (" ", text[start + n]) for n, c in enumerate(passage))
    return [passage for _, passage in found], +counts


def test_a_text_at_the_bound_keeps_every_word_in_whole_sentences():
    text = "Dogs swim a. " * (MAX_PARSED // 10)
    found, counts = passages(text)
    assert ("".join(found), counts) == (text, {})
    assert all(piece.endswith("a. ") for piece in found)
    assert passages(text + "I")[1]["messages_parsed_only_in_part"] == 1


def test_a_longer_text_keeps_whole_words_at_its_start_and_end():
    words = [f"w{number:06d}" for number in range(125_000)]
    found, counts = passages(" ".join(words))
    half = MAX_PARSED // 2 // 7
    assert " ".join(found).split() == words[:half] + words[-half:]
    left_out = 7 * (len(words) - 2 * half)
    assert counts == {"messages_parsed_only_in_part": 1, "characters_not_parsed": left_out}


def test_code_counts_for_nothing_and_its_closing_fence_hides_no_question():
    found, counts = passages("Look:\n```\n" + "a = b\n" * 160_000 + "```\nWhy?")
    assert (found, counts) == (["Look:", "Why?"], {"code_blocks_left_out": 1})


@pytest.mark.parametrize("run", ["a.b,", "`", "`~", "\\\\[ ", " ", "字"])
@pytest.mark.parametrize("start", ["Cup ", "Cup\n~~~\n"])
def test_a_million_characters_of_any_kind_give_bounded_passages(run, start):
    """A pattern that took quadratic time would not end here."""
    found, _ = passages(start + run * (1_000_000 // len(run)) + "x\n~~~\n")
    assert found[0].startswith("Cup")
    assert len("".join("".join(found).split())) <= MAX_PARSED
