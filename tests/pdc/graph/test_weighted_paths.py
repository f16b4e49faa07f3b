from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from dialogcore.storage.tables import graph_record, read_table, write_split
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.dates import DAY, named_periods
from pdc.graph.declarations import STEPS, UP_TO_PATHS
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory, build_shard
from tests.support import RULES

WEIGHTED = replace(RULES, coverage="weighted")
SAID = [
    ("Ana", "I adopted a Rottweiler from the shelter."),
    ("Ben", "Lovely. The weather is grim here."),
    ("Ana", "I took up pottery as a hobby."),
    ("Ben", "My bicycle has a flat tyre."),
    ("Ana", "The weather is fine here."),
    ("Ben", "I mended the fence."),
    ("Ana", "Archery is another hobby of mine."),
    ("Ben", "The weather will turn."),
]


def shard_of(messages, *questions):
    turns = [one if isinstance(one, Turn) else Turn(one[1], None, one[0]) for one in messages]
    turns += [Turn(*texts, is_side=True) for texts in questions]
    (shard,) = to_shards([Transcript("a", turns)], "test")
    return shard


def paths_of(messages, question, answer, settings=WEIGHTED):
    """Give the earlier turns of each true path of a side question."""
    rows = build_in_memory(shard_of(messages, (question, answer)), settings)["paths"].to_pylist()
    return [row["path"][1:] for row in rows if row["turn"] > len(messages)]


@pytest.mark.parametrize(
    ("question", "answer", "path"),
    [
        ("What pet does Ana have?", "A Rottweiler.", [1]),
        ("What are Ana's hobbies?", "Pottery and archery.", [7, 3]),
        ("Did Ben mend the fence?", "Yes.", [6]),
        ("What is the capital of Peru?", "Lima.", []),
        ("Why?", "It is autumn.", [8]),
    ],
    ids=["by the answer", "two turns", "by the question", "a new subject", "a follow-up"],
)
def test_a_path_has_the_turns_that_answer_the_question(question, answer, path):
    assert paths_of(SAID, question, answer) == [path]


def test_a_step_needs_no_edge_where_the_papers_rule_does():
    asked = "What does Ana own?", "A Rottweiler."
    assert (paths_of(SAID, *asked), paths_of(SAID, *asked, RULES)) == ([[1]], [[]])


def test_a_rare_word_counts_for_more_than_a_common_one():
    said = [("Ben", "A ferret hid."), *[("Ben", "The man and the lamp.")] * 30]
    assert paths_of(said, "What was it?", "A man with a ferret.")[0][-1] == 1


def test_a_named_speakers_own_words_beat_their_echo():
    said = [("Ana", "I went to Lisbon."), ("Ben", "Lisbon! Oh, a Lisbon tram!"), *SAID[3:]]
    assert paths_of(said, "Where has Ana been?", "Lisbon, by tram.")[0][-1] == 1


@pytest.mark.parametrize(("answer", "turn"), [("2 March 2024", 1), ("In June, 2024.", 3)])
def test_a_date_is_covered_by_what_was_said_just_after_it(answer, turn):
    texts = ["I ran a marathon.", "Good.", "I ran a marathon.", "Good.", "Hello."]
    days = ["03-03", "03-03", "06-20", "06-20", "09-01"]
    said = [
        Turn(t, None, "Ana", {"timestamp": f"2024-{d}"}) for t, d in zip(texts, days, strict=True)
    ]
    assert paths_of(said, "When did Ana run a marathon?", answer) == [[turn]]


def test_a_rare_early_mention_survives_max_links():
    said = [("Ana", "I bought a couch."), *[("Ben", "The sofa is soft.")] * 80]
    tables = build_in_memory(shard_of(said, ("What did Ana buy?", "A sofa.")), WEIGHTED)
    links = pl.DataFrame(tables["links"]).filter(source_turn=82, source_role="answer")
    assert sorted(links["target_turn"]) == [1, *range(19, 82)]
    assert paths_of(said, "What is Ana's?", "The couch.", replace(WEIGHTED, max_links=2)) == [[1]]


def test_the_scale_of_relevance_changes_nothing():
    tables = build_in_memory(shard_of(SAID, ("What are Ana's hobbies?", "Archery.")), WEIGHTED)
    scaled = pl.DataFrame(tables["relevance"]).with_columns(pl.col("score") * 64).to_arrow()
    again = build_in_memory(tables | {"relevance": scaled}, WEIGHTED, ["paths"])
    assert again["paths"].equals(tables["paths"])


def test_a_plain_messages_path_ignores_all_after_its_reply():
    whole, cut = (build_in_memory(shard_of(said), WEIGHTED)["paths"] for said in (SAID, SAID[:6]))
    assert cut.to_pylist() == [row for row in whole.to_pylist() if row["turn"] < 6]
    assert any(len(path) > 1 for path in cut["path"].to_pylist())


@pytest.mark.parametrize("steps", [STEPS, UP_TO_PATHS], ids=["reused", "ranked anew"])
def test_stored_paths_and_settings_are_the_same_with_or_without_relevance(tmp_path, steps):
    settings = replace(WEIGHTED, stop_words=(), max_relevant=3)
    shard = shard_of(SAID, ("What are Ana's hobbies?", "Pottery and archery."))
    write_split([shard], "test", tmp_path)
    for step in steps:
        build_shard(step, "part-test-00000", tmp_path, tmp_path, settings)
    expected = build_in_memory(shard, settings)["paths"]
    assert read_table(tmp_path, "paths").to_pylist() == expected.to_pylist()
    assert GraphSettings.from_stored(graph_record(tmp_path)) == settings


@pytest.mark.parametrize("semantics", ["compositional", "global", "full"])
def test_any_turns_give_falling_paths(semantics):
    said = [Turn("", "Hm."), Turn("?", ""), Turn("A kayak.", "A red kayak."), Turn("", "Kayak!")]
    settings = replace(WEIGHTED, semantics=semantics)
    paths = build_in_memory(shard_of(said), settings)["paths"]["path"].to_pylist()
    assert paths == [[1], [2, 1], [3], [4, 3]]
    assert not build_in_memory(shard_of([Turn("?")]), settings)["paths"]


def test_a_record_without_coverage_means_count():
    assert GraphSettings().is_weighted and not GraphSettings.from_stored({}).is_weighted
    with pytest.raises(ValueError, match="coverage must be one of count, weighted"):
        GraphSettings(coverage="weight")


def day(text):
    return int(np.datetime64(text, "D").astype(int))


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("the 3rd of May, 2021", [("2021-05-03", "2021-05-03")]),
        ("Oct. 9, 2021 or 2021-10-09", [("2021-10-09", "2021-10-09")]),
        ("february 2020", [("2020-02-01", "2020-02-29")]),
        ("March 1 and 24 December", [("2024-03-01",) * 2, ("2023-12-24",) * 2]),
        ("In May, or in step and in march time", [("2024-05-01", "2024-05-31")]),
        ("You may march on 31 April 2020, Marcus 12.", []),
    ],
)
def test_named_dates(text, periods):
    assert named_periods(text, day("2024-06-01")) == [tuple(map(day, one)) for one in periods]


def test_days_of_timestamps():
    stamps = ["2024-03-01T23:30:00-08:00", "1709294400.5", "1709294400000", "12", "noon", None]
    days = pl.DataFrame({"timestamp": stamps}).select(DAY).to_series().to_list()
    assert days == [day("2024-03-01")] * 3 + [None] * 3
