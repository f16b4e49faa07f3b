import numpy as np

from pdc.coreference.features import PAIR_FEATURES
from pdc.coreference.ranker import NULL_OPTIONS, RankerDiscourse, load_network
from pdc.coreference.similarity import load_similarity
from pdc.evaluation.pronouns import count_right, read_marked
from pdc.graph.settings import GraphSettings
from scripts.fit_pronoun_ranker import Hyperparameters, fit

NOUNS = ["cup", "box", "lamp", "book", "chair", "bag", "plate", "clock"]


def test_fitting_learns_what_the_labels_say_and_survives_saving(tmp_path):
    lines = [
        f"The {meant}/1 is near a {other}. | Is it/1 new? | It/0 is raining."
        for meant, other in zip(NOUNS, np.roll(NOUNS, 1), strict=True)
    ]
    (tmp_path / "chats.txt").write_text("\n".join(lines))
    settings = GraphSettings()
    dialogues = read_marked(tmp_path / "chats.txt", settings)
    similarity = load_similarity(settings.spacy_model)
    network, held_out = fit(
        dialogues, similarity, Hyperparameters(hidden=8, epochs=40, min_count=2)
    )
    assert count_right(dialogues, held_out).sum(0).tolist() == [8, 8, 8, 8]

    network.save(tmp_path / "network.json")
    loaded = load_network(tmp_path / "network.json")
    found = [RankerDiscourse(loaded, similarity, 0.5).resolve(d.utterances) for d in dialogues]
    assert count_right(dialogues, found).sum(0).tolist() == [8, 8, 8, 8]


def test_the_shipped_weights_are_those_of_the_present_features():
    rows = load_network().rows
    unprefixed = {name for name in rows if "." not in name and "~" not in name}
    assert unprefixed == {*PAIR_FEATURES, *NULL_OPTIONS, "latest_was_null", "latest_was_named"}
