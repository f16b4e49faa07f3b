"""How a stage is declared. dvc.yaml and the fingerprints both follow from the declarations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dialogcore.runtime.sources import source_identity
from turnpath.flows.corpora.description import ModelKind
from turnpath.flows.runtime.job import Job
from turnpath.flows.workspace.params import Params

ITEM, KEY = "${item}", "${key}"
"""DVC's variables in a `foreach`. Over a mapping, the item is the key's value."""
INFERENCE = ("torch", "transformers")
TRAINING = ("lightning", *INFERENCE)


@dataclass(frozen=True)
class Conditional:
    """A dependency that a stage has only under some settings."""

    path: Path
    settings: Mapping[str, str]
    """Values by their dotted keys in params.yaml, as DVC would write them into a command."""
    is_needed: bool
    """Whether the stage needs it when all those keys have those values. Else it is the reverse."""


@dataclass(frozen=True)
class Files:
    """What a stage reads and writes, under dvc.yaml's own names. Its fingerprint is added."""

    deps: Sequence[Path | str] = ()
    params: Sequence[str] = ()
    outs: Sequence[Path] = ()
    metrics: Sequence[Path] = ()
    plots: Mapping[Path, Mapping[str, str]] = field(default_factory=dict)
    conditional_deps: Sequence[Conditional] = ()
    """Only for the digest stages, since they change the stage's name in DVC."""


Declare = Callable[[Job], Files | None]
"""Gives None for a corpus that has no such stage. The job may hold DVC's variables."""


@dataclass(frozen=True)
class Stage:
    name: str
    """What `turnpath stage` calls it."""
    module: str
    """Its function `run(job)` becomes the Prefect flow."""
    files: Declare
    model: ModelKind | None = None
    """If set, each corpus that can feed that model has the stage."""
    corpora: str | None = None
    """If set, it runs for each entry of that list under `corpora`."""
    splits: Sequence[str] = ()
    """If set, it runs for each split under the first of these keys that a corpus's section has."""
    is_main_only: bool = False
    """Whether only the first corpus of its model has it."""
    graphs: Callable[[Params], list[str]] | None = None
    """If set, it exists only while `corpora.graphs` is the list that this gave for dvc.yaml."""
    packages: Sequence[str] = ()
    """Libraries whose version can change its output."""
    installed: Callable[[Params], list[Any]] = lambda params: []
    """Gives the identities of the models and programs that it uses."""
    loads: Callable[[Params], list[str]] = lambda params: []
    """Gives the modules that it loads by name."""
    is_flow: bool = True
    """False for a stage that only decides what is stale, and so must be quick."""


STAGES: dict[str, Stage] = {}
"""In the order of dvc.yaml, in which DVC runs those that don't depend on each other."""


def stage(**fields: Any) -> Callable[[Declare], None]:
    """Declare a stage: the function `_train_pdc` declares `train-pdc`, which train_pdc.py runs."""

    def declare(files: Declare) -> None:
        stem = files.__name__.removeprefix("_")
        name = stem.replace("_", "-")
        STAGES[name] = Stage(name, f"{files.__module__}.{stem}", files, **fields)

    return declare


def tables(folder: Path, names: str) -> list[Path]:
    return [folder / name for name in names.split()]


def own_keys(job: Job, *keys: str) -> list[str]:
    """Give keys of the job's own section of params.yaml."""
    return [f"{job.corpus_name}.{key}" for key in keys]


def training_outputs(model: Path, metrics: Path, *further: Path) -> dict[str, Any]:
    curves = {metrics / "plots/metrics": {"x": "step", "x_label": "epoch"}}
    return {"outs": [model, *further], "metrics": [metrics / "metrics.json"], "plots": curves}


def identities(*sources: str | None) -> list[Any]:
    return [source_identity(source) for source in sources if source]


def stm_sources(params: Params) -> list[Any]:
    model, start = params.stm.model, params.stm.training.start_from
    return identities(params.stm.vectors, model.pretrained, model.language_model, start)
