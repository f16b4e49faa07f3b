"""Letting another model choose among the beams. PDC knows it only as a function of texts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pdc.data.dialogues import Dialogue

# No ranking model reads more, and whole histories would take quadratic time.
_MAX_TURNS = 100

Reranker = Callable[[Sequence[tuple[list[str], list[str]]]], Sequence[Sequence[float]]]
"""From contexts, each with its candidate answers, to the scores of those."""


def context_at(dialogue: Dialogue, number: int) -> list[str]:
    """Give a reranker's context: a turn's question, any captions, then the turns before it."""
    *before, current = dialogue.turns[max(number - _MAX_TURNS, 0) : number]
    utterances = (
        words for turn in before[::-1] for words in (turn.answer_in_history, turn.question)
    )
    parts = filter(None, [dialogue.summary, dialogue.caption, *utterances])
    return [" ".join(words) for words in (current.question, *parts)]


def replies(dialogues: Iterable[Dialogue]) -> Iterator[tuple[str, list[str], str]]:
    """Yield a reranker's training data: each answer's dialogue id, context and text."""
    for dialogue in dialogues:
        for number in dialogue.target_turns():
            answer = " ".join(dialogue.turns[number - 1].answer or [])
            yield dialogue.dialogue_id, context_at(dialogue, number), answer


def rerank(
    choices: Sequence[tuple[list[str], Mapping[str, float]]], reranker: Reranker, weight: float
) -> Iterator[str]:
    """Yield each context's best beam, by its own score plus the reranker's weighted score."""
    reranker_scores = reranker([(context, list(beams)) for context, beams in choices])
    for (_, beams), scores in zip(choices, reranker_scores, strict=True):
        sums = {text: beams[text] + weight * s for text, s in zip(beams, scores, strict=True)}
        yield max(sums, key=sums.__getitem__)
