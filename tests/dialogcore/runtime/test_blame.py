import pytest

from dialogcore.errors import TurnpathError
from dialogcore.runtime.blame import blaming_dialogue
from tests.support import entry, tables_of

SHARD = tables_of(*(entry([(f"question {name}", "yes")], name) for name in "abcdefg"), steps=[])


@pytest.mark.parametrize("culprit", "adg")
def test_the_dialogue_at_fault_is_named_and_quoted(culprit):
    def work(tables):
        if culprit in tables["turns"]["dialogue_id"].to_pylist():
            raise IndexError("out of range")

    quoted = rf"split test, dialogue {culprit} \('question {culprit} yes'\).*IndexError"
    with pytest.raises(TurnpathError, match=quoted):
        blaming_dialogue(work, SHARD)


@pytest.mark.parametrize("fewest", [1, 7])
def test_a_fault_of_every_dialogue_or_of_none_alone_is_left_as_it_is(fewest):
    def work(tables):
        if len(tables["turns"]) >= fewest:
            raise IndexError

    with pytest.raises(IndexError):
        blaming_dialogue(work, SHARD)
