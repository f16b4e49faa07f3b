"""A worker's side of answering. It is sent the paths of the models, and loads them itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from dialogcore.runtime.blame import blaming_dialogue
from dialogcore.storage.tables import read_shards
from pdc.config import SearchConfig
from pdc.data.dialogues import Features, answering_tables
from pdc.inference.answering import Entries, answer_last_questions, answer_targets
from pdc.inference.reranking import RerankedModel
from pdc.model.folder import SavedModel, load_model
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc import RERANKER_MODULE


def model_loader(job: Job) -> Callable[[], SavedModel]:
    """Give a function that loads the corpus's PDC model, with its reranker if it has one."""
    if job.corpus_name in job.params.corpora.reranker:
        return partial(_load_reranked, job.pdc.model, job.pdc.reranker[0])
    return partial(load_model, job.pdc.model)


def _load_reranked(model: Path, reranker: Path) -> SavedModel:
    # By name, so that without a reranker STM's code is no part of PDC's fingerprints.
    score = import_module(RERANKER_MODULE).load_scorer(reranker)
    return RerankedModel(**vars(load_model(model)), score=score)


def answer_shard(
    load: Callable[[], SavedModel],
    search: SearchConfig,
    videos: Mapping[str, Features],
    targets: Mapping[str, Sequence[int]] | None,
    tables: Path,
    oracle: Path | None,
    shard: str,
) -> Entries:
    """Answer a shard's `targets` or, without any, the last question of each dialogue."""
    model = load()
    given = {t: read_shards(tables, t, [shard]) for t in answering_tables(model.network.config)}
    if oracle:
        given["oracle_paths"] = read_shards(oracle, "oracle_paths", [shard])
    if targets is None:
        return blaming_dialogue(partial(answer_last_questions, model, search, videos), given)
    return blaming_dialogue(partial(answer_targets, model, search, videos, targets), given)
