"""What links and edges weigh, what never links, and graphs of the strongest edges."""

import math
from dataclasses import replace

import polars as pl
import pytest

from dialogcore.errors import TurnpathError
from pdc.graph.contrasts import numerals
from pdc.graph.declarations import UP_TO_EDGES
from tests.support import RULES, STORED, entry, rows_of, tables_of
from turnpath import build_graphs, open_tables

TURNS = [
    ("A man and a kayak.", "Yes."),
    ("The man.", "A trumpet."),
    ("The man.", "Yes."),
    ("The man and the kayak?", "A trumpet."),
    ("The trumpet?", "Yes."),
]


def edges_of(turns, **changes):
    rows = rows_of(turns, "edges", settings=replace(RULES, **changes), steps=UP_TO_EDGES)
    return {(r["source"], r["target"]): (r["strength"], r["question_strength"]) for r in rows}


def test_strength_adds_up_links_by_their_idf_and_the_questions_leaves_out_the_answer():
    edges, man = edges_of(TURNS), 1 - math.log(3) / math.log(4)
    expected = [1 + man, 1 + man, 1 + man, man, man, man]
    assert [*edges[4, 1], *edges[4, 2], *edges[4, 3]] == pytest.approx(expected, abs=1e-4)
    assert edges_of([*TURNS[:3], ("Why?", "A kayak.")])[4, 1] == (1, None)


def test_strength_has_nothing_from_a_later_turn_or_from_the_questions_answer():
    whole, cut = edges_of(TURNS), edges_of([*TURNS[:3], (TURNS[3][0], None)])
    assert all(whole[key] == own for key, own in cut.items() if key[0] < 4)
    assert {k: v[1] for k, v in cut.items()} == {k: v[1] for k, v in whole.items() if k[0] < 5}


def test_a_common_word_stays_common_past_max_links():
    turns = [("The man.", "Yes.")] * 30
    assert edges_of(turns, max_links=3)[30, 29] == edges_of(turns)[30, 29]


@pytest.mark.parametrize(
    ("first", "second", "links"),
    [
        *(("Eleven.", other, False) for other in ("Twelve.", "Eleven hundred.", "11.5.")),
        ("It is 40.", "It is 50.", False),
        ("Forty two.", "Forty three.", False),
        ("The twelfth.", "The eleventh.", False),
        ("It is crimson.", "It is scarlet.", False),
        ("A reddish door.", "A greenish door.", False),
        ("A blue door.", "A door.", True),
        ("It is grey.", "It is gray.", True),
        ("Forty-two.", "It is 42.", True),
        ("It is 1,200.", "It is twelve hundred.", True),
    ],
)
def test_only_equal_numbers_and_colours_link(first, second, links):
    assert bool(edges_of([(first, None), (second, None)], threshold=0.4)) == links


@pytest.mark.parametrize(
    ("text", "subnodes"),
    [
        ("I counted thirty seven sheep.", ["counted", "thirty seven", "sheep"]),
        ("Three hundred and sixty-five.", ["Three hundred and sixty-five"]),
        ("Count one two three.", ["Count", "one", "two", "three"]),
        ("The {disfmarker} button {vocalsound} is [inaudible 00:12] red <unk>.", ["button", "red"]),
        ("(Laughter) [crosstalk]", []),
        ("The [music](https://a.example) and the noise.", ["music", "noise"]),
    ],
)
def test_a_number_is_one_subnode_and_a_transcribers_mark_is_none(text, subnodes):
    assert [row["text"] for row in rows_of([(text, None)], "subnodes")] == subnodes


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("two thousand and nineteen", "2019"),
        ("2.5 million or two dozen", "2500000 24"),
        ("five and six , ten five", "5 6 10 5"),
        ("twenty first , 3rd , 3pm , 007", "21 3 3pm 007"),
        ("thirty second", "30 2"),
        ("9" * 5000, "9" * 5000),
    ],
    ids=range(6),
)
def test_numerals(text, digits):
    assert " ".join(found for *_, found in numerals(text.split())) == digits


@pytest.fixture(scope="module")
def tables():
    return build_graphs({"a": TURNS}, RULES)


def ends(graph):
    return [edge[:2] for edge in graph.edges]


def test_each_turn_keeps_its_strongest_edges_and_the_current_one_by_its_question(tables):
    assert ends(tables.graph("a", 4, max_edges=1)) == [(2, 1), (3, 2), (4, 1)]
    # With its answer, turn 4 is as close to turn 2, and the later turn wins.
    assert ends(tables.graph("a", 5, max_edges=1)) == [(2, 1), (3, 2), (4, 2), (5, 4)]
    assert tables.graph("a", max_edges=9) == tables.graph("a")


def test_hops_leave_the_turns_that_edges_lead_to(tables):
    graph = tables.graph("a", max_edges=1, hops=2)
    assert (graph.turns, ends(graph)) == ([2, 4, 5], [(4, 2), (5, 4)])
    assert list(graph.to_networkx()) == graph.turns and "<svg" in graph._repr_svg_()
    assert tables.graph("a", 1, hops=3).turns == [1]
    data, whole = tables.to_pyg(max_edges=1, hops=2)[4], tables.to_pyg()[4]
    assert data.x.equal(whole.x[[1, 3, 4]]) and data.y.equal(whole.y[[1, 3, 4]])
    assert data.edge_index.tolist() == [[0, 0, 1, 1, 1, 2, 2], [0, 1, 0, 1, 2, 1, 2]]


def test_a_graph_with_both_limits_does_not_grow_with_its_dialogue():
    long = build_graphs({"a": TURNS * 30}, RULES)
    assert max(data.num_nodes for data in long.to_pyg(max_edges=2, hops=2)) <= 1 + 2 + 4


@pytest.mark.parametrize("limit", [{"max_edges": 0}, {"hops": 1.5}])
def test_a_wrong_limit_is_refused(tables, limit):
    with pytest.raises(TurnpathError, match="Give a whole number from 1"):
        tables.to_pyg(**limit)


def test_old_tables_keep_their_most_similar_edges():
    old = open_tables(STORED / "tables/avsd")
    whole, kept = (old.graph("007", split="valid", max_edges=limit) for limit in (None, 1))
    assert [edge.source for edge in kept.edges] == sorted({edge.source for edge in whole.edges})
    assert kept.strengths == [edge.similarity for edge in kept.edges]


def test_every_kind_of_graph_has_strengths():
    for semantics in ("global", "full"):
        settings = replace(RULES, semantics=semantics, global_threshold=0.5)
        edges = pl.DataFrame(tables_of(entry(TURNS), settings=settings, steps=UP_TO_EDGES)["edges"])
        assert edges["strength"].null_count() == 0 < edges["strength"].max()
        assert edges["question_strength"].is_not_null().equals(edges["from_question"])
