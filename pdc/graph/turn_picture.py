"""A turn's graph as a small SVG picture: a row for each turn, with edges and a true path."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import StrictUndefined, Template

if TYPE_CHECKING:
    from pdc.graph.turn_graph import TurnGraph

MAX_ROWS = 12
_LINE_CHARACTERS = 72


def draw(graph: "TurnGraph") -> str:
    """Give the SVG of the whole graph or, if it is long, of its turn's path and strongest edges."""
    path = next(iter(graph.paths), [])
    own = [edge for edge in graph.edges if edge.source == graph.turn]
    own.sort(key=lambda edge: (-edge.similarity, -edge.target))
    is_whole = graph.turn <= MAX_ROWS
    others = range(1, graph.turn) if is_whole else [edge.target for edge in own]
    turns = sorted(list(dict.fromkeys([graph.turn, *path, *others]))[:MAX_ROWS])
    rows, answers = {turn: row for row, turn in enumerate(turns)}, [*graph.answers, None]
    source = Path(__file__).with_suffix(".svg.jinja").read_text(encoding="utf-8")
    template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    return template.render(
        graph=graph,
        rows=rows,
        lines={turn: (_line(graph.questions[turn - 1]), _line(answers[turn - 1])) for turn in rows},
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
