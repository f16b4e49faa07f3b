"""What params.yaml holds: the settings, and a section for each corpus."""

from dataclasses import replace
from pathlib import Path
from typing import Self, TypeVar

from pydantic import Field, PrivateAttr

from dialogcore.errors import TurnpathError, suggest
from dialogcore.plugins import DECODERS, EDGE_RULES, PATH_RULES, RANKERS, Registry
from pdc.config import ModelConfig, SearchConfig, TrainingConfig
from pdc.graph.settings import GraphSettings
from pdc.video.settings import STREAMS, FeatureSettings
from stm import config as stm_config
from turnpath.flows.corpora.description import (
    Corpus,
    ModelKind,
    Section,
    WithCandidates,
    WithFeatures,
    WithMinedExamples,
    WithReferences,
)
from turnpath.flows.workspace.layout import CONVERSATIONS, ModelPaths, video_features

FORMAT_VERSION = 3
"""Of a workspace: its params.yaml, and the dvc.yaml that came with that."""

CorpusT = TypeVar("CorpusT", bound=Corpus)


class Corpora(Section):
    turns: list[str]
    graphs: list[str]
    pdc: list[str]
    stm: list[str]
    reranker: list[str] = Field(default_factory=list)


class PdcParams(Section):
    model: ModelConfig
    training: TrainingConfig
    search: SearchConfig


class StmParams(Section):
    vectors: str
    model: stm_config.ModelConfig
    training: stm_config.TrainingConfig


class Params(Section):
    format_version: int
    plugins: list[str] = Field(default_factory=list)
    corpora: Corpora
    graph: GraphSettings
    video: FeatureSettings = FeatureSettings()
    pdc: PdcParams = PdcParams(
        model=ModelConfig(), training=TrainingConfig(), search=SearchConfig()
    )
    stm: StmParams
    _sections: dict[str, Corpus] = PrivateAttr(default_factory=dict)

    @property
    def sections(self) -> dict[str, Corpus]:
        """Each corpus by its name, in the order of the file."""
        return self._sections

    def corpus(self, name: str, kind: type[CorpusT]) -> CorpusT:
        """Give the corpus that a stage was called for, which must be of the kind that it needs."""
        found = self.sections.get(name)
        if not isinstance(found, kind):
            raise TurnpathError(
                f"dvc.yaml: has a stage that doesn't fit the corpus '{name}' of params.yaml. Run "
                f"`turnpath upgrade`. {'' if found else suggest(name, self.sections)}".strip()
            )
        return found

    def feeding(self, model: ModelKind) -> list[str]:
        """Give the corpora that can train a kind of model: those listed for it, then the others.

        The first is the main one.
        """
        able = (name for name, corpus in self.sections.items() if model in corpus.feeds)
        return sorted(able, key=lambda name: name not in getattr(self.corpora, model))

    def paths(self, name: str, model: ModelKind) -> ModelPaths:
        corpus = self.corpus(name, Corpus)
        return ModelPaths(
            name,
            model,
            is_main=self.feeding(model)[:1] == [name],
            shares_corpus=len(corpus.feeds) > 1,
            is_mined=model == "stm" and isinstance(corpus, WithMinedExamples),
        )

    def with_videos(self) -> list[str]:
        """Give the corpora that name a folder of video files."""
        sections = self.sections.items()
        return [name for name, own in sections if isinstance(own, WithFeatures) and own.videos]

    def unused_sections(self) -> set[str]:
        """Give the sections of settings that no stage can read, and so params.yaml may lack."""
        is_used = {"video": self.with_videos(), "pdc": self.feeding("pdc")}
        return {name for name, corpora in is_used.items() if not corpora}

    def feature_folders(self, name: str) -> dict[str, Path]:
        """Give a corpus's folders of features by key: those named, and those made from videos."""
        corpus = self.corpus(name, WithFeatures)
        made = {stream: video_features(name) / stream for stream in STREAMS if corpus.videos}
        return corpus.features | made

    def scored_splits(self, paths: ModelPaths) -> list[str]:
        """Give the test splits on which a model is scored: all, unless files hold the answers."""
        corpus = self.sections[paths.corpus]
        if paths.kind == "pdc" and isinstance(corpus, WithReferences):
            return list(corpus.references)
        if paths.kind == "stm" and isinstance(corpus, WithCandidates):
            return list(corpus.answers)
        return corpus.tests

    def graph_settings(self, name: str) -> GraphSettings:
        """Give the `graph` settings, with the corpus's own values for those that are null."""
        corpus = Corpus if name == CONVERSATIONS.name else self.corpus(name, Corpus)
        return self.graph.with_defaults(corpus.stop_words, corpus.coverage)

    def pdc_model(self, name: str) -> ModelConfig:
        """Give `pdc.model`, with the corpus's own values for those that are null."""
        model, corpus = self.pdc.model, self.corpus(name, Corpus)
        retrieval = corpus.retrieval and (model.path_propagation or model.decoder == "pretrained")
        return replace(
            model,
            retrieval=retrieval if model.retrieval is None else model.retrieval,
            text_form=model.text_form or corpus.text_form,
        )

    def for_corpus(self, name: str) -> Self:
        """Give the params with the corpus's own values in the keys that leave that to it."""
        pdc = self.pdc.model_copy(update={"model": self.pdc_model(name)})
        return self.model_copy(update={"graph": self.graph_settings(name), "pdc": pdc})

    def registered_names(self) -> dict[str, tuple[Registry, str]]:
        """Give the registry and the value of each key that may name a plug-in."""
        return {
            "graph.edge_rule": (EDGE_RULES, self.graph.edge_rule),
            "pdc.model.paths": (PATH_RULES, self.pdc.model.paths),
            "pdc.model.decoder": (DECODERS, self.pdc.model.decoder),
            "stm.model.name": (RANKERS, self.stm.model.name),
        }

    @property
    def linked_graphs(self) -> Path | None:
        """Give the tables folder of the graphs that choose STM's turns, if any do."""
        return CONVERSATIONS if self.stm.model.linked_turns else None

    def graphs_with_conversations(self) -> list[str]:
        """Give `corpora.graphs` as it is, or would be, with the graphs of STM's contexts."""
        listed, name = self.corpora.graphs, CONVERSATIONS.name
        return listed if name in listed else [*listed, name]

    def start_models(self) -> dict[str, Path]:
        """Give the folders of the models to fine-tune, by their dotted keys."""
        given = {"pdc": self.pdc.training.start_from, "stm": self.stm.training.start_from}
        return {f"{kind}.training.start_from": Path(at) for kind, at in given.items() if at}
