"""A run's answers beside their references, on validation data and on each scored test split."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pdc.evaluation.held_out import HeldOutTurns
from pdc.evaluation.matching import Pair, read_pairs, read_references
from pdc.evaluation.scores import VALIDATION_PROTOCOL
from turnpath.flows.corpora.description import References, WithReferences
from turnpath.flows.experiments.dvc_experiments import Outputs
from turnpath.flows.experiments.measure import Request, Run

# No split's name has a space.
VALIDATION = "validation data"


@dataclass
class Part:
    """The scored turns of one part of the data. They are the same for every run."""

    split: str
    ids: Sequence[tuple[str, int]]
    """Each one's dialogue and turn number."""
    groups: Sequence[Hashable]
    pairs: Sequence[Pair]
    protocol: str
    model: Mapping[str, Any]
    """What the result file says of the model."""


def copy_answers(request: Request, run: Run, outputs: Outputs) -> dict[str, Part]:
    """Copy a finished run's result files to its folder, and give their turns."""
    paths, folder, parts = request.paths, request.results(run), {}
    corpus, oracle = request.params.sections[paths.corpus], request.table.rows[run.row].oracle
    if not oracle:
        records = outputs.copy_json(paths.validation_result, folder / "validation.json")
        ids = [(record["dialogue_id"], record["turn"]) for record in records]
        pairs = [Pair(record["answer"], [record["reference"]]) for record in records]
        split, groups = corpus.valid or corpus.train, [dialogue for dialogue, _ in ids]
        parts[VALIDATION] = Part(split, ids, groups, pairs, VALIDATION_PROTOCOL, {})
    for split in request.params.scored_splits(paths):
        copy = folder / "answers" / f"{split}.json"
        result = outputs.copy_json(paths.result(split, oracle), copy)
        if given := references(request).get(split):
            ids = [(video, turn) for video, (turn, _) in read_references(given.file).items()]
            pairs, model = read_pairs(copy, given.file)
            parts[split] = Part(split, ids, ids, pairs, given.protocol, model)
        elif (turns := HeldOutTurns.of(result)).answers:
            pairs, model = turns.pairs(turns.answers), result["model"]
            parts[split] = Part(split, turns.ids, turns.groups, pairs, VALIDATION_PROTOCOL, model)
    return parts


def references(request: Request) -> Mapping[str, References]:
    corpus = request.params.sections[request.paths.corpus]
    return corpus.references if isinstance(corpus, WithReferences) else {}
