"""Every split's shards -> the `dialogues` and `turns` tables, if no video leaks between splits."""

from pathlib import Path

from dialogcore.errors import TurnpathError, first_few
from dialogcore.storage.tables import read_table
from turnpath.flows.stages.shared.inputs import gather_tables
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import AvsdParams, load_params


def run(stage: str, corpus: str) -> None:
    params = load_params()
    if corpus == "avsd":
        refuse_shared_videos(params.avsd, layout.INPUTS / corpus)
    gather_tables(stage, corpus, getattr(params, corpus).files, ("dialogues", "turns"))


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
