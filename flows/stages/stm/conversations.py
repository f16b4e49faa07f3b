"""The examples' contexts -> the conversations that they were cut from, as a corpus for graphs."""

from collections import Counter

from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import list_shards, read_shards, write_shard
from stm.data.linked_turns import conversations
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout

_TABLES = ("dialogues", "turns")


def run(job: Job) -> None:
    source, counts = job.stm.tables, Counter[str]()
    with scratch_folder(layout.LOCAL) as draft:
        for name in list_shards(source, "turns"):
            shard = {table: read_shards(source, table, [name]) for table in _TABLES}
            for table, rows in conversations(shard).items():
                write_shard(draft, table, name, rows, settings={})
                counts.update({f"{table}_in": len(shard[table]), f"{table}_out": len(rows)})
        for table in _TABLES:
            publish_folder(draft / table, layout.CONVERSATIONS / table)
    report_counts(counts, job.metrics())
