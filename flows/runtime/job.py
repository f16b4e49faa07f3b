"""What one call of a stage is given."""

import os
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
        """Give DVC's own name for it, such as links@avsd or answer@dstc7, if DVC runs it."""
        own = f"{self.stage}@{'/'.join(filter(None, [self.corpus_name, self.item]))}"
        # Outside the workspace's root, DVC puts the path of dvc.yaml and a colon before it.
        return os.environ.get("DVC_STAGE", own).rpartition(":")[2]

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
        """Give the folder that holds a tables folder for each split, as its file was read."""
        return layout.INPUTS / self.corpus_name

    @property
    def tables(self) -> Path:
        return layout.TABLES / self.corpus_name

    def metrics(self, name: str | None = None) -> Path:
        return layout.METRICS / self.corpus_name / f"{name or self.stage}.json"
