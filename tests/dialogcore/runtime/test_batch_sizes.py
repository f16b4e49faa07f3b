import pytest

from dialogcore.errors import TurnpathError
from dialogcore.runtime.batch_sizes import batch_tokens, micro_batches


def test_an_ordinary_batch_stays_whole_and_in_order():
    rows = [(200, 90), (350, 140), (180, 60), (420, 100)] * 2
    assert micro_batches(rows, tuple) == [rows]


def test_rows_that_are_long_in_any_part_leave_the_batch():
    short, long, other = [(100, 50)] * 14, (9000, 50), (100, 3000)
    assert micro_batches([*short[:3], other, long, *short[3:]], tuple) == [[long, other], short]


@pytest.mark.parametrize("value", ["0", "many", "-5"])
def test_a_bad_batch_size_is_refused(value, monkeypatch):
    monkeypatch.setenv("TURNPATH_BATCH_TOKENS", value)
    with pytest.raises(TurnpathError, match=f"TURNPATH_BATCH_TOKENS is '{value}'"):
        batch_tokens()
