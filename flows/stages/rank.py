"""A model and a test split's tables -> a submission, with a task for each shard."""

from functools import partial
from pathlib import Path

from dialogcore.runtime.devices import gpu_count
from dialogcore.storage.tables import read_table
from stm.data.candidates import candidate_texts, write_texts
from stm.data.examples import TRAINING_TABLES
from stm.inference.ranking import load_and_rank, write_submission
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
    text_ids = isinstance(job.corpus, WithCandidates) and job.corpus.text_ids
    with work_folder(job, split, inputs) as work:
        texts = work / "candidates.arrow"
        write_texts(candidate_texts(read_table(tables, "candidates", split)), texts)
        rank = partial(load_and_rank, tables=tables, model=model, graphs=graphs, texts=texts)
        parts = run_shards(rank, tables, split, work, gpu_count())
        report_counts(write_submission(out, parts, text_ids))
