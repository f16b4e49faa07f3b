"""A weighted path may take steps that the paper's generator can't."""

from dataclasses import replace

from pdc.data.batching import collate
from pdc.data.dialogues import gather_dialogues
from tests.pdc.support import random_network
from tests.support import RULES, entry, tables_of

TURNS = [
    ("I adopted a ferret.", "Lovely."),
    ("I took up archery.", "Good."),
    ("What did I adopt, and what is the sport?", "A ferret, and archery."),
    ("What was the animal?", "A ferret."),
]


def path_losses(dialogue):
    network = random_network(streams={})
    batch = collate(network.rows(dialogue, [1, 2, 3, 4]))
    return network.path_generator.losses(batch, network.encode(batch))


def test_the_generator_learns_the_turns_of_a_true_path_that_it_can_step_to():
    tables = tables_of(entry(TURNS), settings=replace(RULES, coverage="weighted"))
    (dialogue,) = gather_dialogues(tables, "none")
    assert (dialogue.turns[2].paths, dialogue.turns[2].question_edges) == ([[3, 2, 1]], [1])
    losses = path_losses(dialogue)
    dialogue.turns[2].paths = [[3, 1]]
    assert losses.isfinite().all() and losses.equal(path_losses(dialogue))
