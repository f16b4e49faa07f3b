"""One dialogue file -> its shards. A stage for each file lets DVC depend on exactly those files."""

from prefect import flow

from dialogcore.avsd import read_dialogues, write_split
from dialogcore.files import publish_folder, scratch_folder
from flows import layout
from flows.params import load_params
from flows.reporting import report_counts


@flow
def stage_flow(stage: str, split: str) -> None:
    dialogues = read_dialogues(load_params().avsd.files[split])
    with scratch_folder(layout.LOCAL) as scratch:
        counts = write_split(dialogues, split, scratch / split)
        publish_folder(scratch / split, layout.INPUTS / "avsd" / split)
    report_counts(counts)
