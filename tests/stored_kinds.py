"""The kinds of model in a format's fixtures, and what each is asked.

`python -m tests.stored_kinds FOLDER` records the kinds that are new in the current format.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import turnpath
from pdc.config import SearchConfig
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel, load_model, save_model
from stm.model.folder import save_models
from tests.pdc.support import VOCABULARY, random_network, write_causal_model
from tests.seeded_weights import describe_folder, seeded_array, write_folder
from tests.stm.support import HYBRID, small_config, untrained, write_encoder
from tests.support import STORED

PDC_KINDS = {
    "mtn_video": {"copy_history": True, "turn_vectors": "words"},
    "mtn_path_only": {"paths": "latest_link", "history": "path", "graph_propagation": False},
    "llama": {"decoder": "pretrained", "gpt2": "llama"},
}


def read_kinds(folder, model):
    return json.loads((folder / f"models/kinds/{model}.json").read_text())


def answer(folder, asked):
    model = load_model(folder)
    video = {name: seeded_array(name, [3, n]) for name, n in model.network.video_widths.items()}
    turns = [Turn(*turn) for turn in asked["turns"]]
    rows = model.rows(Dialogue("D", ["wa", "wb"], ["wc"], turns, video), [len(turns)])
    # bfloat16 rounds differently on each processor.
    with patch("dialogcore.runtime.devices.has_bfloat16", return_value=False):
        (answered,) = answer_rows(model, rows, SearchConfig(beam_size=3, max_words=4))
    return {"path": answered.path, "beams": answered.beams}


def rank(folder, asked):
    ranker = turnpath.load_ranker(folder)
    with patch("dialogcore.runtime.devices.has_bfloat16", return_value=False):
        ranked = ranker.rank(asked["context"], asked["candidates"], **asked.get("people", {}))
    return {"order": [c.index for c in ranked], "scores": [c.score for c in ranked]}


def record(out, asked, kinds, ask):
    models = {}
    for kind in kinds:
        files = describe_folder(Path("saved", kind))
        models[kind] = {**ask(write_folder(files, Path("seeded", kind)), asked), "files": files}
    out.write_text(json.dumps(asked | {"models": models}) + "\n")


def main(out):
    """Runs in a scratch folder, so that the fixtures hold no path of this machine."""
    write_causal_model(Path("llama"), "llama")
    for kind, settings in PDC_KINDS.items():
        model = SavedModel(random_network(**settings), VOCABULARY, {}, {})
        save_model(model, Path("saved", kind))
    record(out / "pdc.json", read_kinds(STORED, "pdc"), PDC_KINDS, answer)

    config = small_config(write_encoder(Path("bert")), **HYBRID)
    save_models([untrained(config)], Path("saved/hybrid"))
    rescored = untrained(small_config("none", language_model="llama", rescored_candidates=3))
    rescored.rescorer.weight, rescored.rescorer.backgrounds = 100.0, [[65, 199], [66, 199]]
    save_models([rescored], Path("saved/rescored"))
    people = {"speakers": list("ABACBA"), "profile": {"Term": "w3"}}
    asked = read_kinds(STORED, "stm") | {"people": people}
    record(out / "stm.json", asked, ["hybrid", "rescored"], rank)


if __name__ == "__main__":
    kinds = Path(sys.argv[1], "models/kinds").resolve()
    kinds.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(kinds)
