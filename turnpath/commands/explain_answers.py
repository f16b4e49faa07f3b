"""`turnpath explain` for graphs and paths, and for a PDC model's own path and answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dialogcore.readers.dialogue_files import read_dialogue_file
from dialogcore.readers.options import ReadOptions
from dialogcore.reports.pages import write_page
from dialogcore.storage.schemas import PAPER_TABLES
from dialogcore.transcripts import Transcript, Turn
from pdc.config import SearchConfig
from pdc.graph.settings import GraphSettings
from pdc.inference.explanation import TEMPLATE, TurnView, view_turn
from turnpath.api.tables import Tables, build_tables, open_tables
from turnpath.commands.selection import Choice


def explain_graphs(
    source: Path, choice: Choice, turn: int | None, out: Path, reading: ReadOptions | None
) -> None:
    if source.is_dir():
        tables = open_tables(source)
        split, names = choice.in_tables(tables)
    else:
        split, dialogues = _read(source, choice, reading)
        tables, names = build_tables(dialogues, split, GraphSettings()), [d.id for d in dialogues]
    write_page(TEMPLATE, out, views=[_view(tables, split, name, turn) for name in names])


def explain_answers(
    source: Path,
    choice: Choice,
    turn: int | None,
    out: Path,
    folder: Path,
    features: Path | None,
    reading: ReadOptions | None,
) -> None:
    # These bring in torch, which a page from tables alone does without.
    from pdc.model.folder import load_model
    from turnpath.api.answering import answer_dialogues

    (split, dialogues), model = _read(source, choice, reading), load_model(folder)
    # Stored graphs may have other settings than those that the model was trained with.
    tables = build_tables(dialogues, split, GraphSettings.from_stored(model.graph))
    for dialogue in dialogues:
        # A turn that isn't there is refused before any answering.
        tables.graph(dialogue.id, turn, split)
    so_far = [replace(dialogue, turns=dialogue.turns[:turn]) for dialogue in dialogues]
    views = []
    for answer in answer_dialogues(model, so_far, SearchConfig(), features):
        view = _view(tables, split, answer.dialogue_id, answer.path[0])
        views.append(replace(view, predicted_path=answer.path, predicted_answer=answer.text))
    write_page(TEMPLATE, out, views=views)


def _view(tables: Tables, split: str, name: str, turn: int | None) -> TurnView:
    rows = {table: tables.rows(table, name, split) for table in PAPER_TABLES}
    return view_turn(rows, tables.graph(name, turn, split))


def _read(
    source: Path, choice: Choice, reading: ReadOptions | None
) -> tuple[str, Sequence[Transcript]]:
    if not source.is_dir():
        every = {
            dialogue.id: dialogue for dialogue in read_dialogue_file(source, Counter(), reading)
        }
        return source.stem, [every[name] for name in choice.among(list(every), source)]
    tables, dialogues = open_tables(source), []
    split, names = choice.in_tables(tables)
    for name in names:
        (head,), turns = (tables.rows(table, name, split) for table in ("dialogues", "turns"))
        transcript_turns = [Turn(row["question"], row["answer"], row["speaker"]) for row in turns]
        dialogues.append(Transcript(name, transcript_turns, head["caption"], head["summary"]))
    return split, dialogues
