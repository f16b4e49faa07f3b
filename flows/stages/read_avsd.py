"""One AVSD file -> its shards. A stage for each file lets DVC depend on exactly those files."""

from dialogcore.avsd import read_dialogues
from dialogcore.transcripts import to_shards
from flows.inputs import write_input
from flows.params import load_params


def run(stage: str, split: str) -> None:
    write_input(to_shards(read_dialogues(load_params().avsd.files[split]), split), "avsd", split)
