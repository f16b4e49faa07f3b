"""With `retrieval`, paths run through the relevant turns, wherever in a dialogue they lie."""

import random
from dataclasses import replace

import pytest
import torch

from dialogcore import transcripts
from dialogcore.errors import TurnpathError
from dialogcore.storage.schemas import EVIDENCE
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.data import signals
from pdc.data.batching import collate, collate_by_length, training_rows
from pdc.data.dialogues import Dialogue, Turn, gather_dialogues
from pdc.graph.declarations import STEPS
from pdc.graph.steps import build_in_memory
from pdc.inference.answering import answer_rows, answer_targets
from pdc.model.fine_tuning import from_trained
from pdc.model.folder import SavedModel, load_model, save_model
from pdc.model.network import PDC
from pdc.training import train
from tests.pdc.support import VOCABULARY, WORDS, random_network, write_gpt2
from tests.support import RULES, STORED, entry, tables_of


def long_dialogue(length, seed=0, words=3):
    """Each turn's true path has the one relevant turn whose second signal is high."""
    rng, turns = random.Random(seed), []
    for number in range(1, length + 1):
        relevant = rng.sample(range(1, number), min(number - 1, 4))
        needed = rng.sample(relevant, min(len(relevant), 1))
        own = {n: [rng.random(), n in needed, *[0] * (signals.WIDTH - 2)] for n in relevant}
        texts = (rng.choices(WORDS, k=words) for _ in range(2))
        turns.append(Turn(*texts, paths=[[number, *needed]], relevant=relevant, signals=own))
    return Dialogue(f"D{seed}", [], [], turns)


def retrieving(**config):
    network = random_network(streams={}, retrieval=True, **config)
    generator = network.path_generator
    for layer in (generator.pointer, generator.by_signals[-1]) if generator else ():
        torch.nn.init.normal_(layer.weight)
    return network


def answer_loss(network, dialogue, target):
    return network(collate(network.rows(dialogue, [target])), True).answer.item()


@pytest.mark.parametrize("length", [200, 5000])
def test_a_long_history_is_its_relevant_turns_and_the_latest_few(length):
    dialogue = long_dialogue(length)
    dialogue.turns[-1] = replace(dialogue.turns[-1], relevant=[70, 3], paths=[[length, 90, 3]])
    (row,) = retrieving().rows(dialogue, [length])
    assert row.numbers == [3, 70, length - 2, length - 1, length]
    assert (row.paths, row.skipped_turns) == ([[5, 1]], length - 5)
    model = SavedModel(retrieving(), VOCABULARY, {}, {})
    assert answer_rows(model, [row], SearchConfig(1, 1), oracle=True)[0].path == [length, 3]


def test_a_rules_turn_is_read_wherever_it_lies():
    dialogue = long_dialogue(200)
    dialogue.turns[-1].question_edges = [5, 9]
    model = SavedModel(retrieving(paths="latest_link"), VOCABULARY, {}, {})
    assert answer_rows(model, model.rows(dialogue, [200]), SearchConfig(1, 1))[0].path == [200, 9]


def test_long_retrieved_turns_share_the_limit_on_words():
    dialogue = long_dialogue(20, words=30)
    dialogue.turns[18].answer = ["wa"]
    (row,) = retrieving(max_history_words=100).rows(dialogue, [20])
    lengths = [len(text) for turn in row.turns[:-1] for text in (turn.question, turn.answer)]
    assert 100 - len(lengths) < sum(lengths) <= 100 and max(lengths[:-1]) - min(lengths[:-1]) == 0
    assert (len(row.turns[-1].question), row.texts_cut) == (30, len(lengths) - 1)


def test_a_path_out_of_reach_adds_no_loss_but_an_empty_one_does():
    network, dialogue = retrieving(), long_dialogue(200)
    outside = min(set(range(1, 9)) - set(dialogue.turns[198].relevant))
    dialogue.turns[198].paths, dialogue.turns[199].paths = [[199, outside]], [[200]]
    losses = network(collate(network.rows(dialogue, [199, 200])), False)
    assert (losses.steps[:, 0].tolist(), (losses.path[:, 0] > 0).tolist()) == (
        [0, 1],
        [False, True],
    )


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_batches_give_each_turn_what_it_gets_alone(is_pretrained, tmp_path):
    gpt2 = write_gpt2(tmp_path, positions=128) if is_pretrained else None
    network, dialogue = retrieving(gpt2=gpt2, max_turns=12), long_dialogue(16)
    rows = training_rows([dialogue], network.rows)
    assert len(rows[0].targets) > 4 and len(rows) > 4
    together = sum(network(batch, False).sums() for batch in collate_by_length(rows))
    alone = [network.rows(dialogue, [number]) for number in range(1, 17)]
    torch.testing.assert_close(together, sum(network(collate(own), False).sums() for own in alone))
    model = SavedModel(network, VOCABULARY, {}, {})
    for answered in answer_rows(model, [row for (row,) in alone], SearchConfig(1, 1)):
        turn, *earlier = answered.path
        assert set(earlier) <= set(dialogue.turns[turn - 1].relevant)
        assert answered.path == sorted(set(answered.path), reverse=True)


def test_a_pretrained_decoder_reads_all_that_fits_or_else_the_path_and_the_latest_turns(tmp_path):
    network = retrieving(gpt2=write_gpt2(tmp_path, positions=128), graph_propagation=False)

    def turns_read(length):
        dialogue = long_dialogue(length)
        dialogue.turns[-1] = replace(dialogue.turns[-1], relevant=[1, 2], paths=[[length, 2]])
        before = answer_loss(network, dialogue, length)
        for number, turn in enumerate(dialogue.turns[:-1], start=1):
            kept, turn.answer = turn.answer, ["wb" if w == "wa" else "wa" for w in turn.answer]
            if answer_loss(network, dialogue, length) != pytest.approx(before, abs=1e-5):
                yield number
            turn.answer = kept

    assert list(turns_read(6)) == [1, 2, 3, 4, 5]
    assert list(turns_read(20)) == [2, 18, 19]


def test_the_generator_learns_which_signal_marks_the_path(tmp_path):
    model = ModelConfig(width=16, heads=2, decoder_layers=1, max_turns=8, retrieval=True)
    config = TrainingConfig(epochs=3, learning_rate=0.01)
    training, validation = [[long_dialogue(120)]], [[long_dialogue(20, seed=1)]]
    trained = train(training, validation, model, config, tmp_path).as_saved({}, {})
    save_model(trained, tmp_path / "model")
    loaded, unseen = load_model(tmp_path / "model"), long_dialogue(1000, seed=2)
    answers = answer_rows(loaded, loaded.rows(unseen, list(range(981, 1001))), SearchConfig(1, 1))
    assert all(one.path in unseen.turns[one.path[0] - 1].paths for one in answers)


def test_signals_come_from_the_relevance_table_and_the_questions_edges():
    said = [("I bought a violin.", "Nice."), ("It rains.", "Yes."), ("Is the violin old?", "No.")]
    tables = tables_of(entry(said))
    turn = gather_dialogues(tables, "none")[0].turns[2]
    (edge,) = (
        row for row in tables["edges"].to_pylist() if row["source"] == 3 and row["from_question"]
    )
    assert turn.relevant == [1, 2] and set(map(len, turn.signals.values())) == {signals.WIDTH}
    strength = torch.tensor(edge["question_strength"]).log1p().item()
    assert list(turn.signals[1][-4:]) == pytest.approx([1, 1, 1, strength]) and strength > 0
    assert list(turn.signals[2][-4:]) == [0.5, 0, 0, 0]


def test_an_untrained_generator_gives_the_rules_paths():
    network, dialogue = PDC(ModelConfig(retrieval=True), VOCABULARY, {}).eval(), long_dialogue(200)
    for count in range(5):
        turn = dialogue.turns[-1]
        for place, own in enumerate(turn.signals.values()):
            own[signals.ON_PATH] = place < count
        model = SavedModel(network, VOCABULARY, {}, {})
        (answered,) = answer_rows(model, model.rows(dialogue, [200]), SearchConfig(1, 1))
        assert answered.path == [200, *sorted(turn.relevant[:count], reverse=True)]


def test_a_stored_model_of_format_3_keeps_its_paths():
    model, dialogue = load_model(STORED.parent / "3/models/pdc"), long_dialogue(1000, seed=2)
    answers = answer_rows(model, model.rows(dialogue, [999, 1000]), SearchConfig(1, 1))
    assert sorted(one.path for one in answers) == [turn.paths[0] for turn in dialogue.turns[-2:]]


def test_a_stored_model_has_no_retrieval_and_can_be_tuned_with_it():
    start = load_model(STORED / "models/pdc")
    assert not start.network.config.retrieves
    config = replace(start.network.config, retrieval=True)
    network, _ = from_trained(STORED / "models/pdc", config, start.vocabulary, {})
    assert torch.equal(network.embed.table.weight, start.network.embed.table.weight)
    assert network.state_dict().keys() == PDC(config, start.vocabulary, {}).state_dict().keys()


@pytest.mark.parametrize(("second", "path"), [(1.0, [4, 3, 1]), (0.5, [4, 1])])
def test_a_turn_that_is_nearly_as_likely_as_the_best_joins_the_path(second, path):
    network, dialogue = random_network(streams={}, retrieval=True), long_dialogue(4)
    generator = network.path_generator
    generator.by_signals = torch.nn.Linear(signals.WIDTH, 1, bias=False)
    generator.by_signals.weight.data = torch.eye(signals.WIDTH)[:1]
    # The likeliest path is turn 1 alone, as no other turn's odds are above even.
    logits = {1: 2.0, 2: 0.0, 3: second}
    rest = [0] * (signals.WIDTH - 1)
    dialogue.turns[3].signals = {n: [(x + 2) / 4, *rest] for n, x in logits.items()}
    batch = collate(network.rows(dialogue, [4]))
    assert network.choose_paths(batch, network.encode(batch))[0, 0].tolist() == path


@pytest.mark.parametrize(
    ("rule", "path"),
    [("last", [7, 5]), ("bm25", [7, 2]), ("selected", [7, 2]), ("evidence", [7, 4, 1])],
)
def test_a_search_can_follow_another_rule_with_the_same_weights(rule, path):
    texts = ["Hello there.", "I bought a violin.", "It rains.", "Tea is hot.", "Good night."]
    asked = [("Is the violin a violin?", "No."), ("Who bought the violin?", "I did.")]
    turns = [*map(transcripts.Turn, texts), *(transcripts.Turn(*q, is_side=True) for q in asked)]
    (shard,) = transcripts.to_shards([transcripts.Transcript("chat", turns)], "test")
    tables = dict(build_in_memory(shard, RULES, STEPS))
    tables["turns"] = tables["turns"].append_column(EVIDENCE, [[*[None] * 6, "[1, 4, 6]"]])
    model = SavedModel(retrieving(last_turns=1, max_history_words=16), VOCABULARY, {}, {})
    search = SearchConfig(1, 1, paths=rule)
    (found,) = answer_targets(model, search, {"chat": {}}, {"chat": [7]}, tables).values()
    assert found["dialog"][0]["path"] == path and model.network.config.paths == "learned"
    with pytest.raises(TurnpathError, match="doesn't retrieve its turns"):
        SavedModel(random_network(), VOCABULARY, {}, {}).along(rule)
