"""The graph at one turn of a dialogue, and its forms in NetworkX and PyTorch Geometric."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdc.graph.settings import SIMILARITY_DECIMALS

if TYPE_CHECKING:
    import networkx
    import torch_geometric.data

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

    def _repr_svg_(self) -> str:
        """Give the picture that a notebook shows."""
        from pdc.graph.turn_picture import draw

        return draw(self)


def both_ways_with_loops(graph: TurnGraph) -> list[Edge]:
    reverse = (Edge(target, source, weight) for source, target, weight in graph.edges)
    loops = (Edge(turn, turn, 1.0) for turn in range(1, graph.turn + 1))
    return sorted([*graph.edges, *reverse, *loops])


def graph_at(turn: int, turns: pa.Table, edges: pa.Table, paths: pa.Table) -> TurnGraph:
    """Give the graph from one dialogue's sorted rows of those three tables."""
    first, end = np.searchsorted(paths["turn"].to_numpy(), [turn, turn + 1])
    own = paths[first:end].to_pydict()
    return TurnGraph(
        turn,
        turns["question"][:turn].to_pylist(),
        turns["answer"][: turn - 1].to_pylist(),
        _visible_edges(turn, edges),
        own["path"],
        max(own["covered"], default=0),
        all(own["exact"]),
    )


def _visible_edges(turn: int, edges: pa.Table) -> list[Edge]:
    so_far = edges[: np.searchsorted(edges["source"].to_numpy(), turn, side="right")]
    sources, targets, whole, asked, from_question = (
        so_far[name].to_numpy()
        for name in ("source", "target", "similarity", "question_similarity", "from_question")
    )
    is_past = sources < turn
    # A null has become NaN.
    best = np.where(is_past & ~np.isnan(whole), whole, asked).astype(float)
    columns = (sources, targets, best.round(SIMILARITY_DECIMALS))
    return list(map(Edge, *(column[is_past | from_question].tolist() for column in columns)))
