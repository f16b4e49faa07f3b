"""One NOESIS file -> its shards, as a stream."""

from dialogcore.readers.noesis import read_examples, to_shards
from turnpath.flows.stages.shared.inputs import write_input
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    write_input(to_shards(read_examples(load_params().noesis.files[split]), split), "noesis", split)
