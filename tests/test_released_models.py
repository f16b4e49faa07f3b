"""Every kind of model that format 1 saved still loads, and gives the same answers and scores.

The fixtures hold each folder's JSON files and the names and shapes of its weights, as commit
9009622 wrote them, and that commit's results for the seeded weights that `write_folder` fills in.
"""

import json

import pytest

import turnpath
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.model.folder import load_model
from tests.seeded_weights import seeded_array, write_folder
from tests.support import STORED

ENCODERS = ["gru", "lstm", "transformer", "pretrained"]
BASELINES = ["dual_lstm", "dme", "dme_smn", "dam", "dam_finetuned", "tfidf"]
PDC, STM = (json.loads((STORED / f"models/kinds/{n}.json").read_text()) for n in ("pdc", "stm"))


@pytest.mark.parametrize("kind", ["mtn_video", "gpt2"])
def test_pdc_answers_as_it_did(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("dialogcore.runtime.devices.has_bfloat16", lambda device: False)
    stored = PDC["models"][kind]
    model = load_model(write_folder(stored["files"], tmp_path))
    video = {name: seeded_array(name, [3, n]) for name, n in model.network.video_widths.items()}
    turns = [Turn(*turn) for turn in PDC["turns"]]
    rows = model.rows(Dialogue("D", ["wa", "wb"], ["wc"], turns, video), [len(turns)])
    (answered,) = answer_rows(model, rows, SearchConfig(beam_size=3, max_words=4))
    assert answered.path == stored["path"]
    assert answered.beams == pytest.approx(stored["beams"], abs=1e-4)


@pytest.mark.parametrize("kind", [*ENCODERS, "two_encoders", *BASELINES, "ensemble"])
def test_stm_scores_as_it_did(kind, tmp_path):
    stored = STM["models"][kind]
    ranker = turnpath.load_ranker(write_folder(stored["files"], tmp_path))
    ranked = ranker.rank(STM["context"], STM["candidates"])
    assert [candidate.index for candidate in ranked] == stored["order"]
    # Pretrained states are kept in float16, whose rounding differs between processors.
    tolerance = 1e-3 if kind == "pretrained" else 1e-4
    assert [c.score for c in ranked] == pytest.approx(stored["scores"], abs=tolerance)
