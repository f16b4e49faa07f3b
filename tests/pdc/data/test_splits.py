"""Training data from a user's own corpus: groups of dialogues, and plain messages."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import from_rows, write_split
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.data.batching import collate, training_rows
from pdc.data.splits import training_data
from tests.pdc.support import VOCABULARY, random_network


def parts_of(transcripts, folder, valid=None):
    no_graph = {name: from_rows(name, []) for name in ("edges", "paths")}
    write_split((shard | no_graph for shard in to_shards(transcripts, "all")), "all", folder)
    parts = training_data(folder, "all", valid, 0.3, "none", {})
    return [[dialogue for shard in part for dialogue in shard] for part in parts]


def plain(name, *messages):
    return Transcript(name, list(map(Turn, messages)))


def test_a_group_is_held_out_whole(tmp_path):
    branches = [
        Transcript(str(n), [Turn(f"q {n}", "a")], group=f"tree {n // 4}") for n in range(40)
    ]
    kept, held = ({int(d.dialogue_id) // 4 for d in part} for part in parts_of(branches, tmp_path))
    assert (len(kept), len(held), kept & held) == (7, 3, set())
    with pytest.raises(TurnpathError, match="one group count as one"):
        parts_of(branches[:4], tmp_path)


def test_repeated_turns_and_answers_of_weight_0_are_history_and_no_target(tmp_path):
    turns = [Turn("wa", "wb"), Turn("wc", "wd", columns={"answer_weight": "0"}), Turn("we", "wf")]
    log = [Transcript(str(length), turns[:length]) for length in (1, 2, 3)]
    dialogues, _ = parts_of(log, tmp_path, "all")
    network = random_network(streams={})
    (row,) = training_rows(dialogues, network.rows)
    assert row.targets == [1, 3]
    (wd,) = VOCABULARY.encode(["wd"])
    assert wd in row.history[0] and wd not in row.next_words


def test_a_validation_split_of_copies_is_refused_with_the_cause(tmp_path):
    for split in ("train", "valid"):
        write_split(to_shards([Transcript("a", [Turn("q", "a")])], split), split, tmp_path)
    with pytest.raises(TurnpathError, match=r"'valid' has no.*copies of training dialogues \(1\)"):
        training_data(tmp_path, "train", "valid", 0.1, "none", {})


def test_the_next_message_is_the_answer_and_the_history_holds_it_once(tmp_path, gpt2):
    (dialogue,), _ = parts_of([plain("a", "wa", "wb wc", "wd"), plain("b", "wa")], tmp_path, "all")
    assert [turn.answer for turn in dialogue.turns] == [["wb", "wc"], ["wd"], None]
    assert [word for text in dialogue.texts() for word in text] == ["wa", "wb", "wc", "wd"]
    assert dialogue.ranking_context(3) == ["wd", "wb wc", "wa"]

    network = random_network(streams={}, gpt2=gpt2)
    unanswered = replace(dialogue, turns=[replace(turn, answer=None) for turn in dialogue.turns])
    (row,), (expected,) = (network.rows(each, [3]) for each in (dialogue, unanswered))
    np.testing.assert_array_equal(row.history, expected.history)
    np.testing.assert_array_equal(row.prompt, expected.prompt)


def test_a_message_does_not_see_its_reply_in_training(tmp_path, gpt2):
    network = random_network(streams={}, gpt2=gpt2)

    def first_word_of_second_reply(*messages):
        dialogues, _ = parts_of([plain("a", *messages)], tmp_path, "all")
        batch = collate(training_rows(dialogues, network.rows))
        context = network.encode(batch)
        propagated = network.propagation(batch, context, network.choose_paths(batch, context))
        return network.decoder(batch, context, propagated)[batch.answers.turns[0] == 2][0]

    before = first_word_of_second_reply("wa", "wb", "wc", "wd")
    torch.testing.assert_close(first_word_of_second_reply("wa", "wb", "we wf", "wg"), before)
    assert not torch.allclose(first_word_of_second_reply("we", "wb", "wc", "wd"), before)
