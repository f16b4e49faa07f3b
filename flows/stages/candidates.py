"""Every split's shards -> the `candidates` and `options` tables."""

from prefect import flow

from dialogcore.schemas import CANDIDATE_TABLES
from flows.inputs import gather_tables
from flows.params import load_params


@flow
def stage_flow(stage: str, corpus: str) -> None:
    gather_tables(stage, corpus, load_params().noesis.files, CANDIDATE_TABLES)
