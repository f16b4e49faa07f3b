"""The graph at one turn of a dialogue, as a picture, and in NetworkX and PyTorch Geometric."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pdc.graph.settings import SIMILARITY_DECIMALS

if TYPE_CHECKING:
    import networkx
    import torch_geometric.data

Encode = Callable[[list[str]], Any]
MAX_ROWS = 12
"""The most turns in a picture."""
_LINE_CHARACTERS = 72


class Edge(NamedTuple):
    source: int
    target: int
    similarity: float


@dataclass(frozen=True)
class TurnGraph:
    """Only `paths`, `covered` and `exact` depend on this turn's reply, or on a later turn."""

    turn: int
    questions: list[str]
    """Of `turns`, the last of which is `turn`."""
    answers: list[str | None]
    """Of the turns before it."""
    edges: list[Edge]
    """Each from a later turn to an earlier one."""
    paths: list[list[int]]
    """The tied ground-truth paths. A turn without a reply has none."""
    covered: int
    exact: bool = True
    """False if the path search ran out of budget, and `paths` are the best that it found."""

    @property
    def turns(self) -> list[int]:
        """The numbers 1 to `turn`. A side question's graph lacks the other side questions."""
        return [*range(1, len(self.questions)), self.turn]

    def renumbered(self) -> "TurnGraph":
        """Give the graph in which a side question has the number after the last message."""
        if (last := len(self.questions)) == self.turn:
            return self
        edges = [edge._replace(source=min(edge.source, last)) for edge in self.edges]
        paths = [[last, *path[1:]] for path in self.paths]
        return replace(self, turn=last, edges=edges, paths=paths)

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """Give a graph of turn numbers, with edges both ways and a self loop on each node."""
        import networkx

        graph: networkx.DiGraph[int] = networkx.DiGraph(turn=self.turn, paths=self.paths)
        texts = zip(self.turns, self.questions, [*self.answers, None], strict=True)
        for turn, question, answer in texts:
            graph.add_node(turn, question=question, answer=answer)
        graph.add_weighted_edges_from(self._all_edges())
        return graph

    def to_pyg(self, encode: Encode | None = None) -> "torch_geometric.data.Data":
        """Give the edges of `to_networkx`, with node features and path labels. Node 0 is turn 1.

        `encode` takes a list of texts and gives a row for each. The default hashes their words.
        """
        from pdc.graph.pyg import to_data

        said = zip(self.questions, [*self.answers, None], strict=True)
        texts = [" ".join(filter(None, turn)) for turn in said]
        own = self.renumbered()
        return to_data(texts, own._all_edges(), own.paths, self.covered, self.exact, encode)

    def _repr_svg_(self) -> str:
        """Give the picture that a notebook shows."""
        return _draw(self)

    def _all_edges(self) -> list[Edge]:
        """Give the edges in both directions, and a self loop for each turn."""
        reverse = (Edge(target, source, weight) for source, target, weight in self.edges)
        loops = (Edge(turn, turn, 1.0) for turn in self.turns)
        return sorted([*self.edges, *reverse, *loops])


def graph_at(turn: int, turns: pa.Table, edges: pa.Table, paths: pa.Table) -> TurnGraph:
    """Give the graph from one dialogue's sorted rows of those three tables."""
    first, end = np.searchsorted(paths["turn"].to_numpy(), [turn, turn + 1])
    own = paths[first:end].to_pydict()
    seen = turns["asked_after"][turn - 1].as_py() or turn - 1
    return TurnGraph(
        turn,
        [*turns["question"][:seen].to_pylist(), turns["question"][turn - 1].as_py()],
        turns["answer"][:seen].to_pylist(),
        _visible_edges(turn, seen, edges),
        own["path"],
        max(own["covered"], default=0),
        all(own["exact"]),
    )


def _visible_edges(turn: int, seen: int, edges: pa.Table) -> list[Edge]:
    past, first, end = np.searchsorted(edges["source"].to_numpy(), [seen + 1, turn, turn + 1])
    so_far = pa.concat_tables([edges[:past], edges[first:end]])
    sources, targets, whole, asked, from_question = (
        so_far[name].to_numpy()
        for name in ("source", "target", "similarity", "question_similarity", "from_question")
    )
    is_past = sources < turn
    # A null has become NaN.
    best = np.where(is_past & ~np.isnan(whole), whole, asked).astype(float)
    columns = (sources, targets, best.round(SIMILARITY_DECIMALS))
    return list(map(Edge, *(column[is_past | from_question].tolist() for column in columns)))


def _draw(graph: TurnGraph) -> str:
    """Give the SVG of the whole graph or, if it is long, of its turn's path and strongest edges."""
    from jinja2 import StrictUndefined, Template

    path = next(iter(graph.paths), [])
    own = [edge for edge in graph.edges if edge.source == graph.turn]
    own.sort(key=lambda edge: (-edge.similarity, -edge.target))
    is_whole = len(graph.questions) <= MAX_ROWS
    others = graph.turns if is_whole else [edge.target for edge in own]
    turns = sorted(list(dict.fromkeys([graph.turn, *path, *others]))[:MAX_ROWS])
    rows = {turn: row for row, turn in enumerate(turns)}
    said = dict(zip(graph.turns, zip_longest(graph.questions, graph.answers), strict=True))
    source = Path(__file__).with_suffix(".svg.jinja").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return template.render(
        graph=graph,
        rows=rows,
        lines={turn: list(map(_line, said[turn])) for turn in rows},
        edges=[edge for edge in (graph.edges if is_whole else own) if edge.target in rows],
        path=path,
        steps=[step for step in pairwise(path) if step[1] in rows],
    )


def _line(text: str | None) -> str:
    """Give a text's start, without the control characters that XML forbids."""
    start = (text or "")[: 4 * _LINE_CHARACTERS]
    words = "".join(c if c.isprintable() else " " for c in start).split()
    line = " ".join(words)
    return line if len(line) <= _LINE_CHARACTERS else f"{line[: _LINE_CHARACTERS - 1]}…"
