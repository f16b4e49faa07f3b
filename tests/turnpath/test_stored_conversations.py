"""Saving and loading a `Conversation`, and searching a tables folder."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from dialogcore.storage.schemas import GRAPH_TABLES
from dialogcore.storage.tables import shard_name, write_shard
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.steps import build_in_memory
from pdc.relevance import live
from pdc.relevance.encoder import SentenceEncoder
from tests.interruptions import RENAMES, left_by_kills
from tests.support import ENCODER, STORED, STORED_DIALOGUE
from turnpath import Conversation, GraphSettings, TurnpathError, open_tables, read_table
from turnpath.cli.commands import app

TURNS = [
    ("My dentist is on Elm Street.", "Ana", "Noted.", "2024-03-01"),
    ("I hid the zircon pendant.", "Ben", None, None),
    ("Is it safe there?", "Ana", "Yes.\n" + "- Lock the door at night.\n" * 60 + "Buy a vault.", 5),
]
ASKED = ["Where is my dentist?", "Is it heavy?", "Which vault?", "Where is the pendant?"]


def chat_of(turns, settings=None):
    chat = Conversation(settings)
    for turn in turns:
        chat.add(*turn)
    return chat


def rankings(chat):
    return [chat.relevant(message, "Ana") for message in ASKED]


def test_a_loaded_conversation_ranks_and_goes_on_as_the_saved_one(tmp_path, monkeypatch):
    chat = chat_of(TURNS, GraphSettings(max_relevant=2, resolver="rules"))
    parsed, parse = [], live.parse_few
    monkeypatch.setattr(live, "parse_few", lambda rows, *a: parsed.extend(rows) or parse(rows, *a))
    chat.save(tmp_path)
    loaded = Conversation.load(tmp_path)
    assert not {row[3] for row in parsed} & {turn[0] for turn in TURNS}
    assert rankings(loaded) == rankings(chat)
    assert [one.add("She liked it.", "Ben") for one in (chat, loaded)] == [4, 4]
    assert rankings(loaded) == rankings(chat)
    tables = open_tables(tmp_path)
    assert tables.table("relevance")["source"].to_pylist() == [2, 3, 3]
    assert tables.graph("conversation").turn == 3


def test_a_removed_turn_is_in_no_result_and_no_file(tmp_path):
    chat = chat_of(TURNS)
    chat.save(tmp_path)
    assert "zircon pendant" in read_table(tmp_path, "mentions")["antecedent_text"].to_pylist()
    chat.remove(2)
    chat.save(tmp_path)
    assert not any("zircon" in str(read_table(tmp_path, n).to_pylist()) for n in GRAPH_TABLES)
    assert {file.parent.name for file in tmp_path.rglob("*.parquet")} == set(GRAPH_TABLES)
    never = [[(one.text, one.score) for one in found] for found in rankings(chat_of(TURNS[::2]))]
    for one in (chat, Conversation.load(tmp_path)):
        assert [[(x.text, x.score) for x in found] for found in rankings(one)] == never
        assert sorted(found.turn for found in one.relevant("Why?")) == [1, 3]
        assert "zircon" not in str((rankings(one), one.context("The pendant?", 999)))
        with pytest.raises(TurnpathError, match="2 was removed"):
            one.remove(2)
        assert (len(one), one.add("Hello.")) == (2, 4)
    page = tmp_path / "page.html"
    assert CliRunner().invoke(app, ["explain", str(tmp_path), "--out", str(page)]).exit_code == 0


def test_embeddings_are_saved_but_not_a_removed_turns(tmp_path, monkeypatch):
    chat = chat_of(TURNS, GraphSettings(relevance_encoder=ENCODER))
    chat.remove(2)
    chat.save(tmp_path)
    # The first turn has an answer, so its question has an embedding too, and so has the last's.
    assert np.load(tmp_path / "embeddings.npz")["vectors"].shape == (4, 384)
    with monkeypatch.context() as patch:
        encode = SentenceEncoder.encode
        patch.setattr(SentenceEncoder, "encode", lambda s, t, q: encode(s, t, q) if q else 1 / 0)
        loaded = Conversation.load(tmp_path)
    assert rankings(loaded) == rankings(chat)


def test_a_kill_during_save_leaves_the_old_conversation_or_the_new(tmp_path):
    chat, folder = Conversation(), tmp_path / "chat"
    chat.save(folder)
    chat.add("I keep bees.")
    left = left_by_kills(lambda: chat.save(folder), folder, tmp_path / "left", RENAMES)
    lengths = [{len(read_table(c, n)) > 0 for n in ("turns", "tokens", "subnodes")} for c in left]
    assert [len(one) for one in lengths] == [1] * len(left)
    halfway = lengths.index({True})
    assert [len(Conversation.load(left[n])) for n in (0, halfway - 1, halfway, -1)] == [0, 0, 1, 1]
    Conversation().save(left[halfway])
    assert len(Conversation.load(left[halfway])) == 0


def test_tables_of_earlier_formats_load_and_are_never_saved_over(tmp_path):
    folder = shutil.copytree(STORED / "tables/avsd", tmp_path / "avsd")
    name = open_tables(folder).dialogue_ids()[0]
    chat = Conversation.load(folder, name)
    assert chat.relevant("Where is the lamp?")[0].answer == STORED_DIALOGUE[1][1]
    with pytest.raises(TurnpathError, match="tables that `save` didn't write"):
        chat.save(folder)
    with pytest.raises(TurnpathError, match=f"has 0 dialogues with.*{name}"):
        Conversation.load(folder, "nobody")
    with pytest.raises(TurnpathError, match="has no Parquet files"):
        Conversation.load(tmp_path)
    second = open_tables(folder := STORED.parent / "2/tables/chats")
    name = second.dialogue_ids()[0]
    assert len(Conversation.load(folder, name)) == len(second.rows("turns", name))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    splits = {
        "old": {"a": ["My order is late.", "The order had a trombone."], "b": ["Which order?"]},
        "new": {"a": ["An order, please.", "My sofa broke.\x1b[2J"], "c": ["I play the trombone."]},
    }
    for split, dialogues in splits.items():
        given = [
            Transcript(k, [Turn(t, "I see.") for t in texts]) for k, texts in dialogues.items()
        ]
        for name, rows in build_in_memory(*to_shards(given, split), GraphSettings()).items():
            write_shard(folder, name, shard_name(split, 0), rows, {"stop_words": []})
    return folder


def test_one_of_many_dialogues_must_be_named(corpus):
    with pytest.raises(TurnpathError, match="has 2 dialogues with"):
        Conversation.load(corpus, "a")
    assert Conversation.load(corpus, "a", "old").relevant("A trombone?")[0].turn == 2


def test_search_ranks_a_whole_corpus_by_its_own_idf(corpus):
    def searched(*arguments):
        return CliRunner().invoke(app, ["search", str(corpus), *arguments])

    hits = json.loads(searched("Who has an order for a trombone?", "--json", "-k", "3").stdout)
    places = [(hit["split"], hit["dialogue_id"], hit["turn"]) for hit in hits["results"]]
    assert places[:2] == [("old", "a", 2), ("new", "c", 1)]
    assert hits["results"][1]["reasons"][0].startswith('words: "trombone"')
    printed = searched("A couch?").stdout
    assert "new, dialogue a, turn 2" in printed and '"couch" ~ "sofa"' in printed
    assert "\x1b" not in printed
    assert searched("Zyxwv").stdout == "No turn matches.\n"
    assert "no content words" in str(searched("Why?").exception)
