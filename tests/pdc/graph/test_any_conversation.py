"""Graphs of chats that are not like AVSD: named speakers, Markdown, and many turns."""

import json
from collections import Counter
from dataclasses import replace

import polars as pl
import pytest

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import graph_record, read_table, write_split
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph import similar_pairs
from pdc.graph.declarations import UP_TO_PATHS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory, build_shard, run_step
from tests.support import RULES, STORED, entry, rows_of, tables_of

MESSAGES = ["I bought a kayak.", "Is the kayak heavy?", "A light kayak.", "Nice paddle.", "Thanks."]
PLAIN = [(text, None) for text in MESSAGES]


def texts(turns, **changes):
    return [row["text"] for row in rows_of(turns, "subnodes", settings=replace(RULES, **changes))]


@pytest.mark.parametrize("semantics", ["compositional", "global", "full"])
def test_the_next_message_stands_for_the_answer(semantics):
    settings = replace(RULES, semantics=semantics, global_threshold=0.5)
    found = rows_of(PLAIN, "paths", settings=settings)
    assert [(row["path"], row["covered"]) for row in found[:2]] == [([1], 0), ([2, 1], 1)]
    assert {row["turn"] for row in found} == {1, 2, 3, 4}


def test_an_unanswered_turn_among_answered_ones_has_no_paths():
    assert [row["turn"] for row in rows_of([*PLAIN[:3], ("Why?", "No.")], "paths")] == [4]


def test_a_plain_messages_similarity_is_its_own_whatever_follows():
    edges = rows_of(PLAIN[:3], "edges")
    assert len(edges) == 3
    assert all(row["similarity"] == row["question_similarity"] > 0 for row in edges)
    assert rows_of([*PLAIN[:3], ("Why?", "No.")], "edges") == edges


@pytest.mark.parametrize(
    ("earlier", "later", "is_linked"),
    [
        ("Thirty.", "Forty.", False),
        ("It is 7.", "It is 8.", False),
        ("It is green.", "It is yellow.", False),
        ("A red kayak.", "A blue kayak.", False),
        ("A red kayak.", "A kayak.", True),
        ("A grey sofa.", "A gray couch.", True),
        ("Seven.", "Seven.", True),
    ],
)
def test_different_numbers_and_colours_never_link(earlier, later, is_linked):
    turns = [(earlier, None), (later, None)]
    assert len(texts(turns)) == 2
    assert bool(rows_of(turns, "links")) == is_linked


def test_stop_words_are_a_setting():
    turns = [("Do the videos load?", "I sent a big video.")]
    assert texts(turns) == ["videos", "load", "sent", "big video"]
    assert texts(turns, stop_words=["Video", "load"]) == ["sent", "big"]
    with pytest.raises(ValueError, match="list of words"):
        GraphSettings(stop_words="video")


@pytest.mark.parametrize(
    ("question", "subnodes"),
    [
        ("Is the couch red?", ["couch", "red"]),
        ("Isn't the old table wood?", ["old table", "wood"]),
        ("Why is the sky blue?", ["sky", "blue"]),
        ("Does the dog bark?", ["dog", "bark"]),
        ("Paint the couch red.", ["Paint", "couch", "red"]),
        ("Where is the coffee cup?", ["coffee cup"]),
        ("Is the coffee cup on the table?", ["coffee cup", "table"]),
        ("Is that a coffee cup?", ["coffee cup"]),
        ("Does the coffee cup fall?", ["coffee cup", "fall"]),
        ("Do the math homework.", ["math homework"]),
    ],
)
def test_a_subject_is_not_merged_with_its_predicate(question, subnodes):
    assert texts([(question, None)]) == subnodes


def test_markdown_gives_the_subnodes_of_its_prose_at_true_offsets():
    answer = (
        "## Green tea\n- **Boil** the water\n```sh\nkettle --on\n```\nSee https://a.example/tea 🙂"
    )
    tables = tables_of(entry([("", answer)]))
    assert tables["subnodes"]["text"].to_pylist() == ["Green tea", "Boil", "water"]
    tokens = tables["tokens"].to_pylist()
    assert [row["token"] for row in tokens] == list(range(len(tokens)))
    assert all(answer[row["start"] : row["end"]] == row["text"] for row in tokens)


@pytest.mark.parametrize("block", [1, 10**6])
def test_a_long_dialogue_keeps_the_latest_links_to_each_similar_phrase(monkeypatch, block):
    monkeypatch.setattr(similar_pairs, "_COSINES_PER_BLOCK", block)
    things = [("A sofa and a couch.", f"The number is {n}, or {n + 500}.") for n in range(140)]
    tables = tables_of(
        entry(things), settings=replace(RULES, max_links=None), steps=UP_TO_PATHS[:4]
    )
    every = pl.DataFrame(tables["links"])
    lemmas = dict(pl.DataFrame(tables["subnodes"]).select("subnode", "lemma").rows())
    own, other = (pl.col(f"{end}_subnode").replace_strict(lemmas) for end in ("source", "target"))
    # Two of the three go to a sub-node's own phrase, and then the phrases take turns.
    place = pl.col("target_subnode").rank(descending=True).over("source_subnode", other)
    priority = pl.struct(place * ((own != other) | (place > 2)), -pl.col("similarity"))
    kept = priority.rank("ordinal").over("source_subnode") <= 3
    expected = every.filter(kept | (pl.col("source_turn") <= 3))
    found = run_step("links", tables, replace(RULES, max_links=3))
    ends = ["source_subnode", "target_subnode"]
    assert pl.DataFrame(found.tables["links"]).sort(ends)[ends].equals(expected[ends])
    assert found.counts["links_past_max_links"] == len(every) - len(expected) > 0
    sofas = every.filter(source_turn=140, source_role="question")
    assert Counter(sofas["source_subnode"].to_list()).most_common()[-1][1] == 2 * 139


@pytest.mark.parametrize("semantics", ["global", "full"])
def test_graphs_of_every_pair_refuse_long_dialogues(semantics):
    with pytest.raises(TurnpathError, match="dialogue V: has more than 1,000 turns"):
        rows_of([("Hi.", "Hi.")] * 1001, "edges", settings=replace(RULES, semantics=semantics))


def test_the_record_of_the_tables_gives_their_settings_back(tmp_path):
    settings = replace(RULES, stop_words=("kayak",), max_links=7)
    write_split(to_shards([Transcript("a", [Turn("Hi.")])], "a"), "a", tmp_path)
    for step in UP_TO_PATHS:
        build_shard(step, "part-a-00000", tmp_path, tmp_path, settings)
    assert GraphSettings.from_stored(graph_record(tmp_path)) == settings


def test_an_old_model_builds_graphs_with_its_stored_settings():
    stored = json.loads((STORED / "models/pdc/config.json").read_text())["graph"]
    old, folder = GraphSettings.from_stored(stored), STORED / "tables/avsd"
    built = build_in_memory({"turns": read_table(folder, "turns")}, old, UP_TO_PATHS)
    for name in ("tokens", "subnodes", "links", "edges", "paths"):
        added = {"idf", "strength", "question_strength"}.intersection(built[name].column_names)
        new, stored = (rows.drop(list(added)) for rows in (built[name], read_table(folder, name)))
        assert new.to_pylist() == stored.to_pylist()

    # Its stop words still apply, and so do today's rules on code.
    turns = [("A video of a dog.\n```\nkayak\n```", None)]
    tables = tables_of(entry(turns), settings=old, steps=UP_TO_PATHS)
    assert (old.resolver, tables["subnodes"]["text"].to_pylist()) == ("rules", ["dog"])
