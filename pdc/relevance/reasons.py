"""Why a turn was ranked where it was, in words."""

from collections.abc import Iterator, Mapping

import numpy as np

from pdc.relevance.history import History, Query
from pdc.relevance.terms import FULL_MATCH, TermIndex

_CLOSE_MATCH, _SHOWN_TERMS = 15, 6
# The least part that is worth a reason. Nearly every turn has a neighbour with a faint match.
_LEAST_PART, _LEAST_PARTS = 0.005, {"distance": -np.inf, "neighbours": 0.08}


def reasons(history: History, query: Query, row: int, parts: Mapping[str, float]) -> list[str]:
    """Give a reason for each signal that raised the score of the turn in `row`, strongest first.

    Its distance is always among them.
    """
    found = []
    for signal in sorted(parts, key=lambda name: -parts[name]):
        if parts[signal] >= _LEAST_PARTS.get(signal, _LEAST_PART):
            found += [f"{signal}: {why}" for why in _explain(signal, history, query, row)]
    return found


def _explain(signal: str, history: History, query: Query, row: int) -> Iterator[str]:
    pointers = {pointer.kind: pointer for pointer in query.pointers if pointer.row == row}
    match signal:
        case "words":
            yield from _shared(history.words, query.words, row)
        case "links":
            yield from _shared(history.phrases, query.phrases, row)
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
            yield "it says when something happened"
        case "encoder":
            yield "it is close in meaning"


def _shared(index: TermIndex, wanted: list[int], row: int) -> Iterator[str]:
    """Yield the message's terms that the turn has, and those for which it has a similar one."""
    held = index.of_turn(row)
    if not wanted or not len(held):
        return
    strengths = index.strengths(held, np.array(wanted)).T
    best = strengths.max(1).astype(int)
    shown = []
    for place in np.argsort(-best, kind="stable")[:_SHOWN_TERMS]:
        own, other = index.terms[wanted[place]], index.terms[held[strengths[place].argmax()]]
        if best[place] >= min(_CLOSE_MATCH, best.max()) and best[place]:
            is_same = best[place] == FULL_MATCH and wanted[place] in held
            shown.append(f'"{own}"' if is_same else f'"{own}" ~ "{other}"')
    if shown:
        yield ", ".join(shown)


def _speaker(history: History, query: Query, row: int, addressed: bool) -> Iterator[str]:
    names = history.speakers.names
    speaker, listener = (int(history.fact(name)[row]) for name in ("speaker", "talks_to"))
    if addressed:
        yield f"the latest turn of {names[speaker]}, whom the message addresses"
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
