"""Tables of graph statistics. Nothing is trained, and counts have no intervals."""

from dialogcore.reports.markdown import markdown_table
from turnpath.flows.experiments.description import Figures, Measured, Request, Run
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.workspace import layout

_TITLES = {
    "subnodes": "sub-nodes",
    "subnodes_per_turn": "sub-nodes a turn",
    "edges_both_ways_with_loops": "edges, both ways and with self loops",
    "turns_no_path": "turns with no path",
    "turns_no_edge": "turns with no edge to follow",
    "max_paths_per_turn": "most tied paths of a turn",
    "mean_paths_per_turn": "mean tied paths",
}


def plan(request: Request, run: Run) -> list[str]:
    return [f"statistics@{request.paths.corpus}"]


def collect(request: Request, run: Run, outputs: Outputs) -> dict[str, Measured]:
    """Give the statistics by split, as one part with no name."""
    statistics = layout.METRICS / request.paths.corpus / "graphs.json"
    copy = request.results(run).with_suffix(".json")
    return {"": Measured(outputs.copy_json(statistics, copy))}


def render(request: Request, figures: Figures) -> str:
    splits = request.corpus.files
    columns = {
        f"{row}, {split}": own[split] for row, own in figures[""].items() for split in splits
    }
    lines = (
        [title, *(f"{column[key]:,}" for column in columns.values())]
        for key, title in _TITLES.items()
    )
    return markdown_table([["", *columns], *lines])
