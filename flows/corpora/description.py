"""What the stages know of a corpus: its files, splits and references, and the models it feeds.

A kind of corpus subclasses `Corpus` and the `With...` classes that apply. Its fields are the keys
of its section in params.yaml. Every stage loads all kinds, so they import their readers lazily.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from dialogcore.errors import suggest
from pdc.config import TextForm
from pdc.graph.settings import Coverage

if TYPE_CHECKING:
    import pyarrow as pa

# It becomes part of a stage's name, command and paths.
SafeName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]
ModelKind = Literal["pdc", "stm"]
Shards = Iterator[Mapping[str, "pa.Table"]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Corpus(Section):
    feeds: ClassVar[tuple[ModelKind, ...]]
    stop_words: ClassVar[tuple[str, ...]] = ()
    """Nouns to leave out of its graphs, unless `graph.stop_words` names others."""
    coverage: ClassVar[Coverage] = "weighted"
    """The rule for its true paths, unless `graph.coverage` is set."""
    retrieval: ClassVar[bool] = True
    """The default of `pdc.model.retrieval`."""
    text_form: ClassVar[TextForm] = "as_given"
    """The default of `pdc.model.text_form`."""
    read_keys: ClassVar[tuple[str, ...]] = ()
    """The keys, beside `files`, that change what `read` gives."""

    kind: str | None = None
    files: dict[SafeName, Path]
    train: str
    valid: str | None
    tests: list[str]

    def read(self, split: str, counts: Counter[str]) -> Shards:
        """Give a split's shards of `dialogues` and `turns`. `counts` gets what was left out."""
        raise NotImplementedError

    def check_splits(self, inputs: Path) -> None:
        """Refuse data that leaks between splits. `inputs` has a tables folder for each."""

    @property
    def about_videos(self) -> bool:
        """Whether each dialogue has a video of its own, so that equal texts are no copies."""
        return False

    @property
    def training_splits(self) -> list[str]:
        return [self.train, *([self.valid] if self.valid else [])]

    def input_paths(self) -> dict[str, Path]:
        """Give every file and folder that the section names, by its dotted key."""
        return dict(_paths(self.model_dump(), ""))

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        named = [*self.training_splits, *self.tests]
        for split in named if self.files else self.tests:
            if split not in self.files:
                raise ValueError(f"split '{split}' is not in files. {suggest(split, self.files)}")
            if named.count(split) > 1:
                raise ValueError(f"split '{split}' stands twice among train, valid and tests")
        for key in ("references", "answers"):
            if untested := sorted(getattr(self, key, {}).keys() - self.tests):
                raise ValueError(f"'{untested[0]}' has {key}, but is not in tests. Add it there")
        return self


def _paths(node: Any, key: str) -> Iterator[tuple[str, Path]]:
    if isinstance(node, Path):
        yield key.removeprefix("."), node
    for name, child in node.items() if isinstance(node, dict) else ():
        yield from _paths(child, f"{key}.{name}")


class WithFeatures(Corpus):
    """Its dialogues may be about videos, which have the dialogues' ids."""

    features: Annotated[dict[SafeName, Path], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )
    videos: Path | None = None
    """A folder of video files, from which the `features` stage makes two more streams."""

    @property
    def about_videos(self) -> bool:
        return bool(self.features or self.videos)


class References(Section):
    file: Path
    protocol: Literal["dstc7", "dstc8"]


class WithReferences(Corpus):
    """PDC answers each test dialogue's last question, and is scored against a references file.

    Without this, PDC answers every test turn that has a reply, and is scored against that reply.
    """

    references: dict[str, References]
    oracle: dict[str, Path]

    @model_validator(mode="after")
    def _check_oracle(self) -> Self:
        if unscored := sorted(self.oracle.keys() - self.references.keys()):
            raise ValueError(
                f"oracle has '{unscored[0]}', which is not in references. Add it there"
            )
        return self


class WithCandidates(Corpus):
    """`read` also gives `candidates` and `options`, and test answers are in files of their own."""

    answers: dict[str, Path]
    text_ids: bool = True
    pool: Path | None = None
    """One file of candidates for all examples, in place of each example's own."""
    shortlist: int = Field(100, ge=1, le=10_000)


class WithMinedExamples(Corpus):
    """STM's examples are mined from the replies in its dialogues."""

    candidates: int = Field(10, ge=2, le=1000)
