from hypothesis import given
from hypothesis import strategies as st

from dialogcore.text.vectors import WordRows, to_array


@given(st.dictionaries(st.text(max_size=3), st.integers(0, 10**9)), st.lists(st.text(max_size=3)))
def test_it_answers_as_the_dict_does(rows, others):
    mapped = WordRows(to_array(rows))
    assert {word: mapped[word] for word in rows} == rows
    for word in others:
        assert (word in mapped, mapped.get(word, -1)) == (word in rows, rows.get(word, -1))
