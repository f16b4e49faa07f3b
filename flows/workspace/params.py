"""Reading params.yaml. An unknown key or a bad value is refused with its line."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, YAMLError

from dialogcore.errors import TurnpathError, require_known_format, suggest
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.graph.settings import GraphSettings
from stm import config as stm_config

PARAMS_FILE = Path("params.yaml")
FORMAT_VERSION = 1
"""Of a workspace: its params.yaml, and the dvc.yaml that came with that."""

_NEEDS = {"graphs": "turns", "pdc": "graphs", "stm": "turns", "reranker": "pdc"}
"""For each list in `corpora`, the one that must hold its corpora too."""

# A split's name becomes part of a stage's name, command and paths.
SplitName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class References(_Section):
    file: Path
    protocol: Literal["dstc7", "dstc8"]


class _Splits(_Section):
    files: dict[SplitName, Path]
    train: str
    valid: str | None
    tests: list[str]

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        named = [self.train, *([self.valid] if self.valid else []), *self.tests]
        for split in named if self.files else self.tests:
            if split not in self.files:
                raise ValueError(f"split '{split}' is not in files. {suggest(split, self.files)}")
            if named.count(split) > 1:
                raise ValueError(f"split '{split}' stands twice among train, valid and tests")
        for key in ("references", "answers"):
            if untested := sorted(getattr(self, key, {}).keys() - self.tests):
                raise ValueError(f"'{untested[0]}' has {key}, but is not in tests. Add it there")
        return self


class AvsdParams(_Splits):
    references: dict[str, References]
    features: dict[SplitName, Path]
    oracle: dict[str, Path]

    @model_validator(mode="after")
    def _check_oracle(self) -> Self:
        if unscored := sorted(self.oracle.keys() - self.references.keys()):
            raise ValueError(
                f"oracle has '{unscored[0]}', which is not in references. Add it there"
            )
        return self


class NoesisParams(_Splits):
    answers: dict[str, Path]


class Corpora(_Section):
    turns: list[Literal["avsd", "noesis"]]
    graphs: list[Literal["avsd", "conversations"]]
    pdc: list[Literal["avsd"]]
    stm: list[Literal["noesis"]]
    reranker: list[Literal["avsd"]] = []


class PdcParams(_Section):
    model: ModelConfig
    training: TrainingConfig
    search: SearchConfig


class StmParams(_Section):
    vectors: str
    model: stm_config.ModelConfig
    training: stm_config.TrainingConfig


class Params(_Section):
    format_version: int = FORMAT_VERSION
    corpora: Corpora
    avsd: AvsdParams
    noesis: NoesisParams
    graph: GraphSettings
    pdc: PdcParams
    stm: StmParams

    @model_validator(mode="after")
    def _check_corpora(self) -> Self:
        for corpus in ("avsd", "noesis"):
            splits: _Splits = getattr(self, corpus)
            if corpus in self.corpora.turns and not splits.files:
                raise ValueError(f"{corpus} is in corpora.turns, but has no files. Name them")
            model = "pdc" if corpus == "avsd" else "stm"
            if splits.tests and corpus not in getattr(self.corpora, model):
                raise ValueError(f"{corpus} has tests, but is not in corpora.{model}. Add it there")
        if self.stm.model.linked_turns and "conversations" not in self.corpora.graphs:
            raise ValueError("stm.model has linked_turns, so corpora.graphs needs conversations")
        if "conversations" in self.corpora.graphs and not self.corpora.stm:
            raise ValueError("corpora has conversations in graphs, so stm needs noesis")
        for later, earlier in _NEEDS.items():
            listed = set(getattr(self.corpora, later)) - {"conversations"}
            if lacking := listed - set(getattr(self.corpora, earlier)):
                raise ValueError(
                    f"corpora has {lacking.pop()} in {later}, so {earlier} needs it too"
                )
        return self


def load_params(path: Path = PARAMS_FILE) -> Params:
    try:
        content = YAML().load(path.read_bytes())
    except FileNotFoundError:
        raise TurnpathError(
            f"{path.absolute()}: not found. Run this in a workspace; `turnpath init DIR` makes one."
        ) from None
    except YAMLError as error:
        raise TurnpathError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int):
        require_known_format(path, "workspace", version, FORMAT_VERSION)
    try:
        return Params.model_validate(content)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise TurnpathError(f"{path}: {_describe(fault, content)}") from None


def _describe(fault: ErrorDetails, content: Any) -> str:
    keys = [key for key in fault["loc"] if key != "[key]"]
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        cause = f"unknown param. {suggest(str(keys[-1]), _known_keys(keys[:-1]))}"
    elif fault["type"] == "missing":
        cause = "is missing. Add it; `turnpath init` in a new folder shows every key."
    elif fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
        cause += "" if cause.endswith((".", "?")) else "."
        # A section's range checks start with the key at fault.
        if cause.split()[0] in fault["input"]:
            keys.append(cause.split()[0])
    else:
        cause = f"{fault['msg']}, but is {fault['input']!r:.60}."
    line, node = 1, content
    for key in keys:
        if isinstance(node, dict) and key in node:
            line, node = node.lc.data.get(key, [line - 1])[0] + 1, node[key]  # type: ignore[attr-defined]
    return f"line {line}: {'.'.join(map(str, keys)) or 'top level'}: {cause}"


def _known_keys(place: list[int | str]) -> list[str]:
    section: Any = Params
    for key in place:
        is_mapping = bool(get_args(section))
        section = get_args(section)[1] if is_mapping else section.model_fields[key].annotation
    return (
        [f.name for f in fields(section)] if is_dataclass(section) else list(section.model_fields)
    )
