"""The stages that build the graph tables: one for each graph step, and their statistics."""

from collections.abc import Sequence
from typing import Any

from pdc.graph.declarations import STEPS
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.declaration import STAGES, Files, Stage, identities, stage
from turnpath.flows.workspace import layout


def running_steps(names: Sequence[str]) -> dict[str, Any]:
    """Give the fields of a stage that runs these graph steps."""
    steps = [STEPS[name] for name in names]
    return {
        "packages": sorted({package for step in steps for package in step.packages}),
        "installed": lambda params: [identities(*step.models(params.graph)) for step in steps],
        "loads": lambda params: [step.module for step in steps],
    }


def _step_files(job: Job) -> Files:
    step = STEPS[job.stage]
    # Without `graph.stop_words`, each corpus has its own, so a fingerprint stands for that key.
    stop_words = [layout.stop_words(job.corpus_name)] if "stop_words" in step.settings else []
    return Files(
        deps=[*stop_words, *(job.tables / table for table in step.reads)],
        params=[f"graph.{key}" for key in step.settings if key != "stop_words"],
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
