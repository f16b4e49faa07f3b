"""One split's file -> its shards. A stage for each lets DVC depend on exactly those files."""

import re
from collections import Counter

from dialogcore.errors import TurnpathError
from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import write_split
from turnpath.flows.corpora import read_split
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout

_READING_FLAG = re.compile(r"--(\w+-field|\w+-roles|skip-bad-records)\b")


def run(job: Job) -> None:
    counts: Counter[str] = Counter()
    with scratch_folder(layout.LOCAL) as scratch:
        try:
            shards = read_split(job.corpus, job.corpus.kind or job.corpus_name, job.item, counts)
            counts.update(write_split(shards, job.item, scratch / "split"))
        except TurnpathError as error:
            raise TurnpathError(_with_params_keys(str(error), job.corpus_name)) from None
        publish_folder(scratch / "split", job.inputs / job.item)
    report_counts({_with_params_keys(name, job.corpus_name): n for name, n in counts.items() if n})


def _with_params_keys(message: str, corpus: str) -> str:
    """Turn the flags in a reader's advice into the keys that stand for them in a workspace."""
    keyed = _READING_FLAG.sub(lambda flag: f"{corpus}.reading.{flag[1].replace('-', '_')}", message)
    keyed = keyed.replace(".skip_bad_records", ".skip_bad_records: true")
    keyed = keyed.replace(" --pool", f" {corpus}.pool")
    return message if keyed == message else f"{keyed} (Keys are in params.yaml.)"
