"""`turnpath explain` for graphs and paths, and for a PDC model's own path and answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dialogcore.readers.dialogue_files import (
    is_corpus_folder,
    read_dialogue_file,
    split_name,
    stop_words_of,
)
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
) -> Counter[str]:
    """Write the page of some dialogues' graphs, and give the reader's counts."""
    counts: Counter[str] = Counter()
    if _is_tables_folder(source):
        tables = open_tables(source)
        split, names = choice.in_tables(tables)
    else:
        split, dialogues = _read(source, choice, reading, counts)
        settings = GraphSettings(stop_words=stop_words_of(source))
        tables, names = build_tables(dialogues, split, settings), [d.id for d in dialogues]
    write_page(TEMPLATE, out, views=[_view(tables, split, name, turn) for name in names])
    return counts


def explain_answers(
    source: Path,
    choice: Choice,
    turn: int | None,
    out: Path,
    folder: Path,
    features: Path | None,
    reading: ReadOptions | None,
) -> Counter[str]:
    """Write the page with a model's path and answer too, and give the reader's counts."""
    # These bring in torch, which a page from tables alone does without.
    from pdc.data.dialogues import ANSWERING_TABLES
    from pdc.inference.answering import answer_tables
    from pdc.model.folder import load_model
    from turnpath.api.answering import find_features, up_to_last_question

    counts: Counter[str] = Counter()
    (split, dialogues), model = _read(source, choice, reading, counts), load_model(folder)
    # Stored graphs may have other settings than those that the model was trained with.
    tables = build_tables(dialogues, split, GraphSettings.from_stored(model.graph))
    turns = {}
    for dialogue in dialogues:
        # This refuses a turn that isn't there.
        last = tables.graph(dialogue.id, turn, split).turn
        so_far = replace(dialogue, turns=dialogue.turns[:last])
        turns[dialogue.id] = len(up_to_last_question(so_far).turns)
    videos = find_features(set(turns), model.network.video_widths, features)
    given = {name: tables.table(name) for name in ANSWERING_TABLES}
    answers = answer_tables(model, given, SearchConfig(), videos, turns=turns)
    views = []
    for answer in sorted(answers, key=lambda answer: answer.position):
        view = _view(tables, split, answer.dialogue_id, answer.path[0])
        views.append(replace(view, predicted_path=answer.path, predicted_answer=answer.text))
    write_page(TEMPLATE, out, views=views)
    return counts + Counter(dialogues_read_only_in_part=sum(bool(a.cut) for a in answers))


def _view(tables: Tables, split: str, name: str, turn: int | None) -> TurnView:
    rows = {table: tables.rows(table, name, split) for table in PAPER_TABLES}
    return view_turn(rows, tables.graph(name, turn, split))


def _is_tables_folder(source: Path) -> bool:
    return source.is_dir() and not is_corpus_folder(source)


def _read(
    source: Path, choice: Choice, reading: ReadOptions | None, counts: Counter[str]
) -> tuple[str, Sequence[Transcript]]:
    if not _is_tables_folder(source):
        every = {dialogue.id: dialogue for dialogue in read_dialogue_file(source, counts, reading)}
        return split_name(source), [every[name] for name in choice.among(list(every), source)]
    tables, dialogues = open_tables(source), []
    split, names = choice.in_tables(tables)
    for name in names:
        (head,), rows = (tables.rows(table, name, split) for table in ("dialogues", "turns"))
        turns = [Turn(row["question"], row["answer"], row["speaker"]) for row in rows]
        dialogues.append(Transcript(name, turns, head["caption"], head["summary"]))
    return split, dialogues
