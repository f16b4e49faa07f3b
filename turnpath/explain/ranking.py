"""The page of an STM model's rankings and heat maps."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.readers.noesis import read_examples, to_shards
from dialogcore.storage.tables import write_split
from stm.data.examples import EXAMPLE_TABLES
from stm.evaluation.submissions import read_answers
from stm.inference.explanation import MISTAKES, SORTS, describe_examples
from stm.inference.ranking import candidate_texts
from stm.model.folder import load_models
from stm.model.spatio_temporal import STM
from turnpath.api.ranking import with_edges
from turnpath.api.tables import open_tables
from turnpath.explain.page import Page
from turnpath.explain.request import Request


def ranking_page(request: Request, folder: Path) -> Page:
    """Give the page of the model in `folder`, on examples from a tables folder or a file."""
    (model, *others), source = load_models(folder), request.source
    config = model.network.config
    if others or not isinstance(model.network, STM):
        kind = "an ensemble" if others else f"a {config.name} model"
        raise TurnpathError(f"{folder}: is {kind}. Heat maps need a single stm model.")
    with TemporaryDirectory() as scratch:
        if not source.is_dir():
            write_split(to_shards(read_examples(source), source.stem), source.stem, Path(scratch))
        tables = open_tables(source if source.is_dir() else scratch)
        selection = request.selector.select_stored(tables)
        shard = selection.rows(tables, EXAMPLE_TABLES)
        texts = candidate_texts(tables.table("candidates", selection.split))
    if request.answers:
        shard["options"] = _with_labels(shard, request.answers)
    records = describe_examples(model, texts, with_edges([model], shard))
    facts = {"model": f"STM, {config.encoder} encoder", "reads": f"{config.max_turns} turns"}
    settings = {"Model": asdict(config), "Training": model.training}
    return Page("ranking", selection, records, SORTS, settings, facts, MISTAKES)


def _with_labels(shard: Mapping[str, pa.Table], file: Path) -> pa.Table:
    """Give the shard's `options`, with `correct` taken from a file of answers."""
    answers, options, labels = read_answers(file), shard["options"], []
    for name in shard["dialogues"]["dialogue_id"].to_pylist():
        if name not in answers:
            raise TurnpathError(f"{file}: has no answer for example {name}.")
        offered = options.filter(pc.field("dialogue_id") == name)["candidate_id"].to_pylist()
        advice = "its candidates. Give the answers of this test set."
        answers[name].require_among(offered, name, advice)
        right = set(answers[name].among(offered).values())
        labels += [candidate in right for candidate in offered]
    return options.drop_columns("correct").append_column("correct", [labels])
