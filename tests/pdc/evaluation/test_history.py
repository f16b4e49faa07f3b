import pyarrow as pa
import pytest

from pdc.evaluation.history import common_words, needs_history

TURNS = pa.Table.from_pylist(
    [
        {
            "dialogue_id": name,
            "turn": turn,
            "question": question,
            "answer": answer,
            "asked_after": None,
        }
        for name, turn, question, answer in [
            ("a", 1, "Is there a Kettle?", "The man has two towels."),
            ("a", 2, "Is the towel wet?", "A mirror is."),
            ("a", 3, "And the ladder?", None),
            ("b", 1, "Who has a broom?", None),
            ("b", 2, "Tell me.", None),
        ]
    ]
)
COMMON = common_words(["the man is there"] * 200 + ["a kettle"])


@pytest.mark.parametrize(
    "turn, references, expected",
    [
        (("a", 2), ["He dries the kettles"], True),
        (("a", 3), ["under the towel"], True),
        (("b", 2), ["my broom"], True),
        (("a", 2), ["the towel"], False),
        (("a", 2), ["the man"], False),
        (("a", 2), ["ladder or mirror"], False),
        (("b", 2), ["kettle"], False),
        (("a", 1), ["two towels"], False),
        (("a", 2), ["nothing", "the kettle"], False),
    ],
)
def test_only_a_rare_word_of_an_earlier_turn_and_not_of_the_question_counts(
    turn, references, expected
):
    assert needs_history(TURNS, [turn], [references], COMMON) == [expected]
