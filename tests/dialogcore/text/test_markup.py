from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogcore.text.cleanup import mend
from dialogcore.text.markup import prose_passages


def prose(text, counts=None):
    found = prose_passages(text, Counter() if counts is None else counts)
    return [mend(passage).text for _, passage in found]


@pytest.mark.parametrize(
    ("text", "passages"),
    [
        ("Try:\n```py\nx = 1\n\nprint it\n```\nthen stop.", ["Try:", "then stop."]),
        ("Try:\r\n~~~\r\nls\r\n~~~\r\nDone.", ["Try:", "Done."]),
        ("Cut off:\n  ```\nnever closed", ["Cut off:"]),
        ("Run ```ls -l``` now", ["Run", "now"]),
        ("Fix it.\nif (a) {\n  int b = f(a);\n}\ntotal = a + 1\nThanks", ["Fix it.", "Thanks"]),
        ("Buy:\n- apples (red);\n- pears;", ["Buy:", "apples (red);", "pears;"]),
        ("## Tea\n1. **Boil** the _water_.\n---\n> wait", ["Tea", "Boil the water.", "wait"]),
        ("| tea | cup |\n|---|:-:|\n| green | two |", ["tea", "cup", "green", "two"]),
        ("Read [the guide](https://a.example/b_(c)).", ["Read the guide."]),
        ("See https://a.example/x?y=1, or <http://b.example>.", ["See, or."]),
        ("Call `read_csv`, not `f(x)[0]`.", ["Call read_csv, not."]),
        ("So $$x^2$$ is <b>big</b>", ["So is big"]),
        ("Let $x_1(t)$ cost $5 or $6.", ["Let cost $5 or $6."]),
        ("import os\ndef f(a):\n  my\\_x = 1\nimport duties rose", ["import duties rose"]),
        ("A long\nsentence.\r\n\r\nanother one", ["A long sentence.", "another one"]),
        ("Yes" + "!" * 99, ["Yes!!!!!!!!"]),
    ],
)
def test_only_prose_is_left(text, passages):
    assert prose(text) == passages


@pytest.mark.parametrize(
    "text", ["2. A man, and 5*3 or 5 * 3 cups", "it isn`t, i can ` t", "my_file is <ann>'s; a = b;"]
)
def test_plain_text_is_left_alone(text):
    assert list(prose_passages(text, Counter())) == [(0, text)]


def test_what_is_left_out_is_counted():
    prose("a\n```\nb\n```\nwww.a.example " + "x" * 900, counts := Counter())
    assert counts == {"code_blocks_left_out": 1, "urls_left_out": 1, "long_runs_shortened": 1}


@given(st.lists(st.sampled_from([*"ab \n\r*_`#|-=[]();", "```", "http://", "1. ", "$$"])))
def test_offsets_point_into_the_text_as_given(parts):
    text = "".join(parts)
    for start, passage in prose_passages(text, Counter()):
        assert all(c in (" ", text[start + n]) for n, c in enumerate(passage))


@pytest.mark.parametrize("run", ["=", "🙂", "(🎉!", "_"])
def test_no_run_of_symbols_is_long_enough_to_stall_the_tokenizer(run):
    words = " ".join(
        text for _, text in prose_passages(f"cup {run * 20_000} dog", Counter())
    ).split()
    assert (words[0], words[-1]) == ("cup", "dog")
    assert max(map(len, words)) <= 500
