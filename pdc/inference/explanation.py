"""What the page shows of one turn: marked text, the graph, its words, and paths (Figure 3)."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pdc.graph.turn_graph import Rows, TurnGraph

TEMPLATE = Path(__file__).with_suffix(".html")


@dataclass
class Piece:
    """A stretch of an utterance, exactly as given."""

    text: str
    kind: str | None = None
    phrase: str | None = None
    antecedent: str | None = None


@dataclass
class TurnView:
    split: str
    dialogue_id: str
    captions: dict[str, str]
    turns: list[tuple[list[Piece], list[Piece]]]
    answer: str | None
    graph: TurnGraph
    words: Mapping[tuple[int, int], list[tuple[str, str]]]
    """For each two turns, their linked sub-nodes."""
    answer_links: Mapping[int, list[str]]
    """For each earlier turn, the sub-nodes of this turn's answer that link to it."""
    predicted_path: list[int] = field(default_factory=list)
    predicted_answer: str = ""

    @property
    def true_path(self) -> list[int]:
        """The ground-truth path to show, which is the predicted one if that is among the ties."""
        is_true = self.predicted_path in self.graph.paths
        return self.predicted_path if is_true else next(iter(self.graph.paths), [])

    @property
    def covered(self) -> list[str]:
        return list(dict.fromkeys(t for turn in self.true_path for t in self.answer_links[turn]))

    @property
    def grouped_edges(self) -> Mapping[tuple[int, float, tuple[tuple[str, str], ...]], list[int]]:
        """A turn's edges that link the same words share a line. The latest come first."""
        targets = defaultdict(list)
        for source, target, similarity in reversed(self.graph.edges):
            targets[source, similarity, tuple(self.words[source, target])].append(target)
        return targets

    @property
    def arc_height(self) -> int:
        """The height of the longest arc, in pixels."""
        return min(14 * self.graph.turn, 160)


def view_turn(rows: Mapping[str, Rows], graph: TurnGraph) -> TurnView:
    """Build the view of one turn from its dialogue's `rows` of each graph table."""
    (dialogue,), turns = rows["dialogues"], rows["turns"][: graph.turn]
    texts = {row["subnode"]: row["text"] for row in rows["subnodes"]}
    words: dict[tuple[int, int], list[tuple[str, str]]] = defaultdict(list)
    answer_links = defaultdict(list)
    for link in rows["links"]:
        pair = texts[link["source_subnode"]], texts[link["target_subnode"]]
        source, target = link["source_turn"], link["target_turn"]
        if (source, link["source_role"]) == (graph.turn, "answer"):
            answer_links[target].append(pair[0])
        elif pair not in words[source, target]:
            words[source, target].append(pair)
    tokens, subnodes, mentions = (_by_token(rows[n]) for n in ("tokens", "subnodes", "mentions"))

    def marked(turn: Mapping[str, Any], role: str) -> list[Piece]:
        at = turn["turn"], role
        return list(_pieces(turn[role] or "", tokens[at], subnodes[at], mentions[at]))

    return TurnView(
        dialogue["split"],
        dialogue["dialogue_id"],
        {name: dialogue[name] for name in ("caption", "summary") if dialogue[name]},
        [(marked(turn, "question"), marked(turn, "answer")) for turn in turns],
        turns[-1]["answer"],
        graph,
        words,
        answer_links,
    )


_ByToken = Mapping[int, Mapping[str, Any]]


def _by_token(rows: Rows) -> Mapping[tuple[int, str], _ByToken]:
    utterances: dict[tuple[int, str], dict[int, Mapping[str, Any]]] = defaultdict(dict)
    for row in rows:
        utterances[row["turn"], row["role"]][row["token"]] = row
    return utterances


def _pieces(
    given: str, tokens: _ByToken, subnodes: _ByToken, mentions: _ByToken
) -> Iterator[Piece]:
    done = 0
    for number, token in tokens.items():
        subnode, mention = _subnode_of(number, tokens, subnodes), mentions.get(number)
        if subnode or mention:
            yield Piece(given[done : token["start"]])
            done = token["end"]
            yield Piece(
                given[token["start"] : done],
                subnode["kind"] if subnode else None,
                subnode["text"] if subnode else None,
                mention["antecedent_text"] if mention else None,
            )
    if given:
        yield Piece(given[done:])


def _subnode_of(number: int, tokens: _ByToken, subnodes: _ByToken) -> Mapping[str, Any] | None:
    """Give a token's sub-node, if any. The table holds only the head token of each phrase."""
    head = number
    while head not in subnodes and tokens[head]["head"] != head:
        head = tokens[head]["head"]
    subnode = subnodes.get(head)
    is_part = subnode and (head == number or tokens[number]["text"] in subnode["text"].split())
    return subnode if is_part else None
