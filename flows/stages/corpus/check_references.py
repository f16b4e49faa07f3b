"""Whether a test split's references fit its dialogues, so that a mismatch shows early."""

from pathlib import Path

from dialogcore.errors import TurnpathError, first_few
from dialogcore.storage.tables import read_table
from pdc.evaluation.matching import read_references
from turnpath.flows.corpora.description import WithReferences
from turnpath.flows.runtime.job import Job
from turnpath.flows.runtime.reporting import report_counts


def run(job: Job) -> None:
    file = job.corpus_as(WithReferences).references[job.item].file
    references = checked_references(job, file, "references")
    counts = {"dialogues": len(references), "references": sum(map(len, references.values()))}
    report_counts(counts, job.pdc.checked_answers(job.item))


def checked_references(job: Job, file: Path, key: str) -> dict[str, list[str]]:
    """Give the references for the last turn of each dialogue. `key` names the file in params."""
    split, references = job.item, read_references(file)
    turns = read_table(job.inputs / split, "turns").to_pydict()
    last_turns = dict(zip(turns["dialogue_id"], turns["turn"], strict=True))
    fix = f"Name that split's references in {job.corpus_name}.{key}.{split}."
    for video, last in last_turns.items():
        if video not in references or references[video][0] != last:
            raise TurnpathError(
                f"{file}: has no reference for turn {last} of video {video}, the last in split "
                f"{split}. It would be named {video}_{last - 1}. {fix}"
            )
    if unknown := sorted(references.keys() - last_turns.keys()):
        raise TurnpathError(
            f"{file}: has references for {first_few(unknown)}, which split {split} lacks. {fix}"
        )
    return {video: texts for video, (_, texts) in references.items()}
