import json

import pytest

from dialogcore.errors import TurnpathError
from pdc.evaluation.pronouns import NEAREST, evaluate_vispro, vispro_table
from pdc.graph.settings import GraphSettings

RANKER = GraphSettings(resolver="ranker")
SENTENCES = [
    "A man with a kite .",
    "Is the kite above a beach ?",
    "I ca n't tell , but it is huge .",
    "Is it raining ?",
    "No , he is dry .",
]
WORDS = " ".join(SENTENCES).split()


def label(pronoun, kind, spans, not_discussed=False):
    return {
        "current_pronoun": [pronoun, pronoun],
        "reference_type": kind,
        "correct_NPs": spans,
        "not_discussed": not_discussed,
    }


def write(path, *labels):
    record = {"sentences": [text.split() for text in SENTENCES], "pronoun_info": labels}
    path.write_text(f"{json.dumps(record)}\n" * 2)
    return path


def test_both_measures_of_each_system(tmp_path):
    assert [WORDS[n] for n in (8, 19, 24, 29)] == ["kite", "it", "it", "he"]
    labels = label(19, 0, [[3, 4], [7, 8]]), label(24, 2, []), label(29, 0, [[0, 1]], True)
    figures = evaluate_vispro(write(tmp_path / "vispro.jsonl", *labels), RANKER)
    assert (figures["dialogues"], figures["referring"], figures["non_referring"]) == (2, 2, 2)
    systems = json.loads(json.dumps(figures))["systems"]
    assert list(systems) == ["ranker", "rules", NEAREST]
    assert systems["ranker"]["scores"] == {"accuracy": 1, "left_alone": 1}
    assert systems[NEAREST]["gaps"] == {"accuracy": -1, "left_alone": -1}
    assert "-1.000 (-1.000 to -1.000)" in vispro_table(figures).splitlines()[-1]


def test_files_that_cannot_be_scored(tmp_path):
    with pytest.raises(TurnpathError, match="0 non-referring"):
        evaluate_vispro(write(tmp_path / "few.jsonl", label(19, 0, [[7, 8]])), RANKER)
    (tmp_path / "other.jsonl").write_text('{"messages": []}')
    with pytest.raises(TurnpathError, match=r"other\.jsonl: not a VisPro file"):
        evaluate_vispro(tmp_path / "other.jsonl", RANKER)
