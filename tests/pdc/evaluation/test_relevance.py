"""Reading, scoring and fitting to labelled sets, on small model-written ones."""

import json
from math import log

import numpy as np
import pytest
from typer.testing import CliRunner

from dialogcore.errors import TurnpathError
from dialogcore.text.bm25 import Bm25, stems
from dialogcore.transcripts import Turn
from pdc.evaluation.relevance import figures
from pdc.evaluation.relevance.figures import relevance_tables
from pdc.evaluation.relevance.indexed import index_labelled, parse_dialogues
from pdc.evaluation.relevance.labelled import Labelled, read_cast, read_memories, read_molweni
from pdc.evaluation.relevance.reader import token_f1
from pdc.evaluation.relevance.systems import Models
from pdc.graph.settings import GraphSettings
from pdc.relevance.reply_model import ReplyModel, fitted_model
from pdc.relevance.scoring import rank
from scripts.fit_reply_model import fit_chat
from tests.support import ENCODER
from turnpath.api.evaluation import evaluate_graphs
from turnpath.cli.commands import app

SETTINGS = GraphSettings()


def written(folder, records, name="set.json"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps(records))
    return folder / name


def locomo_record():
    def session(number, texts):
        return [
            {"speaker": ["Ivo", "Una"][n % 2], "dia_id": f"D{number}:{n + 1}", "text": text}
            for n, text in enumerate(texts)
        ]

    sessions = {
        "speaker_a": "Ivo",
        "session_1": [],
        "session_10": session(10, ["Hello again.", "The bus was late."] * 6),
        "session_2": session(2, ["I bought a canoe.", "I play the oboe."]),
    }
    asked = [
        ("What did Ivo buy?", ["D2:1", "D10:12", "D7:7"], 1),
        ("What does Una play?", ["D2:2"], 4),
        ("What did Una buy?", ["D2:1"], 5),
        ("Who is Ivo?", ["D7:7"], 3),
    ]
    qa = [{"question": q, "answer": "an oboe", "evidence": e, "category": c} for q, e, c in asked]
    return {"conversation": sessions, "qa": qa}


def test_locomo_is_read_in_order_and_scored_by_recall(tmp_path, monkeypatch):
    (memory,) = memories = read_memories("locomo", written(tmp_path, [locomo_record()]))
    assert [question.evidence for question in memory.questions] == [{0, 13}, {1}]

    def first_turn(tasks, *_):
        return [turns[0].question for _, turns in tasks]

    monkeypatch.setattr(figures, "read_answers", first_turn)
    found = figures.evaluate_long("locomo", memories, SETTINGS, Models(), "a reader")
    recall, f1 = found["locomo"]["scores"], found["locomo_reader"]["scores"]
    assert (recall["previous turn"], recall["first turn"]) == (0.25, 0.75)
    assert recall["Turnpath"] >= 0.75
    # Only "I play the oboe." shares a word with the answer: precision 1/3 and recall 1.
    assert (f1["true evidence"], f1["last ten turns"]) == (pytest.approx(0.5 / 2), 0)
    assert "| previous turn" in relevance_tables(found)


def test_molweni_is_scored_by_top_one_with_paired_gaps(tmp_path):
    said = [("a", "my wifi is down"), ("b", "which card ?"), ("a", "intel"), ("c", "reboot")]
    record = {
        "edus": [{"speaker": speaker, "text": text} for speaker, text in said],
        "relations": [{"x": x, "y": y} for x, y in [(1, 2), (0, 3), (2, 3), (3, 1)]],
    }
    dialogues = read_molweni(written(tmp_path, [record] * 2))
    assert dialogues[0].needs == {2: {1}, 3: {0, 2}}
    found = figures.evaluate_molweni(dialogues, SETTINGS, Models(ENCODER))
    assert (found["examples"], found["resampled"]) == (4, "2 dialogues")
    assert (found["scores"]["previous turn"], found["scores"]["first turn"]) == (1, 0.5)
    assert found["gaps"]["first turn"] == 0.5 - found["scores"]["Turnpath"]


def test_a_cast_topic_is_scored_by_a_model_that_never_saw_it(tmp_path):
    def topic(needed):
        texts = ["What is jazz?", "How tall are pines?", "Who sells bread?", "Is snow cold?"]
        turns = [{"number": n, "raw_utterance": text} for n, text in enumerate(texts, start=1)]
        turns[-1]["query_turn_dependence"] = [needed]
        return {"turn": turns}

    for labels, expected in (([1, 1], 1), ([1, 3], 0)):
        topics = read_cast(written(tmp_path, list(map(topic, labels))))
        assert figures.evaluate_cast(topics, SETTINGS, Models())["scores"]["Turnpath"] == expected


def test_fitting_learns_a_planted_distance():
    turns = [Turn("ok", speaker=name) for name in "abcde"]
    dialogues = [Labelled(turns, {3: {0}, 4: {1}})] * 100
    labelled = index_labelled(dialogues, parse_dialogues(dialogues, SETTINGS), SETTINGS)

    def distances(model):
        found = rank(labelled.history, labelled.queries, 1, model=model, without=["ellipsis"])
        return set([query.end for query in labelled.queries] - found.rows)

    assert distances(fitted_model()) != {3}
    assert distances(ReplyModel(fit_chat(labelled, labelled), fitted_model().session)) == {3}


def test_bm25_and_token_f1_by_hand():
    index = Bm25(stems(["The teas, tea in a pot", "cup"]))
    damping = 1.5 * (0.25 + 0.75 * 3 / 2)
    assert np.allclose(index.scores("Tea or jam?"), [log(2) * 2 / (2 + damping), 0])
    assert token_f1("The red canoe.", "canoe") == pytest.approx(2 / 3)


def test_the_command_scores_the_sets_that_a_folder_has_by_category(tmp_path):
    said = ["I keep 4 hens. ->-> 1,1", "Good.", *["Name a tree.", "An oak."] * 12]
    said += ["My tractor is old.", "Sell it.", "Name a fish.", "A pike."]
    messages = [
        {"id": n, "role": ["user", "assistant"][n % 2], "content": text}
        for n, text in enumerate(said)
    ]
    written(tmp_path, [{"turns": [messages[:2], messages[2:]]}], "beam_test/1/chat.json")
    probing = {
        "abstention": [{"question": "Who am I?"}],
        "knowledge_update": [{"question": "My hens?", "source_chat_ids": {"old": [0], "new": 1}}],
        "summarization": [{"question": "What of my tractor?", "source_chat_ids": [27, [2, 3]]}],
    }
    written(tmp_path, probing, "beam_test/1/probing_questions/probing_questions.json")
    talk = ["The battery must be solar."] * 5 + ["Yeah ."] * 10 + ["Lunch is at noon."] * 10
    meeting = {
        "meeting_transcripts": [{"speaker": "AB"[n % 2], "content": t} for n, t in enumerate(talk)],
        "specific_query_list": [
            {"query": "Which battery?", "answer": "Solar.", "relevant_text_span": [["0", "3"]]}
        ],
    }
    written(tmp_path, meeting, "qmsum_test/ES1.json")
    written(tmp_path, [locomo_record()], "locomo_test.json")

    def printed(*flags):
        done = CliRunner().invoke(app, ["evaluate-graphs", str(tmp_path), *flags])
        assert done.exit_code == 0, done.exception
        return done.stdout

    found = json.loads(printed("--json"))
    assert found["settings"]["not found"] == "vispro_test.jsonl, molweni_test.json, cast2020.json"
    assert read_memories("beam", tmp_path / "beam_test")[0].turns[0].question == "I keep 4 hens."
    by_category = {name: own["scores"] for name, own in found["beam"]["by_category"].items()}
    assert list(by_category) == ["knowledge update", "summarization"]
    assert [own["Turnpath"] for own in by_category.values()] == [1, 0.5]
    assert (found["beam"]["scores"]["bm25s"], found["beam"]["gaps"]["first turn"]) == (0.75, 0)
    assert found["beam_path"]["scores"]["Turnpath"] == pytest.approx((1 + 2 / 3) / 2)
    assert found["beam_path"]["gaps"]["without links and pronouns"] == 0
    assert found["qmsum"]["scores"]["Turnpath with the encoder"] == 0.4
    assert found["qmsum"]["scores"]["previous turn"] == 0
    assert list(found["locomo"]["by_category"]) == ["multi-hop", "single-hop"]
    # BEAM's questions here have no answers, and so no true paths.
    assert [key for key in found if "true_path" in key] == [
        *("locomo_true_path_f1", "qmsum_true_path_f1", "qmsum_true_path_precision")
    ]
    text = printed("--encoder", "")
    assert "| knowledge update" in text and "precision@10" in text and "encoder" not in text


def test_missing_and_wrong_files_are_named(tmp_path):
    with pytest.raises(TurnpathError, match=r"has no vispro_dev\.jsonl, locomo_dev\.json"):
        evaluate_graphs(tmp_path, "dev", ENCODER, None)
    with pytest.raises(TurnpathError, match=r"set\.json: \[0\]\['edus'\]: Field required"):
        read_molweni(written(tmp_path, [locomo_record()]))
    with pytest.raises(TurnpathError, match="has 0 dialogues with labels"):
        read_cast(written(tmp_path, [{"turn": [{"number": 1, "raw_utterance": "Why?"}]}]))
