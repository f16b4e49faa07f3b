"""What one call of a stage is given."""

from dataclasses import dataclass
from pathlib import Path

from turnpath.flows.corpora.description import Corpus
from turnpath.flows.workspace import layout
from turnpath.flows.workspace.params import CorpusT, Params


@dataclass(frozen=True)
class Job:
    stage: str
    corpus_name: str
    item: str
    """A split, in a stage that runs once for each."""
    params: Params

    @property
    def title(self) -> str:
        """The name of its run in the Prefect UI, such as links@avsd or answer@avsd/dstc7."""
        return f"{self.stage}@{'/'.join(filter(None, [self.corpus_name, self.item]))}"

    @property
    def corpus(self) -> Corpus:
        return self.corpus_as(Corpus)

    def corpus_as(self, kind: type[CorpusT]) -> CorpusT:
        return self.params.corpus(self.corpus_name, kind)

    @property
    def pdc(self) -> layout.ModelPaths:
        return self.params.paths(self.corpus_name, "pdc")

    @property
    def stm(self) -> layout.ModelPaths:
        return self.params.paths(self.corpus_name, "stm")

    @property
    def inputs(self) -> Path:
        """The folder that holds a tables folder for each split, as its file was read."""
        return layout.INPUTS / self.corpus_name

    @property
    def tables(self) -> Path:
        return layout.TABLES / self.corpus_name

    def metrics(self, name: str | None = None) -> Path:
        return layout.METRICS / self.corpus_name / f"{name or self.stage}.json"
