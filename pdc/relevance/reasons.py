"""Why a turn was ranked where it was, in words."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pdc.relevance.history import History, Query
from pdc.relevance.search import DATED, LATEST, followed_phrases
from pdc.relevance.speakers import NOBODY
from pdc.relevance.terms import FULL_MATCH, Vocabulary

_CLOSE_MATCH, _SHOWN_TERMS = 15, 6
# The least part that is worth a reason. Nearly every turn has a neighbour with a faint match.
_LEAST_PART, _LEAST_PARTS = 0.005, {"distance": -np.inf, "neighbours": 0.08, "encoder": 0.1}


def reasons(
    history: History, query: Query, row: int, parts: Mapping[str, float], updates: int = -1
) -> list[str]:
    """Give a reason for each signal that raised the score of the turn in `row`, strongest first.

    Its distance is among them, if `parts` has one. `updates` is the row that it may update.
    """
    found = []
    for signal in sorted(parts, key=lambda name: -parts[name]):
        if signal == "links" and updates >= 0:
            found.append(f"links: {_update(history, row, updates)}")
        elif parts[signal] >= _LEAST_PARTS.get(signal, _LEAST_PART):
            whys = _explain(signal, history, query, row, parts[signal])
            found += [f"{signal}: {why}" for why in whys]
    return found


def _update(history: History, row: int, updated: int) -> str:
    index, turn = history.phrases, history.fact("turn")[updated]
    shared = _shared(index.vocabulary, followed_phrases(history, updated), index.terms_of(row))
    return f"a later turn about {''.join(shared)}, which may update turn {turn}"


def _explain(signal: str, history: History, query: Query, row: int, part: float) -> Iterator[str]:
    pointers = {pointer.kind: pointer for pointer in query.pointers if pointer.row == row}
    match signal:
        case "words":
            passages = range(history.first_passage(row), history.first_passage(row + 1))
            held = [history.words.terms_of(row), *map(history.passages.terms_of, passages)]
            yield from _shared(history.vocabulary, query.words, np.unique(np.concatenate(held)))
        case "links":
            index = history.phrases
            yield from _shared(index.vocabulary, query.phrases, index.terms_of(row))
        case "neighbours":
            yield "turns near it have the message's words, or like ones"
        case "pronouns" if pronoun := pointers.get("pronoun"):
            yield f'"{pronoun.word}" refers to "{pronoun.antecedent}"'
        case "ellipsis" if item := pointers.get("list"):
            yield f'"{item.word}" picks from its list'
        case "ellipsis":
            yield "the message has no subject of its own, so it follows on from this turn"
        case "speaker":
            yield from _speaker(history, query, row, "addressee" in pointers)
        case "distance":
            back = query.end - row
            yield "the previous turn" if back == 1 else f"{back:,} turns back"
        case "time":
            yield from _time(history, query, row, part)
        case "encoder":
            yield "it is close in meaning"


def _shared(index: Vocabulary, wanted: Sequence[int], held: np.ndarray) -> Iterator[str]:
    """Yield the message's terms that the turn has, and those for which it has a similar one."""
    if not len(wanted) or not len(held):
        return
    strengths = index.strengths(held, np.array(wanted)).T
    best = strengths.max(1).astype(int)
    shown = []
    for place in np.argsort(-best, kind="stable")[:_SHOWN_TERMS]:
        pair = wanted[place], held[strengths[place].argmax()]
        own, other = (index.terms[term].lower() for term in pair)
        if best[place] >= min(_CLOSE_MATCH, best.max()) and best[place]:
            shown.append(f'"{own}"' if best[place] == FULL_MATCH else f'"{own}" ~ "{other}"')
    if shown:
        yield ", ".join(shown)


def _time(history: History, query: Query, row: int, part: float) -> Iterator[str]:
    if dated := DATED * np.max(history.date_fit(query, row, row + 1)):
        yield "it was said on or soon after a date that the message names"
    if part - dated >= LATEST - _LEAST_PART:
        yield "it is the latest of the best matches, which the message asks for"
    elif part - dated >= _LEAST_PART:
        yield "it says when something happened"


def _speaker(history: History, query: Query, row: int, addressed: bool) -> Iterator[str]:
    names = history.speakers.names
    speaker, listener = (int(history.fact(name)[row]) for name in ("speaker", "talks_to"))
    if addressed:
        yield f"the latest turn of {names[speaker]}, whom the message addresses"
    elif NOBODY in query.about:
        if speaker == NOBODY and history.fact("tells_of_self")[row]:
            yield "the user tells of themselves, and the message asks about them"
    elif speaker in query.about:
        yield f"said by {names[speaker]}, {_called(query, speaker)}"
    elif listener in query.about:
        yield f"said to {names[listener]}, {_called(query, listener)}"
    elif speaker >= 0:
        yield f"said by {names[speaker]}, and the order of speakers suggests a reply to it"


def _called(query: Query, speaker: int) -> str:
    if speaker in query.people.named:
        return "whom the message names"
    return f'who is the message\'s "{query.about[speaker]}"'
