"""Global, fully connected and contextual graphs, and oracle paths."""

from dataclasses import replace

import numpy as np
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.text.vectors import spacy_vectors
from pdc.graph.oracle import oracle_paths
from tests.support import ENCODER, RULES, entry, rows_of, tables_of

TURNS = [
    ("who is there ?", "a man sits on a sofa ."),
    ("is there any sound ?", "only loud music ."),
    ("what color are the walls ?", "white ."),
    ("does he get up ?", "no , he sits on the sofa ."),
]
GLOBAL = replace(RULES, semantics="global")


def test_global_edges_are_cosines_of_whole_turns_with_pronouns_resolved():
    def mean(text):
        return spacy_vectors(RULES.spacy_model).get_mean_vector(text.split(), None, False, True)

    edges = rows_of(TURNS, "edges", settings=replace(GLOBAL, global_threshold=0))
    edge = next(row for row in edges if (row["source"], row["target"]) == (4, 1))
    first, question = mean("who is there a man sits on a sofa"), "does man get up"
    assert edge["question_similarity"] == pytest.approx(first @ mean(question), abs=1e-3)
    whole = mean(f"{question} no man sits on the sofa")
    assert edge["similarity"] == pytest.approx(first @ whole, abs=1e-3)


@pytest.mark.parametrize("threshold", np.linspace(0.7, 1, 7))
def test_a_global_path_is_the_shortest_to_the_reachable_turn_most_like_the_answer(threshold):
    turns = [*TURNS, ("what is there on the walls ?", "no music ."), *TURNS[1:]]
    tables = tables_of(entry(turns), settings=replace(GLOBAL, global_threshold=threshold))
    edges, links, paths = (tables[name].to_pylist() for name in ("edges", "links", "paths"))

    def walks(path):
        yield path
        for edge in edges:
            if edge["source"] == path[-1] and (len(path) > 1 or edge["from_question"]):
                yield from walks([*path, edge["target"]])

    for t in range(1, len(turns) + 1):
        own = (row for row in links if (row["source_turn"], row["source_role"]) == (t, "answer"))
        similarity = {row["target_turn"]: row["similarity"] for row in own}
        ranks = {tuple(walk): (similarity.get(walk[-1], 0), -len(walk)) for walk in walks([t])}
        expected = {walk for walk, rank in ranks.items() if rank == max(ranks.values())}
        assert {tuple(row["path"]) for row in paths if row["turn"] == t} == expected


def test_a_full_graph_joins_even_turns_without_words():
    edges = rows_of([("", ""), *TURNS[:2]], "edges", settings=replace(RULES, semantics="full"))
    joined = [(row["source"], row["target"], row["from_question"]) for row in edges]
    assert joined == [(2, 1, True), (3, 1, True), (3, 2, True)]


@pytest.mark.parametrize("changes", [{"semantics": "global"}, {"encoder": ENCODER}])
def test_dialogues_without_words_or_with_very_many(changes):
    settings = replace(RULES, **changes)
    assert rows_of([("", "")], "edges", settings=settings) == []
    long = [("?", ""), ("a b " * 600 + "sofa", "."), ("a b " * 600 + "sofa", "!")]
    assert [row["source"] for row in rows_of(long, "edges", settings=settings)] == [3]


def test_an_encoder_links_what_word_vectors_miss():
    turns = [("is there any sound ?", "no ."), TURNS[2], ("is there any audio ?", "no .")]
    assert rows_of(turns, "edges") == []
    (edge,) = rows_of(turns, "edges", settings=replace(RULES, encoder=ENCODER))
    assert (edge["source"], edge["target"]) == (3, 1)


def test_an_encoder_that_is_none(tmp_path):
    with pytest.raises(TurnpathError, match=r"graph\.encoder: .* can't be loaded"):
        rows_of(TURNS, "edges", settings=replace(RULES, encoder=str(tmp_path)))


def test_oracle_paths_are_the_true_paths_of_the_last_turn_given_the_reference():
    undisclosed = tables_of(entry([*TURNS[:3], (TURNS[3][0], None)]), steps=())["turns"]
    found = oracle_paths(undisclosed, {"V": TURNS[3][1]}, RULES).to_pylist()
    assert found == [row for row in rows_of(TURNS, "paths") if row["turn"] == 4]
    assert found[0]["path"] == [4, 1]
