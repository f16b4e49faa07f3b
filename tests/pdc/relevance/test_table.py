"""The `relevance` table: what its rows may depend on, and that `Conversation` agrees with it."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialogcore.storage.schemas import SIGNALS, TABLES
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.coreference.mentions import PERIOD
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.relevance.encoder import Embeddings
from tests.support import ENCODER
from turnpath import Conversation

TEXTS = st.sampled_from([
    "I adopted a puppy last week, and she sleeps on the couch.",
    "Where does the dog sleep?",
    "Why?",
    "Try tea, cocoa or warm milk.",
    "Tell me about the second one.",
    "Ben, did you buy the sofa?",
    "When did Ana get her pet?",
    "is it still there ?",
    "They were late, so I left them a note.",
    "What did I say about my adoption?",
    "Run `pip list`, and see https://example.org/a_page",
    "",
    "The vet has a calm cat.\n\n" + "- Brush it, as Cy did.\n" * 60 + "Ask the groomer.",
])  # fmt: skip
TURN = st.builds(Turn, TEXTS, st.none() | TEXTS, st.sampled_from([None, "Ana", "Ben", "Cy"]))
TURNS = st.lists(TURN, max_size=5)
DEFAULT = GraphSettings()
WITH_ENCODER = replace(DEFAULT, relevance_encoder=ENCODER)


def table_of(*dialogues, graph=DEFAULT):
    transcripts = [Transcript(str(number), turns) for number, turns in enumerate(dialogues)]
    (shard,) = to_shards(transcripts, "test")
    return build_in_memory(shard, graph, ["tokens", "mentions", "subnodes", "relevance"])[
        "relevance"
    ]


def rows_at(table, turn, dialogue="0"):
    rows = (r for r in table.to_pylist() if (r["dialogue_id"], r["source"]) == (dialogue, turn))
    return [[row[name] for name in ("target", "score", *SIGNALS)] for row in rows]


def path_at(table, turn):
    return {row["target"] for row in table.to_pylist() if row["source"] == turn and row["on_path"]}


def as_rows(found):
    return [[one.turn, *np.float32([one.score, *one.parts.values()]).tolist()] for one in found]


@settings(max_examples=25)
@given(TURNS, TURN, TURNS, st.lists(TURN, min_size=1, max_size=3))
def test_rows_ignore_the_answer_later_turns_and_other_dialogues(before, turn, after, other):
    t = len(before) + 1
    whole = table_of(other, [*before, turn, *after], other)
    assert rows_at(whole, t, "1") == rows_at(table_of([*before, replace(turn, answer=None)]), t)
    assert len(rows_at(whole, t, "1")) == t - 1


@pytest.mark.parametrize("changes", [{}, {"semantics": "global", "resolver": "rules"}])
@settings(max_examples=8)
@given(st.lists(TURN, min_size=2, max_size=6), TEXTS)
def test_conversation_agrees_with_the_table_whatever_else_it_is_asked(changes, turns, aside):
    graph = replace(DEFAULT, max_relevant=3, **changes)
    table, chat = table_of(turns, graph=graph), Conversation(graph)
    for number, turn in enumerate(turns, start=1):
        chat.relevant(aside, "Dee")
        assert as_rows(chat.relevant(turn.question, turn.speaker)) == rows_at(table, number)
        path = {one.turn for one in chat.path(turn.question, turn.speaker)}
        listed = [row[0] for row in rows_at(table, number)]
        assert path_at(table, number) == path.intersection(listed)
        assert chat.add(turn.question, turn.speaker, turn.answer) == number


def test_a_dialogue_longer_than_a_block_agrees_too():
    things = ["kettle", "violin", "ladder", "parrot", "tent", "canoe", "lamp"]
    turns = [
        Turn(f"I moved the {things[n % 7]} near the {things[n % 5]}.", speaker="AB"[n % 2])
        for n in range(140)
    ]
    chat = Conversation()
    chat.extend([{"role": turn.speaker, "content": turn.question} for turn in turns[:-1]])
    table = table_of(turns)
    assert as_rows(chat.relevant(turns[-1].question, "B")) == rows_at(table, 140)
    assert {one.turn for one in chat.path(turns[-1].question, "B")} == path_at(table, 140) != set()


def test_a_dialogue_taken_up_at_the_resolvers_restart_agrees():
    texts = ["A nurse met a pilot.", "She gave him a map.", "Did he keep it?", "Her van was red."]
    turns = [Turn(texts[n * n % 7 % 4], speaker="AB"[n % 2]) for n in range(PERIOD + 2)]
    table, chat = table_of(turns), Conversation()
    chat.extend([{"role": turn.speaker, "content": turn.question} for turn in turns[: PERIOD - 1]])
    for number, turn in enumerate(turns[PERIOD - 1 :], start=PERIOD):
        chat = pickle.loads(pickle.dumps(chat))
        found = chat.relevant(turn.question, turn.speaker)
        assert as_rows(found) == rows_at(table, number)
        assert any(one.parts["pronouns"] for one in found)
        chat.add(turn.question, turn.speaker)


def test_a_reranker_lifts_the_turn_that_answers_in_the_table_too():
    graph = replace(DEFAULT, relevance_reranker="cross-encoder/ms-marco-MiniLM-L6-v2")
    texts = ["Ferry tickets cost nine euros.", "The ferry price is a sore point.", "Rain again."]
    turns = [Turn(text, "I see.") for text in texts]
    asked, chat = "What is the ferry's price?", Conversation(graph)
    chat.extend([(turn.question, turn.answer) for turn in turns])
    found = chat.relevant(asked)
    assert as_rows(found) == rows_at(table_of([*turns, Turn(asked)], graph=graph), 4)
    lifts = {one.turn: one.parts["encoder"] for one in found}
    assert lifts[1] > lifts[2] > lifts[3] == 0


def test_an_encoder_keeps_its_own_prompts_and_pooling(tmp_path):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(ENCODER, device="cpu", prompts={"query": "find: ", "document": ""})
    model[1] = type(model[1])(384, pooling_mode="cls")
    model.save(str(tmp_path))
    own, text = Embeddings(str(tmp_path)), "Where is the key?"
    assert np.allclose(own.of([text], as_queries=True), model.encode(["find: " + text]), atol=1e-5)
    assert np.allclose(own.of([text]), model.encode([text]), atol=1e-5)
    assert not np.allclose(own.of([text]), Embeddings(ENCODER).of([text]), atol=1e-2)


def test_with_an_encoder_rows_agree_and_ignore_the_answer():
    turns = [
        Turn("My laptop will not start.", "Hold the power button."),
        Turn("Is basil easy to grow?", "Yes, on a sunny sill."),
        Turn("Could a dead battery be the cause?", "Basil likes the sun."),
        Turn("Thanks."),
    ]
    chat = Conversation(WITH_ENCODER)
    chat.extend([(turn.question, turn.answer) for turn in turns[:2]])
    found = sorted(chat.relevant(turns[2].question), key=lambda one: one.turn)
    expected = sorted(rows_at(table_of(turns, graph=WITH_ENCODER), 3))
    assert np.allclose(as_rows(found), expected, atol=5e-4)
    assert found[0].parts["encoder"] > found[1].parts["encoder"] + 0.1


@settings(max_examples=8)
@given(st.lists(TURN, min_size=1, max_size=7))
def test_ranks_follow_scores_and_parts_add_up(turns):
    table = table_of(turns, graph=replace(DEFAULT, max_relevant=4))
    assert table.schema == TABLES["relevance"].schema
    for turn in range(1, len(turns) + 1):
        rows = [row for row in table.to_pylist() if row["source"] == turn]
        assert [row["rank"] for row in rows] == list(range(1, min(turn - 1, 4) + 1))
        assert len({row["target"] for row in rows} & set(range(1, turn))) == len(rows)
        assert rows == sorted(rows, key=lambda row: (-row["score"], -row["target"]))
        for row in rows:
            assert sum(row[name] for name in SIGNALS) == pytest.approx(row["score"], abs=2e-6)


def test_a_question_that_names_a_date_finds_what_was_said_then():
    stamps = ["2023-03-02", "2023-05-08T10:00:00", "1690000000", None]
    turns = [Turn(f"I cooked {dish}.", speaker="Ana") for dish in ("soup", "rice", "fish", "eggs")]
    chat = Conversation()
    for turn, stamp in zip(turns, stamps, strict=True):
        turn.columns |= {"timestamp": stamp} if stamp else {}
        chat.add(turn.question, turn.speaker, timestamp=stamp)
    for when, number in {"in March": 1, "on 7 May, 2023": 2, "on 2023-07-22": 3}.items():
        asked = f"What did Ana cook {when}?"
        (found,) = chat.path(asked)
        assert found.turn == number
        assert "time: it was said on or soon after a date that the message names" in found.reasons
    assert as_rows(chat.relevant(asked)) == rows_at(table_of([*turns, Turn(asked)]), 5)
    chat.remove(1)
    assert [found.turn for found in chat.path(asked)] == [3]


def test_a_path_takes_the_reply_to_a_matching_question_and_the_news_before_its_echo():
    chat = Conversation()
    said = [
        *("We bought a canoe from a retired ranger in Maine.", "Nice."),
        *("Yes, we bought a canoe.", "The weather is fine. How did your son handle the accident?"),
        *("He was scared, but brave.", "Your son had an accident! Is the weather bad?", "Rainy."),
    ]
    for number, text in enumerate(said):
        chat.add(text, ("Ana", "Ben")[number % 2])
    assert [found.turn for found in chat.path("How did Ana's son handle the accident?")] == [5]
    assert chat.relevant("Which canoe did Ana buy?")[0].turn == 1
