"""A model and a test split's tables -> a submission, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.readers.noesis import read_pool
from dialogcore.runtime.devices import gpu_count
from dialogcore.storage.tables import read_table
from stm.data.examples import TRAINING_TABLES
from stm.inference.pool_ranking import PoolIndex
from stm.inference.ranking import candidate_texts, write_submission, write_texts
from stm.model.folder import load_models
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.stm.rank_shard import TEXTS, rank_shard


def run(job: Job) -> None:
    rank_split(job, job.stm.model, job.item, job.stm.result(job.item))


def rank_split(job: Job, model: Path, split: str, out: Path) -> None:
    tables, corpus = job.stm.tables, job.corpus if isinstance(job.corpus, WithCandidates) else None
    pool = (corpus.pool, corpus.shortlist) if corpus and corpus.pool else None
    inputs = [model, *(tables / table for table in TRAINING_TABLES)]
    inputs += filter(None, [job.params.linked_graphs])
    # The stage's fingerprint covers the pool.
    with work_folder(job, split, inputs) as work:
        if pool:
            # Once here, so that every worker finds the vectors in the cache.
            PoolIndex(load_models(model), list(read_pool(pool[0]).values()), work)
        else:
            write_texts(candidate_texts(read_table(tables, "candidates", split)), work / TEXTS)
        rank = partial(rank_shard, model, tables, pool, work)
        parts = run_shards(rank, tables, split, work, gpu_count())
        report_counts(write_submission(out, parts, corpus.text_ids if corpus else True))
