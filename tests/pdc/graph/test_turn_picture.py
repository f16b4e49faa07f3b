from xml.etree import ElementTree

import turnpath
from pdc.graph.turn_graph import MAX_ROWS
from tests.explained import MARKUP
from tests.support import STORED
from turnpath import Edge, TurnGraph


def picture(graph):
    root = ElementTree.fromstring(graph._repr_svg_())
    return {tag: [e.text for e in root.iterfind(f".//{{*}}{tag}")] for tag in ("title", "text")}


def test_a_short_graph_is_drawn_whole_without_its_own_answer():
    drawn = picture(turnpath.open_tables(STORED / "tables/avsd").graph("007"))
    assert [title[:5] for title in drawn["title"]] == ["3 → 1", "4 → 1", "4 → 2", "4 → 3"]
    assert "true path, on the right: 4 → 3" in drawn["text"]
    assert "He holds a cup." in drawn["text"] and "He sits with the cup." not in drawn["text"]


def test_a_long_graph_shows_its_path_and_strongest_edges():
    edges = [Edge(600, target, 1.0 if target == 7 else 0.8) for target in range(5, 600)]
    drawn = picture(TurnGraph(600, ["Hi"] * 600, [None] * 599, edges, [[600, 50, 2]], 1))
    turns = [int(text) for text in drawn["text"] if text and text.isdigit()]
    assert len(turns) == MAX_ROWS and turns[:3] == [2, 7, 50] and turns[-2:] == [599, 600]


def test_users_text_stays_text():
    graph = TurnGraph(2, [MARKUP[:40], "a\x00b\x1b\ud800"], ["x" * 500], [], [], 0)
    assert {MARKUP[:40], "a b", "x" * 71 + "…"} <= set(picture(graph)["text"])
