"""A model and a test split's tables -> a submission, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.readers.noesis import read_pool
from dialogcore.runtime.devices import gpu_count
from dialogcore.runtime.sources import source_identity
from dialogcore.storage.tables import read_table
from stm.data.examples import TRAINING_TABLES
from stm.inference.pool_ranking import PoolIndex, load_and_rank_in_pool
from stm.inference.ranking import candidate_texts, load_and_rank, write_submission, write_texts
from stm.model.folder import load_models
from turnpath.flows.corpora.description import WithCandidates
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    rank_split(job, job.stm.model, job.item, job.stm.result(job.item))


def rank_split(job: Job, model: Path, split: str, out: Path) -> None:
    tables, graphs = job.stm.tables, layout.CONVERSATIONS
    inputs = [model, graphs, *(tables / table for table in TRAINING_TABLES)]
    corpus = job.corpus if isinstance(job.corpus, WithCandidates) else None
    pool = corpus and corpus.pool and (source_identity(str(corpus.pool)), corpus.shortlist)
    with work_folder(job, (split, pool), inputs) as work:
        if corpus and corpus.pool:
            # Once here, so that every worker finds the vectors in the cache.
            PoolIndex(load_models(model), list(read_pool(corpus.pool).values()), work)
            rank = partial(
                load_and_rank_in_pool,
                tables=tables,
                model=model,
                graphs=graphs,
                pool=corpus.pool,
                shortlist=corpus.shortlist,
                cache=work,
            )
        else:
            texts = work / "candidates.arrow"
            write_texts(candidate_texts(read_table(tables, "candidates", split)), texts)
            rank = partial(load_and_rank, tables=tables, model=model, graphs=graphs, texts=texts)
        parts = run_shards(rank, tables, split, work, gpu_count())
        report_counts(write_submission(out, parts, corpus.text_ids if corpus else True))
