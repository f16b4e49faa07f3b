"""STM's examples: the candidates that a corpus's files give, or those mined from its replies."""

from collections import Counter

import pyarrow.compute as pc

from dialogcore.errors import TurnpathError
from dialogcore.reports.counts import counts_in_line
from dialogcore.storage.dataset_card import write_card
from dialogcore.storage.files import publish_folder, scratch_folder, write_json
from dialogcore.storage.schemas import CANDIDATE_TABLES
from dialogcore.storage.tables import list_shards, read_table, shard_split, write_split
from dialogcore.targets import find_targets
from stm.data.mining import find_replies, mine_examples
from turnpath.flows.corpora.description import WithMinedExamples
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts
from turnpath.flows.stages.corpus.turns import gather_tables
from turnpath.flows.workspace import layout


def run(job: Job) -> None:
    if isinstance(job.corpus, WithMinedExamples):
        report_counts(_mine(job, job.corpus), job.metrics())
    else:
        report_counts(gather_tables(job, CANDIDATE_TABLES), job.metrics())
        write_card(job.tables)


def _mine(job: Job, corpus: WithMinedExamples) -> Counter[str]:
    """Publish the tables of examples, with each split's right answers as a TSV file."""
    counts, found = Counter[str](), {}
    splits = map(shard_split, list_shards(job.tables, "turns"))
    all_targets = find_targets(job.tables, corpus.train, splits)
    for split, targets in all_targets.items():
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
            answers = draft / job.stm.mined_answers(split).relative_to(job.stm.tables)
            write_json(answers.with_suffix(".json"), all_targets[split].left_out)
            right = read_table(draft, "options", split).filter(pc.field("correct")).to_pylist()
            answers.write_text("".join(f"{r['dialogue_id']}\t{r['candidate_id']}\n" for r in right))
        write_card(draft)
        publish_folder(draft, job.stm.tables)
    return counts
