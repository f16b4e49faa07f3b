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
from dialogcore.text.vocabulary import Vocabulary
from pdc.config import SearchConfig
from pdc.data import signals
from pdc.data.dialogues import Dialogue, Turn
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel, load_model, save_model
from stm.model.folder import save_models
from tests.pdc.support import (
    VOCABULARY,
    WORDS,
    random_network,
    write_causal_model,
    write_chat_model,
)
from tests.seeded_weights import describe_folder, seeded_array, write_folder
from tests.stm.support import small_config, untrained
from tests.support import STORED

RETRIEVES = {"streams": {}, "retrieval": True, "text_form": "as_given"}
PDC_KINDS = {
    "mtn_retrieval": RETRIEVES,
    "chat_retrieval": RETRIEVES | {"gpt2": "chat", "max_prompt_tokens": 96},
    "chat_selected": RETRIEVES | {"gpt2": "chat", "paths": "selected", "graph_propagation": False},
}


def read_kinds(folder, model):
    return json.loads((folder / f"models/kinds/{model}.json").read_text())


def answer(folder, asked):
    model = load_model(folder)
    video = {name: seeded_array(name, [3, n]) for name, n in model.network.video_widths.items()}
    turns = [Turn(**turn) if isinstance(turn, dict) else Turn(*turn) for turn in asked["turns"]]
    for turn in turns:
        turn.signals = {n: seeded_array(f"turn {n}", [asked["signals"]]) for n in turn.relevant}
    dialogue = Dialogue("D", ["wa", "wb"], ["wc"], turns, video, caption_text="Wa, wb.")
    rows = model.rows(dialogue, [len(turns)])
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


def retrieval_turn(number):
    question, answer = WORDS[number : number + 2], WORDS[-number:][:2]
    relevant = list(range(1, number, 2))
    return {
        "question": question,
        "answer": answer if number < 9 else None,
        "question_text": " ".join(question).capitalize() + "?",
        "answer_text": ", ".join(answer).upper() if number < 9 else "",
        "speaker": "AB"[number % 2],
        "day": f"{1 + number // 5} May 2023",
        "edges": relevant[1:],
        "question_edges": relevant[2:],
        "relevant": relevant,
        "selected": relevant[:2],
    }


def main(out):
    """Runs in a scratch folder, so that the fixtures hold no path of this machine."""
    write_chat_model(Path("chat"))
    vocabulary = Vocabulary(VOCABULARY.words)
    vocabulary.spellings = {word: word.upper() for word in WORDS[::2]}
    for kind, settings in PDC_KINDS.items():
        model = SavedModel(random_network(vocabulary=vocabulary, **settings), vocabulary, {}, {})
        save_model(model, Path("saved", kind))
    asked = {"turns": [retrieval_turn(n) for n in range(1, 10)], "signals": signals.WIDTH}
    record(out / "pdc.json", asked, PDC_KINDS, answer)

    write_causal_model(Path("llama"), "llama")
    blended = untrained(small_config("none", language_model="llama"))
    blended.rescorer.weight, blended.rescorer.margin = 100.0, 5.0
    blended.rescorer.backgrounds = [[65, 199], [66, 67, 68, 199]]
    save_models([blended], Path("saved/blended"))
    # Enough for their order to show how the backgrounds are read.
    candidates = [f"w{n} w{3 * n % 7}" for n in range(10)]
    asked = read_kinds(STORED, "stm") | {"candidates": candidates}
    record(out / "stm.json", asked, ["blended"], rank)


if __name__ == "__main__":
    kinds = Path(sys.argv[1], "models/kinds").resolve()
    kinds.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(kinds)
