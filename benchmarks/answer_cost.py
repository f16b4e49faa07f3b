"""python -m benchmarks.answer_cost [TURNS...]: what an answer costs as a conversation grows.

Each generated chat has the same side questions. An untrained PDC with distilgpt2 follows their two
most relevant turns and writes eight tokens, so that only the chat's length varies. Times are CPU
time.
"""

import random
import sys
import time
from dataclasses import replace
from statistics import fmean

from dialogcore.reports.markdown import markdown_table
from dialogcore.text.vocabulary import MARKERS, Vocabulary
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.config import ModelConfig, SearchConfig
from pdc.data.dialogues import gather_dialogues
from pdc.graph.declarations import UP_TO_EDGES
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import build_in_memory
from pdc.inference.answering import answer_rows
from pdc.model.folder import SavedModel
from pdc.model.network import PDC

THINGS = ("violin", "kettle", "bicycle", "passport", "ladder", "camera", "blanket", "novel")
PLACES = ("attic", "garage", "kitchen", "office", "garden", "cellar", "car", "library")
PEOPLE = ("sister", "neighbour", "teacher", "landlord", "dentist", "cousin")
CONFIG = ModelConfig(decoder="pretrained", paths="relevance", retrieval=True)


def chat(length: int) -> Transcript:
    rng = random.Random(0)
    said = "My {} left the {} in the {} last week, and has been looking for it ever since."
    turns = [Turn(said.format(*map(rng.choice, (PEOPLE, THINGS, PLACES)))) for _ in range(length)]
    asked = [Turn(f"Where did my sister leave the {thing}?", is_side=True) for thing in THINGS]
    return Transcript("chat", turns + asked)


def main(*lengths: int) -> None:
    vocabulary = Vocabulary([*MARKERS])
    models = [
        SavedModel(PDC(replace(CONFIG, retrieval=on), vocabulary, {}).eval(), vocabulary, {}, {})
        for on in (True, False)
    ]
    header = ["turns", "tables, once", "an answer", "its tokens", "without retrieval", "its tokens"]
    table = []
    # The first, which is not shown, loads spaCy and warms up the decoder.
    for length in (2, *(lengths or (100, 1_000, 10_000))):
        (shard,), start = to_shards([chat(length)], "bench"), time.process_time()
        tables = build_in_memory(shard, GraphSettings(), [*UP_TO_EDGES, "relevance"])
        (dialogue,) = gather_dialogues(tables, "none")
        cells = [f"{length:,}", f"{time.process_time() - start:.1f} s"]
        for model in models:
            start = time.process_time()
            rows = model.rows(dialogue, list(dialogue.last_questions()))
            answers = answer_rows(model, rows, SearchConfig(beam_size=1, max_words=8))
            seconds = (time.process_time() - start) / len(answers)
            cells += [f"{seconds:.2f} s", f"{fmean(one.tokens_read for one in answers):.0f}"]
        table.append(cells)
    print(markdown_table([header, *table[1:]]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
