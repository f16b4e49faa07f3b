"""Letting another model choose among the beams. PDC knows it only as a function of texts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pdc.data.dialogues import Dialogue

Reranker = Callable[[Sequence[tuple[list[str], list[str]]]], Sequence[Sequence[float]]]
"""From contexts, each with its candidate answers, to the scores of those."""


def context_at(dialogue: Dialogue, number: int) -> list[str]:
    """What a reranker reads: a turn's question, any captions, then the turns before it."""
    *before, current = dialogue.turns[:number]
    spoken = (words for turn in before[::-1] for words in (turn.answer, turn.question))
    parts = filter(None, [dialogue.summary, dialogue.caption, *spoken])
    return [" ".join(words) for words in (current.question, *parts)]


def replies(dialogues: Iterable[Dialogue]) -> Iterator[tuple[str, list[str], str]]:
    """What a reranker learns from: each answer, after its dialogue's id and its context."""
    for dialogue in dialogues:
        for number in dialogue.answered_turns():
            answer = " ".join(dialogue.turns[number - 1].answer or [])
            yield dialogue.dialogue_id, context_at(dialogue, number), answer


def rerank(
    choices: Sequence[tuple[list[str], Mapping[str, float]]], reranker: Reranker, weight: float
) -> Iterator[str]:
    """For each context, the beam with the best sum of its own and the reranker's weighted score."""
    judged = reranker([(context, list(beams)) for context, beams in choices])
    for (_, beams), scores in zip(choices, judged, strict=True):
        sums = {text: beams[text] + weight * s for text, s in zip(beams, scores, strict=True)}
        yield max(sums, key=sums.__getitem__)
