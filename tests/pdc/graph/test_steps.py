from dataclasses import replace

import pytest

from dialogcore.storage.schemas import GRAPH_TABLES, TABLES
from dialogcore.text.stop_words import AVSD_STOP_WORDS
from tests.support import RULES, entry, rows_of, tables_of


def test_subnodes_are_pruned_and_merged_phrases():
    turns = [
        (
            "does the young man pick up a coffee cup in the video ?",
            "yes , i think he drops it and he is angry .",
        )
    ]
    subnodes = rows_of(turns, "subnodes", settings=replace(RULES, stop_words=AVSD_STOP_WORDS))
    assert [(row["role"], row["kind"], row["text"]) for row in subnodes] == [
        ("question", "entity", "young man"),
        ("question", "action", "pick up"),
        ("question", "entity", "coffee cup"),
        ("answer", "entity", "young man"),
        ("answer", "action", "drops"),
        ("answer", "entity", "coffee cup"),
        ("answer", "attribute", "angry"),
    ]


def test_a_dialogue_shaped_like_the_papers_figure_1_gives_5_4_2():
    turns = [
        ("how many people are there ?", "just one man ."),
        ("what does he carry ?", "he carries a phone as he walks through the living room ."),
        ("is there any noise ?", "no , there is no noise ."),
        ("is he watching his phone ?", "yes , and he walks into a table ."),
        ("does he keep walking ?", "he walks across the living room and into the table ."),
    ]
    assert [row["path"] for row in rows_of(turns, "paths") if row["turn"] == 5] == [[5, 4, 2]]


def test_edges_say_which_side_links():
    turns = [
        ("where is the couch ?", "near a lamp ."),
        ("what about the sofa ?", "no ."),
        ("anything else ?", "the lamp ."),
        ("what about the sofa ?", "the lamp ."),
    ]
    edges = {
        (row["source"], row["target"]): (row["similarity"], row["question_similarity"])
        for row in rows_of(turns, "edges")
    }
    near = pytest.approx(0.83, abs=0.01)
    assert edges == {
        (2, 1): (None, near),
        (3, 1): (1, None),
        (4, 1): (1, near),
        (4, 2): (None, 1),
        (4, 3): (1, None),
    }
    # Turn 3's answer links to turn 1, but a path can't start along an answer's edge.
    paths = [(row["path"], row["covered"]) for row in rows_of(turns, "paths")]
    assert paths == [([1], 0), ([2], 0), ([3], 0), ([4, 1], 1)]
    strict = rows_of(turns, "edges", settings=replace(RULES, threshold=0.9))
    assert (2, 1) not in [(row["source"], row["target"]) for row in strict]


def test_words_without_vectors_match_only_themselves():
    turns = [(f"is that a red {thing} ?", "yes") for thing in ("zorblat", "frobnitz", "zorblat")]
    assert [(row["source"], row["target"]) for row in rows_of(turns, "edges")] == [(3, 1)]


@pytest.mark.parametrize("turns", [[("", None)], [(" ", ""), ("?", "🙂"), ("its", None)]])
def test_empty_text_gives_whole_tables(turns):
    tables = tables_of(entry(turns))
    assert {name: rows.schema for name, rows in tables.items()} == {
        name: TABLES[name].schema for name in GRAPH_TABLES
    }
    assert len(tables["paths"]) == sum(answer is not None for _, answer in turns)
