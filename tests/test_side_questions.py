"""Side questions in each part that reads turns. test_no_look_ahead.py has their tables."""

import json
from collections import Counter
from dataclasses import asdict

import polars as pl
import pytest

import turnpath
from dialogcore.errors import TurnpathError
from dialogcore.plugins import EDGE_RULES, PATH_RULES
from dialogcore.readers.options import ReadOptions
from dialogcore.replies import replies
from dialogcore.splitting import split_dialogues
from dialogcore.storage.schemas import GRAPH_TABLES
from dialogcore.storage.tables import shard_name, write_shard, write_split
from dialogcore.targets import find_targets
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.config import SearchConfig
from pdc.coreference.mentions import PERIOD
from pdc.data.batching import training_rows
from pdc.data.dialogues import gather_dialogues
from pdc.evaluation.history import needs_history
from pdc.graph.edge_rules import apply_edge_rule
from pdc.graph.steps import build_in_memory
from pdc.inference.answering import answer_targets
from pdc.model.folder import SavedModel
from pdc.relevance.corpus import search_corpus
from stm.data.mining import find_replies
from tests.pdc.support import VOCABULARY, random_network
from tests.support import RULES, STORED, STORED_DIALOGUE
from turnpath.api.answering import answer_file
from turnpath.api.tables import build_tables
from turnpath.api.videos import VideoSource

MESSAGES = ["I bought a red violin.", "The garden is dry.", "It needs rain."]
QUESTIONS = [
    ("What did the cat buy?", "A violin for the cat."),
    ("Is the cat in the garden?", None),
    ("Where is the violin?", "The red violin is lost."),
]


def chat(name="chat", questions=QUESTIONS):
    side = [Turn(*asked, is_side=True) for asked in questions]
    return Transcript(name, [*map(Turn, MESSAGES), *side])


@pytest.fixture(scope="module")
def built():
    return build_tables([chat()], "test", RULES)


@pytest.fixture(scope="module")
def tables(built):
    return {name: built.table(name) for name in ("dialogues", "turns", "edges", "paths")}


def test_messages_still_reply_to_each_other_and_no_side_question_replies(tables):
    answers = [answer for _, answer in QUESTIONS]
    assert replies(tables["turns"]) == [*MESSAGES[1:], None, *answers]
    assert tables["paths"]["turn"].unique().to_pylist() == [1, 2, 4, 6]


def test_a_graph_has_the_messages_and_its_own_question(built):
    graph = built.graph("chat", 6)
    assert (graph.turns, graph.questions) == ([1, 2, 3, 6], [*MESSAGES, QUESTIONS[2][0]])
    assert [edge[:2] for edge in graph.edges] == [(3, 2), (6, 1)]
    assert graph.paths == [[6, 1]]
    assert list(graph.to_networkx()) == [1, 2, 3, 6]
    assert "Where is the violin?" in graph._repr_svg_() and "cat" not in graph._repr_svg_()
    data = graph.to_pyg()
    assert data.validate() and data.y.tolist() == [1, 0, 0, 1]


def test_a_conversation_and_a_search_read_the_messages_alone(built, tmp_path):
    for name in GRAPH_TABLES:
        write_shard(tmp_path, name, shard_name("test", 0), built.table(name), asdict(RULES))
    loaded = turnpath.Conversation.load(tmp_path)
    ranked = [row["target"] for row in built.rows("relevance", "chat") if row["source"] == 6]
    assert len(loaded) == 3
    assert [found.turn for found in loaded.relevant(QUESTIONS[2][0])] == ranked
    assert [hit["turn"] for hit in search_corpus(tmp_path, "violin", 1)] == [1]


def test_side_questions_dont_make_the_resolver_start_afresh():
    asked = Turn("Who is she?", is_side=True)
    turns = [Turn("A woman sings."), *[Turn("Yes.")] * 30, *[asked] * PERIOD]
    (shard,) = to_shards([Transcript("chat", turns)], "test")
    mentions = build_in_memory(shard, RULES, ["tokens", "mentions"])["mentions"]
    assert mentions["antecedent_text"].to_pylist() == ["woman"] * PERIOD


def test_the_same_question_about_one_history_is_a_target_once(tmp_path):
    write_split(to_shards([chat(questions=QUESTIONS[:1] * 2)], "train"), "train", tmp_path)
    write_split(to_shards([chat(questions=QUESTIONS[::2])], "test"), "test", tmp_path)
    found = find_targets(tmp_path, "train", ["test"])
    assert (found["train"].turns, found["test"].turns) == ({"chat": [1, 2, 4]}, {"chat": [5]})


def test_one_history_with_different_questions_stays_in_one_split(tmp_path):
    versions = [chat(str(n), [(f"Why {n}?", "So.")] * 9) for n in range(4)]
    other = Transcript("other", [Turn("Hello.", "Hi.")])
    splits = split_dialogues([*versions, other], {"train": 1, "test": 1}, tmp_path)
    assert sorted(map(list, splits.values())) == [[0, 1, 2, 3], [4]]


def test_a_word_of_another_side_question_is_not_in_the_history(tables):
    asked = [("chat", 6), ("chat", 6)]
    assert needs_history(tables["turns"], asked, [["cat"], ["rain"]], set()) == [False, True]


def test_stm_mines_each_answer_after_the_messages_and_its_question(tables):
    found = find_replies(tables["dialogues"], tables["turns"], {"chat": [6]}, Counter())
    (reply,) = (reply for reply in found if reply.is_target)
    assert [text for text, _ in reply.messages[: reply.place]] == [*MESSAGES, QUESTIONS[2][0]]


def test_each_side_question_is_a_training_row_of_its_own(tables):
    (dialogue,) = gather_dialogues(tables, "none")
    rows = training_rows([dialogue], random_network(streams={}).rows)
    assert [list(row.numbers) for row in rows] == [[1, 2], [1, 2, 3, 4], [1, 2, 3, 6]]
    assert (rows[2].targets, rows[2].paths, rows[2].skipped_turns) == ([4], [[4, 1]], 0)
    assert dialogue.ranking_context(6)[:2] == ["where is the violin ?", "it needs rain ."]


def test_the_pipeline_answers_targets_and_open_side_questions(tables):
    model = SavedModel(random_network(streams={}), VOCABULARY, {}, {})
    entries = answer_targets(model, SearchConfig(1, 1), {"chat": {}}, {"chat": [2, 6]}, tables)
    found = [(turn["turn"], turn["path"][0], turn["reference"]) for turn in entries[0]["dialog"]]
    assert found == [(2, 2, MESSAGES[2]), (5, 5, None), (6, 6, QUESTIONS[2][1])]


def test_answer_answers_every_side_question(tmp_path):
    messages = [{"question": q, "answer": a} for q, a in STORED_DIALOGUE[:3]]
    questions = ["Is there a dog?", STORED_DIALOGUE[3][0]]
    record = {"caption": "Someone is at home.", "messages": messages, "questions": questions}
    file, out = tmp_path / "chat.json", tmp_path / "result.json"
    file.write_text(json.dumps(record))
    given = SearchConfig(), VideoSource(), None, ReadOptions()
    assert answer_file(STORED / "models/pdc", file, out, *given)["answers_out"] == 2
    first, second = json.loads(out.read_text())["dialogs"][0]["dialog"]
    assert (first["turn"], first["question"]) == (4, questions[0])
    assert (second["answer"], second["path"]) == ("he sits with the cup .", [5, 3])


def test_a_plugins_rules_cannot_reach_another_side_question(tables, monkeypatch):
    for registry in (PATH_RULES, EDGE_RULES):
        monkeypatch.setattr(registry, "added", {})
    turnpath.register.path_rule("previous")(lambda graph: [graph.turn, graph.turn - 1])
    (dialogue,) = gather_dialogues(tables, "none")
    (row,) = random_network(streams={}, paths="previous").rows(dialogue, [6])
    assert row.turns[-1].relevant == [3]
    turnpath.register.edge_rule("previous")(
        lambda given: given["edges"].filter(source=6).with_columns(target=pl.col("source") - 1)
    )
    with pytest.raises(TurnpathError, match="needs a target that is no side question"):
        apply_edge_rule("previous", tables)
