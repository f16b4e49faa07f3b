"""From raw text to answer: nothing at turn t depends on answer t or on a later turn.

Nothing at all depends on another side question.
"""

from dataclasses import replace
from itertools import starmap

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.text.cleanup import split_words
from dialogcore.text.vocabulary import Vocabulary
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.config import SearchConfig
from pdc.data.dialogues import gather_dialogues
from pdc.graph.steps import build_in_memory
from pdc.graph.turn_graph import DialogueGraphs
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from tests.pdc.support import random_network
from tests.support import ENCODER, RULES, entry, tables_of

TEXTS = [
    "is he on the sofa ?",
    "a man and a woman sit on a couch .",
    "she gives him her book and he drops it",
    "what do they do with it ?",
    "the boy opens a box of shoes . he likes them .",
    "it looks like a kitchen",
    "does the woman read the book ?",
    "i think its",
    "no",
    "wonder if she sees a dog",
]
TURNS = st.lists(st.tuples(st.sampled_from(TEXTS), st.sampled_from(TEXTS)), max_size=4)
ANY_TURN = st.tuples(st.sampled_from(TEXTS), st.sampled_from([*TEXTS, None]))
SOME = st.lists(ANY_TURN, min_size=1, max_size=3)
VOCABULARY = Vocabulary.count(map(split_words, TEXTS), min_count=1)
MODEL = SavedModel(random_network(streams={}, vocabulary=VOCABULARY), VOCABULARY, {}, {})
RETRIEVING = random_network(streams={}, vocabulary=VOCABULARY, retrieval=True, max_history_words=20)
torch.nn.init.normal_(RETRIEVING.path_generator.by_signals[-1].weight)


def retrieved(dialogue, t):
    """Give all that a model with retrieval reads of the history, and its path and answer."""
    model = replace(MODEL, network=RETRIEVING)
    (answered,) = answer_rows(model, model.rows(dialogue, [t]), SearchConfig(1, 3))
    row = answered.row
    return row.numbers[:-1], row.turns[-1].signals, answered.path[1:], answered.text


def seen_at(turns, t, settings):
    tables = tables_of(entry(turns), settings=settings)
    known = {
        name: [
            row
            for row in tables[name].to_pylist()
            if row["turn"] < t or (row["turn"], row["role"]) == (t, "question")
        ]
        for name in ("tokens", "mentions", "subnodes")
    }
    edges = tables["edges"].to_pylist()
    known["past edges"] = [(row["source"], row["target"]) for row in edges if row["source"] < t]
    known["own edges"] = [
        (row["target"], round(row["question_similarity"], 2))
        for row in edges
        if row["source"] == t and row["from_question"]
    ]
    (dialogue,) = gather_dialogues(tables, "none")
    search = SearchConfig(max_words=5)
    (answered,) = answer_rows(MODEL, MODEL.rows(dialogue, [t]), search)
    known["path"], known["answer"] = answered.path, answered.text
    known["retrieved"] = retrieved(dialogue, t)
    return known


@pytest.mark.parametrize(
    "changes",
    [{}, {"semantics": "global"}, {"semantics": "full"}, {"encoder": ENCODER}],
    ids=["compositional", "global", "full", "contextual"],
)
@settings(max_examples=15)
@given(TURNS, st.sampled_from(TEXTS), st.sampled_from(TEXTS), TURNS)
def test_graph_path_and_answer_ignore_what_follows_the_question(
    changes, before, question, answer, after
):
    t, graph = len(before) + 1, replace(RULES, **changes)
    assert seen_at([*before, (question, answer), *after], t, graph) == seen_at(
        [*before, (question, None)], t, graph
    )


def rows_of_side_question(messages, questions, index, settings):
    """Give the messages' rows and one question's, which is numbered as if it were the only one."""
    asked = [Turn(*texts, is_side=True, columns={"evidence": "[1]"}) for texts in questions]
    (shard,) = to_shards([Transcript("V", [*starmap(Turn, messages), *asked])], "test")
    tables = build_in_memory(shard, settings)
    last, t = len(messages), len(messages) + index + 1
    numbers = {n: n for n in range(1, last + 1)} | {t: last + 1}
    kept = [row["subnode"] for row in tables["subnodes"].to_pylist() if row["turn"] in numbers]

    def renumbered(name, value):
        if name.endswith("turn") or name in ("source", "target"):
            return numbers[value]
        if name.endswith("subnode"):
            return kept.index(value)
        return [numbers[turn] for turn in value] if name == "path" else value

    known = {
        table: [
            {name: renumbered(name, value) for name, value in row.items()}
            for row in tables[table].to_pylist()
            if (row.get("turn") or row.get("source") or row["source_turn"]) in numbers
        ]
        for table in ("tokens", "mentions", "subnodes", "links", "edges", "paths", "relevance")
    }
    known["graph"] = (
        DialogueGraphs(tables["turns"], tables["edges"], tables["paths"]).at(t).renumbered()
    )
    (dialogue,) = gather_dialogues(tables, "none")
    (answered,) = answer_rows(MODEL, MODEL.rows(dialogue, [t]), SearchConfig(max_words=5))
    known["retrieved"] = retrieved(dialogue, t)
    return known | {"path": renumbered("path", answered.path), "answer": answered.text}


@pytest.mark.parametrize(
    "changes",
    [
        {"max_links": 2},
        {"resolver": "ranker"},
        {"semantics": "global"},
        {"semantics": "full"},
        {"coverage": "weighted"},
    ],
    ids=["rules", "ranker", "global", "full", "weighted"],
)
@settings(max_examples=12)
@given(st.lists(ANY_TURN, min_size=1, max_size=4), st.booleans(), SOME, ANY_TURN, SOME)
def test_a_side_question_gets_the_rows_that_it_would_as_the_only_one(
    changes, messages, are_plain, before, question, after
):
    messages = [(text, None if are_plain else answer) for text, answer in messages]
    graph = replace(RULES, **changes)
    among_others = rows_of_side_question(messages, [*before, question, *after], len(before), graph)
    assert among_others == rows_of_side_question(messages, [question], 0, graph)


@settings(max_examples=10)
@given(TURNS.filter(len), st.sampled_from(TEXTS), st.sampled_from(TEXTS))
def test_a_side_question_gets_the_rows_of_a_last_turn(messages, question, answer):
    def tables(is_side):
        turns = [*starmap(Turn, messages), Turn(question, answer, is_side=is_side)]
        (shard,) = to_shards([Transcript("V", turns)], "test")
        return build_in_memory(shard, RULES) | {"turns": None}

    assert tables(is_side=True) == tables(is_side=False)
