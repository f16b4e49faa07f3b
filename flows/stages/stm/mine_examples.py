"""A corpus's dialogues -> STM's examples, with each split's right answers as a TSV file."""

from collections import Counter
from pathlib import Path

import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.reports.counts import counts_in_line
from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import publish_folder, scratch_folder
from dialogcore.storage.tables import list_shards, read_table, shard_split, write_split
from dialogcore.targets import find_targets
from stm.data.mining import find_replies, mine_examples
from turnpath.flows.corpora.description import WithMinedExamples
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    corpus, counts, found = job.corpus_as(WithMinedExamples), Counter[str](), {}
    splits = map(shard_split, list_shards(job.tables, "turns"))
    for split, targets in find_targets(job.tables, corpus.train, splits).items():
        dialogues, turns = (read_table(job.tables, t, split) for t in ("dialogues", "turns"))
        found[split] = find_replies(dialogues, turns, targets.turns, counts)
        counts.update({f"{reason}_left_out": n for reason, n in targets.left_out.items()})
        if any(reply.is_target for reply in found[split]):
            continue
        if targets.left_out:
            raise TurnpathError(
                f"{corpus.files[split]}: STM has no example in split {split}, since it leaves out "
                f"{counts_in_line(targets.left_out)}. Add other dialogues to it."
            )
        raise TurnpathError(
            f"{corpus.files[split]}: split {split} has no reply, so STM has no example in it. Use "
            f"`turnpath answer` for a file of open questions, or take {job.corpus_name} out of "
            "corpora.stm."
        )
    with scratch_folder(layout.LOCAL) as scratch:
        draft = scratch / "examples"
        for split, own in found.items():
            shards = mine_examples(split, own, found[corpus.train], corpus.candidates)
            counts.update(write_split(shards, split, draft))
            _write_answers(
                draft, split, draft / job.stm.mined_answers(split).relative_to(job.stm.tables)
            )
        write_card(draft)
        publish_folder(draft, job.stm.tables)
    report_counts(counts, job.metrics("candidates"))


def _write_answers(tables: Path, split: str, out: Path) -> None:
    right = read_table(tables, "options", split).filter(pc.field("correct")).to_pylist()
    out.parent.mkdir(exist_ok=True)
    out.write_text("".join(f"{row['dialogue_id']}\t{row['candidate_id']}\n" for row in right))
