"""One row of the STM paper's Table 1: its model, and its ranking of every test split."""

from flows import layout
from flows.params import load_params
from flows.stages.rank import rank_split
from flows.stages.train_stm import train_model
from stm.model_folder import load_models, save_models
from stm.table_one import ROWS


def run(stage: str, name: str) -> None:
    params, row = load_params(), ROWS[name]
    model, results = layout.STM_ROW_MODELS / name, layout.STM_ROW_RESULTS / name
    if row.members:
        folders = (layout.STM_ROW_MODELS / member for member in row.members)
        save_models([member for folder in folders for member in load_models(folder)], model)
    else:
        settings = row.settings(params.stm.model, params.stm.training)
        train_model(params, *settings, "noesis", model, results / "training")
    for split in params.noesis.tests:
        rank_split(model, split, results / f"{split}.json")
