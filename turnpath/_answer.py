"""`turnpath answer`: graphs built as they were for training, then last questions answered."""

from dataclasses import fields
from pathlib import Path

from dialogcore.avsd import read_dialogues, to_shards
from dialogcore.errors import TurnpathError
from dialogcore.files import write_json
from dialogcore.progress import with_progress
from pdc.answering import Answers, answer_tables, result_file
from pdc.graph.settings import GraphSettings
from pdc.graph.steps import STEPS, build_in_memory
from pdc.model.config import SearchConfig
from pdc.model_folder import load_model


def answer_file(folder: Path, file: Path, out: Path, search: SearchConfig) -> int:
    if out.is_dir() or out.resolve() == file.resolve():
        raise TurnpathError(f"--out {out}: is a folder or the input itself. Name a new file.")
    shards = list(to_shards(read_dialogues(file), file.stem))
    model = load_model(folder)
    settings = GraphSettings(**{key.name: model.graph[key.name] for key in fields(GraphSettings)})
    steps = [step for step in STEPS if step != "paths"]
    answers: Answers = {}
    for shard in with_progress(shards, len(shards), "answering"):
        answers |= answer_tables(model, build_in_memory(shard, settings, steps), search)
    write_json(out, result_file(model, search, answers))
    return len(answers)
