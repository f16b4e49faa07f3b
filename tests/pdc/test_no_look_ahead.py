"""From raw text to answer: nothing at turn t depends on answer t or on a later turn."""

from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.text import split_words
from dialogcore.vocabulary import Vocabulary
from pdc.answering import answer_rows
from pdc.batching import make_row
from pdc.dialogues import gather_dialogues
from pdc.model.config import SearchConfig
from pdc.model_folder import SavedModel
from tests.support import entry, random_network, tables_of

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


def seen_at(turns, t):
    tables = tables_of(entry(turns))
    known = {
        name: [
            row
            for row in tables[name].to_pylist()
            if row["turn"] < t or (row["turn"], row["role"]) == (t, "question")
        ]
        for name in ("tokens", "mentions", "subnodes")
    }
    edges = tables["edges"].to_pylist()
    known["past edges"] = [row for row in edges if row["source"] < t]
    known["own edges"] = [
        (row["target"], row["question_similarity"])
        for row in edges
        if row["source"] == t and row["from_question"]
    ]
    (dialogue,) = gather_dialogues(tables, "none")
    row = make_row(dialogue, [t], VOCABULARY)
    ((_, known["path"], known["answer"]),) = answer_rows(MODEL, [row], SearchConfig(max_words=5))
    return known


@settings(max_examples=40)
@given(TURNS, st.sampled_from(TEXTS), st.sampled_from(TEXTS), TURNS)
def test_graph_path_and_answer_ignore_what_follows_the_question(before, question, answer, after):
    t = len(before) + 1
    assert seen_at([*before, (question, answer), *after], t) == seen_at(
        [*before, (question, None)], t
    )
