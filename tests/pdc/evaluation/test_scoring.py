import json
import random
import shutil
from pathlib import Path

import pytest
from pycocoevalcap.meteor import meteor

from dialogcore.errors import TurnpathError
from pdc.evaluation.display import SCORE_NAMES, describe_scores
from pdc.evaluation.matching import Pair, read_pairs
from pdc.evaluation.scores import meteor_score, score_pairs
from tests.support import entry, run, write_dialogues

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
OFFICIAL = {
    "dstc7": [0.621, 0.480, 0.379, 0.305, 0.217, 0.481, 0.733],
    "dstc8": [0.614, 0.467, 0.365, 0.289, 0.210, 0.480, 0.651],
}
PAIRS = [
    Pair("i see a man , he doesn 't sit .", ["I see a man, he doesn 't sit."]),
    Pair("the dog\rbarks\u2028at night", ["the dog barks at night"]),
]


@needs_java
@pytest.mark.parametrize("protocol", OFFICIAL)
def test_shuffled_baselines_get_their_official_scores(avsd, tmp_path, protocol):
    dialogs = json.loads((avsd / f"scored/baseline_{protocol}.json").read_text())["dialogs"]
    random.Random(0).shuffle(dialogs)
    result = write_dialogues(tmp_path / "result.json", *dialogs)
    references = avsd / f"test_set4{protocol.upper()}-AVSD_multiref.json"
    options = ("--references", references, "--protocol", protocol, "--json")
    scores = json.loads(run("turnpath", "score-answers", result, *options).stdout)
    assert {name: round(score, 3) for name, score in scores.items()} == dict(
        zip(SCORE_NAMES, OFFICIAL[protocol], strict=True)
    )


@needs_java
def test_only_dstc7_deletes_one_character_words():
    assert score_pairs(PAIRS, "dstc8", meteor=False)["Bleu_4"] == pytest.approx(1)
    assert score_pairs(PAIRS, "dstc7", meteor=False)["Bleu_4"] < 0.9


@needs_java
def test_a_dying_meteor_is_explained_and_costs_no_other_score(monkeypatch):
    monkeypatch.setattr(meteor, "METEOR_JAR", "gone.jar")
    scores = score_pairs(PAIRS, "dstc8")
    assert (scores["METEOR"], scores["ROUGE_L"]) == (None, 1)
    assert "gone.jar" in scores["no_meteor"]


@needs_java
def test_meteor_runs_from_an_environment_with_a_space_in_its_path(monkeypatch, tmp_path):
    installed = shutil.copytree(Path(meteor.__file__).parent, tmp_path / "my env")
    monkeypatch.setattr(meteor, "__file__", str(installed / "meteor.py"))
    assert meteor_score(["the dog barks"], [["the dog barks"]]) == 1


def test_without_java_scores_are_unofficial(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    scores = score_pairs(PAIRS, "dstc8")
    assert (scores["METEOR"], scores["ROUGE_L"]) == (None, 1)
    assert "unofficial: Java is not installed" in describe_scores(scores)


@pytest.fixture
def references(tmp_path):
    content = {
        "images": [{"id": 1, "name": "A_B_0"}, {"id": 2, "name": "C_2"}],
        "annotations": [{"image_id": 2, "caption": "c"}, {"image_id": 1, "caption": "a"}],
    }
    (tmp_path / "references.json").write_text(json.dumps(content))
    return tmp_path / "references.json"


FIRST, SECOND = entry([("q", "first")], "A_B"), entry([("q", "x"), ("q", "x"), ("q", "last")], "C")
LAST_ONLY = {"image_id": "C", "dialog": [{"answer": "last", "turn": 2, "score": 0.5}]}


@pytest.mark.parametrize("second", [SECOND, LAST_ONLY])
def test_answers_are_matched_by_video(tmp_path, references, second):
    pairs, _ = read_pairs(write_dialogues(tmp_path / "r.json", second, FIRST), references)
    assert pairs == [("first", ["a"]), ("last", ["c"])]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([FIRST], "no answer for 1 videos .*: C"),
        ([FIRST, SECOND, entry([("q", "a")], "D")], "answers 1 videos that are not in .*: D"),
        ([FIRST, SECOND, FIRST], "video A_B already stands"),
        ([FIRST, entry([("q", "__UNDISCLOSED__")], "C")], "video C.*has no answer"),
        ([FIRST, entry([("q", "a")] * 2, "C")], "answers turn 2, but .* turn 3"),
        (
            [FIRST, {"image_id": "C", "dialog": [{"answer": "a", "turn": 5, "path": [5]}]}],
            "answers turn 5, but .* turn 3",
        ),
    ],
)
def test_mismatched_results_are_refused(tmp_path, references, entries, message):
    with pytest.raises(TurnpathError, match=message):
        read_pairs(write_dialogues(tmp_path / "r.json", *entries), references)
