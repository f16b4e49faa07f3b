"""Every split's shards -> the `candidates` and `options` tables, and the tables' card."""

from dialogcore.dataset_card import write_card
from dialogcore.schemas import CANDIDATE_TABLES
from flows import layout
from flows.inputs import gather_tables
from flows.params import load_params


def run(stage: str, corpus: str) -> None:
    gather_tables(stage, corpus, load_params().noesis.files, CANDIDATE_TABLES)
    write_card(layout.TABLES / corpus)
