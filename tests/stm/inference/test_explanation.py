import numpy as np
import pytest

from dialogcore.readers import noesis
from stm.inference.explanation import describe_examples, matching_cubes
from stm.inference.ranking import candidate_texts
from tests.noesis_files import example, write_json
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
