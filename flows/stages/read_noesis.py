"""One NOESIS file -> its shards, as a stream."""

from dialogcore.noesis import read_examples, to_shards
from flows.inputs import write_input
from flows.params import load_params


def run(stage: str, split: str) -> None:
    write_input(to_shards(read_examples(load_params().noesis.files[split]), split), "noesis", split)
