"""A corpus's turns -> an STM model that chooses among PDC's answers."""

from dataclasses import replace
from itertools import chain

from pdc.data.dialogues import TRAINING_TABLES
from pdc.data.splits import training_data
from pdc.inference.reranking import replies
from stm.inference.reranking import reply_corpus, with_wrong_replies
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.shared.stm_training import TrainingData, train_and_save
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    params, tables, train, valid = job.params, job.tables, job.corpus.train, job.corpus.valid
    share, captions = params.pdc.training.held_out_share, params.pdc.model.captions
    # PDC's own parts, so that neither model learns the dialogues on which the weight is chosen.
    parts = training_data(
        tables, train, valid, share, captions, {}, about_videos=job.corpus.about_videos
    )
    training, validation = (reply_corpus(replies(chain.from_iterable(part))) for part in parts)
    folders = [tables / table for table in TRAINING_TABLES]
    record = {"captions": captions}
    data = TrainingData(training, with_wrong_replies(validation), train, valid, folders, record)
    # These contexts have no graph of their own, and PDC's score is already a language model's.
    model = replace(params.stm.model, linked_turns=0, language_model=None)
    out, metrics = layout.RERANKERS / job.corpus_name, layout.METRICS / "reranker"
    train_and_save(job, data, model, replace(params.stm.training, start_from=None), out, metrics)
