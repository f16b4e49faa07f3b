"""What counts as the reply to a turn, in dialogues with and without answers."""

import pyarrow as pa


def replies(turns: pa.Table) -> list[str | None]:
    """Give the reply to each row of one split's sorted `turns`, or None if it has none.

    That is its answer. Where a dialogue's messages have no answers, it is the next message. A side
    question is no message.
    """
    ids, questions, answers = (turns[n].to_pylist() for n in ("dialogue_id", "question", "answer"))
    is_message = turns["asked_after"].is_null().to_pylist()
    chats = [name if said else None for name, said in zip(ids, is_message, strict=True)]
    answered = {name for name, answer in zip(chats, answers, strict=True) if answer is not None}
    return [
        questions[row + 1]
        if name not in answered and chats[row + 1 : row + 2] == [name]
        else answer
        for row, (name, answer) in enumerate(zip(ids, answers, strict=True))
    ]
