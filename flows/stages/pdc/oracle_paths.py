"""A test split and its references -> oracle paths, in a tables folder of their own."""

from functools import partial

from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import publish_copy
from pdc.graph.oracle import write_oracle_shard
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.runtime.resume import work_folder
from turnpath.flows.runtime.shards import run_shards
from turnpath.flows.stages.corpus.check_references import checked_references
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    split, settings = job.item, job.params.graph_settings(job.corpus_name)
    references = checked_references(job, job.corpus_as(WithReferences).oracle[split], "oracle")
    answers = {video: texts[0] for video, texts in references.items()}
    with work_folder(job, (settings, answers), [job.tables / "turns"]) as work:
        draft = work / "tables"
        write = partial(
            write_oracle_shard, tables=job.tables, out=draft, answers=answers, settings=settings
        )
        counts = run_shards(write, job.tables, split, work)
        write_card(draft)
        publish_copy(draft, layout.ORACLE_TABLES / split)
        report_counts({"oracle_paths_out": sum(counts)})
