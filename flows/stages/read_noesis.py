"""One NOESIS file -> its shards, as a stream."""

from prefect import flow

from dialogcore.noesis import read_examples, to_shards
from flows.inputs import write_input
from flows.params import load_params


@flow
def stage_flow(stage: str, split: str) -> None:
    write_input(to_shards(read_examples(load_params().noesis.files[split]), split), "noesis", split)
