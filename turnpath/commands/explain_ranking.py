"""`turnpath explain` for an STM model."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.readers.noesis import read_examples, to_shards
from dialogcore.reports.pages import write_page
from dialogcore.storage.tables import write_split
from stm.data.examples import EXAMPLE_TABLES
from stm.evaluation.answers import Answer, read_answers
from stm.inference.explanation import TEMPLATE, view_example
from stm.model.folder import load_models
from stm.model.spatio_temporal import STM
from turnpath.api.ranking import with_edges
from turnpath.api.tables import open_tables
from turnpath.commands.selection import Choice


def explain_ranking(
    source: Path, choice: Choice, out: Path, folder: Path, answers_file: Path | None
) -> None:
    model, *others = load_models(folder)
    if others or not isinstance(model.network, STM):
        kind = "an ensemble" if others else f"a {model.network.config.name} model"
        raise TurnpathError(f"{folder}: is {kind}. Heat maps need a single stm model.")
    answers, views = read_answers(answers_file) if answers_file else {}, []
    with TemporaryDirectory() as scratch:
        if not source.is_dir():
            write_split(to_shards(read_examples(source), source.stem), source.stem, Path(scratch))
        tables = open_tables(source if source.is_dir() else scratch)
        split, names = choice.in_tables(tables)
        for name in names:
            own = pc.field("dialogue_id") == name
            example = {table: tables.table(table, split).filter(own) for table in EXAMPLE_TABLES}
            if answers_file:
                if name not in answers:
                    raise TurnpathError(f"{answers_file}: has no answer for example {name}.")
                example["options"] = _with_labels(example["options"], answers[name], name)
            candidates = tables.table("candidates", split)
            views.append(view_example(model, candidates, with_edges([model], example)))
    write_page(TEMPLATE, out, views=views)


def _with_labels(options: pa.Table, answer: Answer, example: str) -> pa.Table:
    offered = options["candidate_id"].to_pylist()
    answer.require_among(offered, example, "its candidates. Give the answers of this test set.")
    right = set(answer.among(offered).values())
    return options.drop_columns("correct").append_column("correct", [[n in right for n in offered]])
