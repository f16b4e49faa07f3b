import numpy as np
import pytest

from dialogcore.readers import noesis
from stm.inference.explanation import describe_examples, matching_cubes, unread_end
from stm.inference.ranking import candidate_texts
from tests.noesis_files import example, write_json
from tests.pdc.support import write_gpt2
from tests.stm.support import NETWORKS, small_config, untrained


@pytest.mark.parametrize("network", ["gru", "pretrained"])
def test_the_strongest_cell_is_where_the_words_are_the_same(network, encoder_folder):
    model = untrained(small_config(encoder_folder, **NETWORKS[network]))
    cubes = matching_cubes(model, ["w1", "w2 w3 w39", "w4 w5"], ["w6 w7 w39"])
    # A pretrained encoder's texts start and end with markers, which match everywhere.
    first = int(network == "pretrained")
    words = cubes[0, first : first + 3, :, first : first + 3, 0]
    assert np.unravel_index(words.argmax(), words.shape) == (2, 1, 2)


def described(model, folder, entry):
    examples = noesis.read_examples(write_json(folder / "e.json", [entry]))
    (shard,) = noesis.to_shards(examples, "test")
    (record,) = describe_examples(model, candidate_texts(shard["candidates"]), shard).values()
    return record


def test_a_tie_counts_against_the_right_candidate(encoder_folder, tmp_path):
    model = untrained(small_config(encoder_folder))
    record = described(model, tmp_path, example(1, ["w1"], ["w2", "w2"], right=0))
    assert record["measures"]["rank"] == 2
    assert record["mistakes"] == {"not_first": [1]}


@pytest.mark.parametrize("offers_none", [False, True])
def test_an_example_whose_answer_is_no_candidate(encoder_folder, tmp_path, offers_none):
    model = untrained(small_config(encoder_folder), offers_none)
    entry = example(1, ["w1", ""], ["w2", ""]) | {"options-for-correct-answers": []}
    record = described(model, tmp_path, entry)
    right = [candidate["id"] for candidate in record["candidates"] if candidate["right"]]
    assert right == ["NONE"] * offers_none
    assert [one["title"] for one in record["maps"]["candidates"]] == ["Best wrong candidate"]
    assert offers_none or "not_first" in record["mistakes"]


@pytest.mark.parametrize(
    ("network", "text", "unread"),
    [
        ("gru", "w1 w2 w3 w4 \n", ""),
        ("gru", "É isn 't\n\n😀 w5, w6", " w5, w6"),
        ("gru", "w1 w2 a-b 3.5/w4", "/w4"),
        # Two of its four tokens are markers.
        ("pretrained", "w1 w22", ""),
        ("pretrained", "w1 w22, w3", ", w3"),
    ],
)
def test_the_unread_end_starts_after_the_last_word_read(encoder_folder, network, text, unread):
    model = untrained(small_config(encoder_folder, max_words=4, **NETWORKS[network]))
    assert unread_end(model, text) == unread


def test_byte_level_subwords_are_shown_as_text(tmp_path):
    model = untrained(small_config(write_gpt2(tmp_path / "gpt2"), encoder="pretrained", layers=1))
    maps = described(model, tmp_path, example(1, ["x wa wb"], ["wa", "wb"]))["maps"]
    assert maps["turnWords"] == [["x", "wa", "wb"]]
