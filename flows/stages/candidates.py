"""Every split's shards -> the `candidates` and `options` tables, and the tables' card."""

from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.schemas import CANDIDATE_TABLES
from turnpath.flows.stages.shared.inputs import gather_tables
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import load_params


def run(stage: str, corpus: str) -> None:
    gather_tables(stage, corpus, load_params().noesis.files, CANDIDATE_TABLES)
    write_card(layout.TABLES / corpus)
