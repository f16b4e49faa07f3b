"""What counts as the reply to a turn, in dialogues with and without answers."""

import pyarrow as pa


def replies(turns: pa.Table) -> list[str | None]:
    """Give the reply to each row of one split's sorted `turns`, or None if it has none.

    That is its answer. In a dialogue of plain messages, which has no answers, it is the next one.
    """
    ids, questions, answers = (turns[n].to_pylist() for n in ("dialogue_id", "question", "answer"))
    answered = {name for name, answer in zip(ids, answers, strict=True) if answer is not None}
    return [
        questions[row + 1] if name not in answered and ids[row + 1 : row + 2] == [name] else answer
        for row, (name, answer) in enumerate(zip(ids, answers, strict=True))
    ]
