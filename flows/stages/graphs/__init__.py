"""The stages that build the graph tables: one for each graph step, and their statistics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pdc.graph.declarations import STEPS, WEIGHTED_PATHS
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.declaration import STAGES, Files, Stage, identities, stage
from turnpath.flows.workspace import layout

# Where these keys are null, each corpus has its own value, so a fingerprint stands for each key.
_BY_CORPUS = {"stop_words": layout.stop_words, "coverage": layout.weighted_paths}


def running_steps(names: Sequence[str]) -> dict[str, Any]:
    """Give the fields of a stage that runs these graph steps."""
    steps = [STEPS[name] for name in names]
    return {
        "packages": sorted({package for step in steps for package in step.packages}),
        "installed": lambda params: [identities(*step.models(params.graph)) for step in steps],
        "loads": lambda params: [step.module for step in steps],
    }


def step_inputs(job: Job) -> list[Path]:
    """Give the fingerprints of a graph step's settings by corpus, and the tables that it reads."""
    step, corpus = STEPS[job.stage], job.corpus_name
    own = [place(corpus) for key, place in _BY_CORPUS.items() if key in step.settings]
    reads = step.reads
    if job.stage == "paths":
        reads = tuple(dict.fromkeys([*reads, *WEIGHTED_PATHS.reads]))
    return [*own, *(job.tables / table for table in reads)]


def _step_files(job: Job) -> Files:
    step = STEPS[job.stage]
    return Files(
        deps=step_inputs(job),
        params=[f"graph.{key}" for key in step.settings if key not in _BY_CORPUS],
        outs=[job.tables / table for table in step.writes],
        metrics=[job.metrics()],
    )


STAGES |= {
    name: Stage(name, f"{__name__}.step", _step_files, corpora="graphs", **running_steps([name]))
    for name in STEPS
}


@stage(corpora="graphs")
def _statistics(job: Job) -> Files:
    built = (table for step in STEPS.values() for table in step.writes)
    bars = {"template": "bar_horizontal", "title": "Ground-truth paths by length"}
    return Files(
        deps=[job.tables / table for table in ("dialogues", "turns", *built)],
        outs=[job.tables / "README.md"],
        metrics=[job.metrics("graphs")],
        plots={job.metrics("path_lengths"): bars | {"x": "turns", "y": "group"}},
    )
