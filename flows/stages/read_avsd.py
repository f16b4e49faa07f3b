"""One AVSD file -> its shards. A stage for each file lets DVC depend on exactly those files."""

from dialogcore.readers.avsd import read_dialogues
from dialogcore.transcripts import to_shards
from turnpath.flows.stages.shared.inputs import write_input
from turnpath.flows.workspace.params import load_params


def run(stage: str, split: str) -> None:
    write_input(to_shards(read_dialogues(load_params().avsd.files[split]), split), "avsd", split)
