"""An utterance cut into pieces, in which its sub-nodes, pronouns and their nouns are marked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

Piece = str | dict[str, Any]
"""Unmarked text, or `text` with any of: `subnode`, its number; `noun`, the number of an
antecedent; `pronoun`, with the `noun` that it refers to. Pieces join to the text as given."""

_Rows = Sequence[Mapping[str, Any]]
_ByToken = dict[int, Mapping[str, Any]]


class Marks:
    """The marks of one dialogue, from its rows of three tables."""

    def __init__(self, tokens: _Rows, subnodes: _Rows, mentions: _Rows) -> None:
        self._tokens, self._subnodes = _by_utterance(tokens), _by_utterance(subnodes)
        self._mentions = _by_utterance(mentions)
        nouns = dict.fromkeys(map(_antecedent, mentions))
        self._nouns = {place: number for number, place in enumerate(nouns)}

    def pieces(self, turn: int, role: str, given: str) -> list[Piece]:
        """Give the pieces of an utterance, whose text is `given`."""
        pieces: list[Piece] = []
        done = 0
        for number, token in self._tokens[turn, role].items():
            marks, start = self._marks(turn, role, number), max(token["start"], done)
            if not marks or token["end"] <= start:
                continue
            gap, text, done = given[done:start], given[start : token["end"]], token["end"]
            last = pieces[-1] if pieces else None
            if isinstance(last, dict) and gap in ("", " ", "-") and _is_one_phrase(last, marks):
                last |= marks | {"text": last["text"] + gap + text}
            else:
                pieces += [gap, {"text": text} | marks]
        return [piece for piece in (*pieces, given[done:]) if piece]

    def _marks(self, turn: int, role: str, token: int) -> dict[str, Any]:
        marks: dict[str, Any] = {
            "subnode": _subnode_of(token, self._tokens[turn, role], self._subnodes[turn, role]),
            "noun": self._nouns.get((turn, role, token)),
        }
        if mention := self._mentions[turn, role].get(token):
            marks["pronoun"] = {
                "noun": self._nouns[_antecedent(mention)],
                "text": mention["antecedent_text"],
                "turn": mention["antecedent_turn"],
            }
        return {name: value for name, value in marks.items() if value is not None}


def _antecedent(mention: Mapping[str, Any]) -> tuple[int, str, int]:
    return mention["antecedent_turn"], mention["antecedent_role"], mention["antecedent_token"]


def _is_one_phrase(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Tell whether two neighbouring pieces can be one with no mark lost."""
    return first.keys() & second.keys() == {"subnode"} and first["subnode"] == second["subnode"]


def _by_utterance(rows: _Rows) -> Mapping[tuple[int, str], _ByToken]:
    utterances: dict[tuple[int, str], _ByToken] = defaultdict(dict)
    for row in rows:
        utterances[row["turn"], row["role"]][row["token"]] = row
    return utterances


def _subnode_of(token: int, tokens: _ByToken, subnodes: _ByToken) -> int | None:
    """Give the number of a token's sub-node. The table holds only the head of each phrase."""
    if (whole := subnodes.get(0)) and whole["kind"] == "utterance":
        return whole["subnode"]
    head, words = token, set()
    while head not in subnodes and tokens[head]["head"] != head:
        words.add(tokens[head]["text"])
        head = tokens[head]["head"]
    is_part = head in subnodes and words.issubset(subnodes[head]["text"].split())
    return subnodes[head]["subnode"] if is_part else None
