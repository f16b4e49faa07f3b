"""The graph at one turn of a dialogue, as a picture, and in NetworkX and PyTorch Geometric."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, zip_longest
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pdc.graph.settings import SIMILARITY_DECIMALS

if TYPE_CHECKING:
    import networkx
    import torch_geometric.data

Encode = Callable[[list[str]], Any]
MAX_ROWS = 12
"""The most turns in a picture."""
_LINE_CHARACTERS = 72
_EDGE = np.dtype([("source", int), ("target", int), ("similarity", float), ("strength", float)])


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
    turns: list[int] = field(default_factory=list)
    """The numbers 1 to `turn`, less other side questions and any turns beyond `hops`."""
    strengths: list[float] = field(default_factory=list)
    """Of `edges`. Tables of formats 1 and 2 have none, and give the similarities."""
    asked_after: int | None = None
    """For a side question, the last message."""

    def __post_init__(self) -> None:
        if not self.turns:
            object.__setattr__(self, "turns", [*range(1, len(self.questions)), self.turn])

    @property
    def last_seen(self) -> int:
        return self.asked_after or self.turn - 1

    def renumbered(self) -> "TurnGraph":
        """Give the graph with its turns numbered from 1. Paths lose the turns that it lacks."""
        if len(self.turns) == self.turn and not self.asked_after:
            return self
        new = {turn: number for number, turn in enumerate(self.turns, start=1)}
        edges = [Edge(new[source], new[target], weight) for source, target, weight in self.edges]
        paths = [[new[turn] for turn in path if turn in new] for path in self.paths]
        return replace(
            self, turn=len(new), turns=[*new.values()], edges=edges, paths=paths, asked_after=None
        )

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """Give a graph of turn numbers, with edges both ways and a self loop on each node."""
        import networkx

        graph: networkx.DiGraph[int] = networkx.DiGraph(turn=self.turn, paths=self.paths)
        texts = zip(self.turns, self.questions, [*self.answers, None], strict=True)
        for turn, question, answer in texts:
            graph.add_node(turn, question=question, answer=answer)
        reverse = ((target, source, weight) for source, target, weight in self.edges)
        loops = ((turn, turn, 1.0) for turn in self.turns)
        graph.add_weighted_edges_from(sorted([*self.edges, *reverse, *loops]))
        return graph

    def to_pyg(self, encode: Encode | None = None) -> "torch_geometric.data.Data":
        """Give the edges of `to_networkx`, with node features and path labels. Nodes are `turns`.

        `encode` takes a list of texts and gives a row for each. The default hashes their words.
        """
        from pdc.graph.pyg import to_data

        said = zip(self.questions, [*self.answers, None], strict=True)
        texts = [" ".join(filter(None, turn)) for turn in said]
        return to_data(self, texts, encode)

    def _repr_svg_(self) -> str:
        """Give the picture that a notebook shows."""
        return _draw(self)


class DialogueGraphs:
    """Gives the graph at each turn, from one dialogue's sorted rows of three tables.

    With `max_edges`, each turn keeps only that many of its edges to earlier turns, the strongest.
    """

    def __init__(
        self, turns: pa.Table, edges: pa.Table, paths: pa.Table, max_edges: int | None = None
    ) -> None:
        self._questions, self._answers, self._asked_after = (
            turns[name].to_pylist() for name in ("question", "answer", "asked_after")
        )
        self._paths = paths
        self._path_starts = np.searchsorted(paths["turn"].to_numpy(), range(len(turns) + 2))
        # A turn has two sets of edges: with its answer once it is past, and without while current.
        self._past = _Edges(edges, len(turns), "", max_edges)
        self._asked = _Edges(
            edges.filter(edges["from_question"]), len(turns), "question_", max_edges
        )

    def at(self, turn: int, hops: int | None = None) -> TurnGraph:
        """Give the graph at a turn. With `hops`, it has only the turns within so many edges."""
        own = self._asked.leaving(np.array([turn]))
        if hops is None:
            seen = self._asked_after[turn - 1] or turn - 1
            numbers, past = [*range(1, seen + 1), turn], self._past.up_to(seen)
        else:
            earlier = latest = own["target"]
            for _ in range(hops - 1):
                latest = np.setdiff1d(self._past.leaving(latest)["target"], earlier)
                earlier = np.union1d(earlier, latest)
            rows = self._past.leaving(earlier)
            numbers, past = (
                [*earlier.tolist(), turn],
                _listed(rows[np.isin(rows["target"], earlier)]),
            )
        edges, strengths = map(add, past, _listed(own))
        paths = self._paths[slice(*self._path_starts[turn : turn + 2])]
        return TurnGraph(
            turn,
            [self._questions[number - 1] for number in numbers],
            [self._answers[number - 1] for number in numbers[:-1]],
            edges,
            paths["path"].to_pylist(),
            paths["covered"][0].as_py() if len(paths) else 0,
            all(paths["exact"].to_pylist()),
            numbers,
            strengths,
            self._asked_after[turn - 1],
        )


class _Edges:
    """Edges by their source, with the values of the columns that start with `prefix`."""

    def __init__(self, edges: pa.Table, turns: int, prefix: str, max_edges: int | None) -> None:
        similarity = pc.coalesce(edges[f"{prefix}similarity"], edges["question_similarity"])
        strength = pc.coalesce(edges[f"{prefix}strength"], similarity)
        weights = (
            c.to_numpy().astype(float).round(SIMILARITY_DECIMALS) for c in (similarity, strength)
        )
        sources, targets = edges["source"].to_numpy(), edges["target"].to_numpy()
        rows = np.rec.fromarrays([sources, targets, *weights], dtype=_EDGE)
        if max_edges:
            order = np.lexsort((-targets, -rows["strength"], sources))
            ranks = np.arange(len(rows)) - np.searchsorted(sources, sources)
            rows = rows[np.sort(order[ranks < max_edges])]
        self._rows = np.asarray(rows)
        self._starts = np.searchsorted(rows["source"], range(turns + 2))

    def leaving(self, sources: np.ndarray) -> np.ndarray:
        ends = self._starts[sources + 1]
        counts = ends - self._starts[sources]
        return self._rows[np.repeat(ends - counts.cumsum(), counts) + np.arange(counts.sum())]

    def up_to(self, source: int) -> tuple[list[Edge], list[float]]:
        (edges, strengths), end = self._whole, self._starts[source + 1]
        return edges[:end], strengths[:end]

    @cached_property
    def _whole(self) -> tuple[list[Edge], list[float]]:
        """All turns' graphs share these, since making an `Edge` is most of what a graph costs."""
        return _listed(self._rows)


def _listed(rows: np.ndarray) -> tuple[list[Edge], list[float]]:
    edges = map(Edge, *(rows[name].tolist() for name in Edge._fields))
    return list(edges), rows["strength"].tolist()


def _draw(graph: TurnGraph) -> str:
    """Give the SVG of the whole graph or, if it is long, of its turn's path and strongest edges."""
    from jinja2 import StrictUndefined, Template

    path = next(iter(graph.paths), [])
    drawn = [turn for turn in path if turn in graph.turns]
    strengths = dict(zip(graph.edges, graph.strengths, strict=False))
    own = [edge for edge in graph.edges if edge.source == graph.turn]
    own.sort(key=lambda edge: (-strengths.get(edge, edge.similarity), -edge.target))
    is_whole = len(graph.questions) <= MAX_ROWS
    others = graph.turns if is_whole else [edge.target for edge in own]
    turns = sorted(list(dict.fromkeys([graph.turn, *drawn, *others]))[:MAX_ROWS])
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
        steps=[step for step in pairwise(drawn) if step[1] in rows],
    )


def _line(text: str | None) -> str:
    """Give a text's start, without the control characters that XML forbids."""
    start = (text or "")[: 4 * _LINE_CHARACTERS]
    words = "".join(c if c.isprintable() else " " for c in start).split()
    line = " ".join(words)
    return line if len(line) <= _LINE_CHARACTERS else f"{line[: _LINE_CHARACTERS - 1]}…"
