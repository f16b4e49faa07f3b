"""A corpus's turns -> an STM model that chooses among PDC's answers."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from dialogcore.runtime.sources import source_identity
from dialogcore.storage.files import write_json
from pdc.data.dialogues import TEXT_TABLES, Dialogue
from stm.data.examples import Corpus, choice_corpus
from stm.data.negatives import with_fixed_negatives
from turnpath.flows.runtime.job import Job
from turnpath.flows.stages.pdc.inputs import training_shards
from turnpath.flows.stages.shared.stm_training import train_and_save

_VALIDATION_NEGATIVES = 9


def run(job: Job) -> None:
    captions, (out, metrics, digest) = job.params.pdc.model.captions, job.pdc.reranker
    # PDC's own parts, so that neither model is trained on the dialogues that choose the weight.
    parts = training_shards(job, captions, {}, TEXT_TABLES)
    training, validation = (reply_corpus(chain.from_iterable(part)) for part in parts)
    corpora = training, with_fixed_negatives(validation, _VALIDATION_NEGATIVES)
    # These contexts have no graph of their own, and PDC's score is already a language model's.
    model = replace(job.params.stm.model, linked_turns=0, language_model=None)
    config, record = replace(job.params.stm.training, start_from=None), {"captions": captions}
    train_and_save(job, corpora, job.pdc.text_digest, record, model, config, out, metrics)
    write_json(digest, source_identity(str(out)))


def reply_corpus(dialogues: Iterable[Dialogue]) -> Corpus:
    """Build an example from each target turn, with its answer as the only candidate."""
    choices, sources = [], []
    for index, dialogue in enumerate(dialogues):
        for number in dialogue.target_turns():
            answer = " ".join(dialogue.turns[number - 1].answer or [])
            choices.append((dialogue.ranking_context(number), [answer]))
            sources.append((dialogue.dialogue_id, index))
    corpus = choice_corpus(choices)
    for example, (name, index) in zip(corpus.examples, sources, strict=True):
        example.id, example.conversation, example.right = name, index, np.array([True])
    return corpus
