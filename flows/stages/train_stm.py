"""NOESIS tables -> a trained STM or comparison model."""

from pathlib import Path

from dialogcore.storage.tables import graph_record
from stm.config import ModelConfig, TrainingConfig
from stm.data.examples import TRAINING_TABLES, training_data
from turnpath.flows.stages.shared.stm_training import TrainingData, train_and_save
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import Params, load_params


def run(stage: str, corpus: str) -> None:
    params = load_params()
    model, config = params.stm.model, params.stm.training
    train_model(params, model, config, layout.STM_MODEL, layout.METRICS / "stm")


def train_model(
    params: Params, model: ModelConfig, config: TrainingConfig, out: Path, metrics: Path
) -> None:
    tables, train, valid = layout.TABLES / "noesis", params.noesis.train, params.noesis.valid
    graphs = layout.CONVERSATIONS if model.linked_turns else None
    data = TrainingData(
        *training_data(tables, train, valid, config.held_out_share, graphs),
        train,
        valid,
        folders=[*(tables / table for table in TRAINING_TABLES), *filter(None, [graphs])],
        record={"graph": graph_record(graphs)} if graphs else {},
    )
    train_and_save("train-stm", params, data, model, config, out, metrics)
