"""From raw text to answer: nothing at turn t depends on answer t or on a later turn."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.text.cleanup import split_words
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import SearchConfig
from pdc.data.dialogues import gather_dialogues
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
VOCABULARY = Vocabulary.count(map(split_words, TEXTS), min_count=1)
MODEL = SavedModel(random_network(streams={}, vocabulary=VOCABULARY), VOCABULARY, {}, {})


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
