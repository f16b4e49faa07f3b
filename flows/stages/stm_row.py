"""One row of an STM table: its model, and its ranking of every test split."""

from stm.model.folder import load_models, save_models
from turnpath.flows.experiments.stm_rows import TABLES
from turnpath.flows.stages.rank import rank_split
from turnpath.flows.stages.train_stm import train_model
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, name: str) -> None:
    """`name` is TABLE/ROW."""
    table, row_name = name.split("/")
    params, row = load_params(), TABLES[table][row_name]
    model, results = layout.MODELS / name, layout.RESULTS / name
    if row.members:
        folders = (layout.MODELS / table / member for member in row.members)
        save_models([member for folder in folders for member in load_models(folder)], model)
    else:
        settings = row.settings(params.stm.model, params.stm.training)
        train_model(params, *settings, model, results / "training")
    for split in params.noesis.tests:
        rank_split(model, split, results / f"{split}.json")
