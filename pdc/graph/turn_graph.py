"""The graph at one turn of a dialogue, and its forms in NetworkX and PyTorch Geometric."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pdc.graph.settings import SIMILARITY_DECIMALS

if TYPE_CHECKING:
    import networkx
    import torch_geometric.data

Rows = Sequence[Mapping[str, Any]]
Encode = Callable[[list[str]], Any]


class Edge(NamedTuple):
    source: int
    target: int
    similarity: float


@dataclass(frozen=True)
class TurnGraph:
    """Only `paths`, `covered` and `exact` depend on this turn's reply, or on a later turn."""

    turn: int
    questions: list[str]
    """Of turns 1 to `turn`."""
    answers: list[str | None]
    """Of the turns before it."""
    edges: list[Edge]
    """Each from a later turn to an earlier one."""
    paths: list[list[int]]
    """The tied ground-truth paths. A turn without a reply has none."""
    covered: int
    exact: bool = True
    """False if the path search ran out of budget, and `paths` are the best that it found."""

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """Nodes are turn numbers. Edges go both ways, and each node has a self loop."""
        import networkx

        graph: networkx.DiGraph[int] = networkx.DiGraph(turn=self.turn, paths=self.paths)
        texts = zip(self.questions, [*self.answers, None], strict=True)
        for turn, (question, answer) in enumerate(texts, start=1):
            graph.add_node(turn, question=question, answer=answer)
        graph.add_weighted_edges_from(both_ways_with_loops(self))
        return graph

    def to_pyg(self, encode: Encode | None = None) -> "torch_geometric.data.Data":
        """Give the edges of `to_networkx`, with node features and path labels. Node 0 is turn 1.

        `encode` takes a list of texts and gives a row for each. The default hashes their words.
        """
        from pdc.graph.pyg import to_data

        return to_data(self, encode)


def both_ways_with_loops(graph: TurnGraph) -> list[Edge]:
    reverse = (Edge(target, source, weight) for source, target, weight in graph.edges)
    loops = (Edge(turn, turn, 1.0) for turn in range(1, graph.turn + 1))
    return sorted([*graph.edges, *reverse, *loops])


def graph_at(turn: int, turns: Rows, edges: Rows, paths: Rows) -> TurnGraph:
    """From one dialogue's rows of those three tables."""
    visible = []
    for edge in edges:
        source, asked = edge["source"], edge["question_similarity"]
        if source < turn or (source == turn and edge["from_question"]):
            best = asked if source == turn or edge["similarity"] is None else edge["similarity"]
            visible.append(Edge(source, edge["target"], round(best, SIMILARITY_DECIMALS)))
    own = [row for row in paths if row["turn"] == turn]
    return TurnGraph(
        turn,
        [row["question"] for row in turns[:turn]],
        [row["answer"] for row in turns[: turn - 1]],
        visible,
        [row["path"] for row in own],
        own[0]["covered"] if own else 0,
        all(row.get("exact", True) for row in own),
    )
