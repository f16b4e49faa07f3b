"""Every split's shards -> the `dialogues` and `turns` tables, if no video leaks between splits."""

import shutil
from collections import Counter
from pathlib import Path

from prefect import flow

from dialogcore.errors import TurnpathError, first_few
from dialogcore.files import publish_folder, scratch_folder
from dialogcore.tables import read_table
from flows import layout
from flows.params import AvsdParams, load_params
from flows.reporting import report_counts


@flow
def stage_flow(stage: str, corpus: str) -> None:
    params, inputs = load_params().avsd, layout.INPUTS / corpus
    refuse_shared_videos(params, inputs)
    counts: Counter[str] = Counter()
    with scratch_folder(layout.LOCAL) as scratch:
        for table in ("dialogues", "turns"):
            for split in params.files:
                shutil.copytree(inputs / split / table, scratch / table, dirs_exist_ok=True)
            counts[f"{table}_out"] = len(read_table(scratch, table))
            publish_folder(scratch / table, layout.TABLES / corpus / table)
    report_counts(counts, layout.METRICS / corpus / f"{stage}.json")


def refuse_shared_videos(params: AvsdParams, inputs: Path) -> None:
    """Test sets may share videos with each other, as DSTC7's and DSTC8's do."""

    def positions(split: str) -> dict[str, int]:
        rows = read_table(inputs / split, "dialogues").to_pydict()
        return dict(zip(rows["dialogue_id"], rows["position"], strict=True))

    learned = [params.train, *([params.valid] if params.valid else [])]
    for index, first in enumerate(learned):
        seen = positions(first)
        for second in (*learned[index + 1 :], *params.tests):
            other = positions(second)
            if shared := sorted(seen.keys() & other.keys()):
                video = shared[0]
                use = "training" if first == params.train else "validation"
                raise TurnpathError(
                    f"{params.files[second]}: dialogs[{other[video]}]: video {video} is also in "
                    f"the {use} data, at dialogs[{seen[video]}] of {params.files[first]}. A model "
                    "must not be judged on videos that it learned from. Remove from one file: "
                    f"{first_few(shared)}."
                )
