"""Edge rules and path rules: what they are given, what follows from them, and what is refused."""

from dataclasses import replace

import polars as pl
import pytest

import turnpath
from dialogcore.errors import TurnpathError
from pdc.data.batching import collate
from pdc.data.dialogues import gather_dialogues
from pdc.graph.declarations import UP_TO_PATHS
from pdc.graph.steps import build_in_memory
from pdc.graph.turn_graph import DialogueGraphs
from tests.pdc.support import random_network
from tests.support import RULES, STORED_DIALOGUE, entry, tables_of

PAIRS = ["source", "target"]


@pytest.fixture(scope="module")
def tables():
    return tables_of(entry(STORED_DIALOGUE), entry(STORED_DIALOGUE[:2], "W"), steps=UP_TO_PATHS)


def with_edge_rule(name, tables):
    return build_in_memory(tables, replace(RULES, edge_rule=name), ["links", "paths"])


def test_edges_and_true_paths_follow_the_rule(tables, example):
    example("own_rules")
    before, built = pl.DataFrame(tables["edges"]), with_edge_rule("nearby", tables)
    assert (4, 1) in before[PAIRS].rows()
    assert pl.DataFrame(built["edges"]).equals(
        before.filter(pl.col("source") - pl.col("target") < 3)
    )
    assert built["links"].equals(tables["links"])
    turnpath.register.edge_rule("none")(lambda given: given["edges"].lazy().head(0))
    assert max(map(len, tables["paths"]["path"].to_pylist())) > 1
    assert max(map(len, with_edge_rule("none", tables)["paths"]["path"].to_pylist())) == 1


def test_an_edge_rule_may_give_strengths_or_leave_them_to_the_links(tables):
    strengths = ["strength", "question_strength"]
    turnpath.register.edge_rule("bare")(lambda given: given["edges"].drop(strengths))
    turnpath.register.edge_rule("own")(lambda given: given["edges"].with_columns(strength=7))
    turnpath.register.edge_rule("new")(
        lambda given: given["edges"][:1].drop(strengths).with_columns(source=2, target=1)
    )
    assert with_edge_rule("bare", tables)["edges"].equals(tables["edges"])
    assert set(with_edge_rule("own", tables)["edges"]["strength"].to_pylist()) == {7}
    assert with_edge_rule("new", tables)["edges"]["strength"].to_pylist() == [0]


def test_an_edge_rule_gets_the_tables_as_they_are_stored(tables):
    seen = {}
    turnpath.register.edge_rule("look")(lambda given: seen.update(given) or given["edges"])
    with_edge_rule("look", tables)
    assert seen.keys() == {"turns", "tokens", "mentions", "subnodes", "links", "edges"}
    assert all(frame.equals(pl.DataFrame(tables[name])) for name, frame in seen.items())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda edges: None, "gave NoneType"),
        (lambda edges: edges.drop("target"), "lacks the columns target"),
        (lambda edges: edges.with_columns(source=pl.lit("x")), "doesn't fit its column"),
        (lambda edges: edges.with_columns(source=pl.col("source") + 0.5), "doesn't fit its column"),
        (lambda edges: edges.with_columns(from_question=None), "doesn't fit its column"),
        (lambda edges: pl.concat([edges, edges[:1]]), "more than one row with .*'source'"),
        (lambda edges: edges.rename({"source": "target", "target": "source"}), "target < source"),
        (lambda edges: edges.with_columns(pl.col("target") - 1), "1 <= target"),
        (lambda edges: edges.with_columns(pl.col("source") + 1), "last turn"),
        (lambda edges: edges[:1].with_columns(dialogue_id=pl.lit("other")), "last turn"),
        (lambda edges: edges.with_columns(similarity=float("nan")), "finite"),
        (lambda edges: edges.with_columns(strength=-1), "strengths of 0 or more"),
        (lambda edges: edges.with_columns(similarity=None, question_similarity=None), "a similar"),
        (lambda edges: edges.with_columns(~pl.col("from_question")), "from_question exactly"),
        (lambda edges: edges.lazy().select("typo"), "typo"),
        (lambda edges: edges["typo"], r"fails at .*test_rules.py: line \d+. ColumnNotFoundError"),
    ],
)
def test_wrong_edges_are_refused_with_the_rules_name(tables, change, cause):
    @turnpath.register.edge_rule("mine")
    def mine(given):
        return change(given["edges"])

    with pytest.raises(TurnpathError, match=rf"(?s)^The edge rule 'mine' \(.*mine\) .*{cause}"):
        with_edge_rule("mine", tables)


def chosen_paths(name, tables, **settings):
    network, (dialogue, _) = (
        random_network(streams={}, paths=name, **settings),
        gather_dialogues(tables, "none"),
    )
    found = []
    for row in network.rows(dialogue, [1, 2, 3, 4]):
        batch = collate([row])
        for path in network.choose_paths(batch, network.encode(batch))[0].tolist():
            found.append([turn + row.skipped_turns for turn in path if turn])
    return found


def test_the_decoder_follows_a_path_rule_within_its_window(tables):
    turnpath.register.path_rule("all")(lambda graph: list(range(graph.turn, 0, -1)))
    assert chosen_paths("all", tables) == [[1], [2, 1], [3, 2, 1], [4, 3, 2, 1]]
    assert chosen_paths("all", tables, max_turns=2) == [[1], [2, 1], [3, 2], [4, 3]]


def test_a_path_rule_sees_its_turns_graph_without_the_answer_or_true_paths(tables, example):
    seen, strongest = [], example("own_rules").strongest
    turnpath.register.path_rule("look")(lambda graph: seen.append(graph) or strongest(graph))
    assert chosen_paths("look", tables) == chosen_paths("strongest", tables)
    own = [pl.DataFrame(tables[n]).filter(dialogue_id="V").to_arrow() for n in ("turns", "edges")]
    whole = [DialogueGraphs(*own, tables["paths"][:0]).at(turn) for turn in (1, 2, 3, 4)]
    assert seen == whole and seen[3].edges and not any(graph.paths for graph in seen)
    assert seen[3].answers == [answer for _, answer in STORED_DIALOGUE[:3]]


@pytest.mark.parametrize("path", [None, [], [2], [1, 3], [3, 3], [3, 1, 2], [3, 0], [3, 1.5], "31"])
def test_a_wrong_path_is_refused_with_the_rules_name(tables, path):
    turnpath.register.path_rule("mine")(lambda graph: path if graph.turn == 3 else [graph.turn])
    with pytest.raises(TurnpathError, match=r"path rule 'mine' .* for turn 3 of dialogue V"):
        chosen_paths("mine", tables)
