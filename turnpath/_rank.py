"""Ranking candidates with an STM model, and joining such models."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from dialogcore.errors import TurnpathError
from dialogcore.json_input import validate
from dialogcore.noesis import Example, read_examples, to_shards
from dialogcore.progress import with_progress
from dialogcore.schemas import NONE
from dialogcore.tables import list_shards, write_split
from stm.model_folder import Model, load_models, save_models
from stm.ranking import rank_shard, rank_tables, write_submission
from turnpath._given import SPLIT
from turnpath._out import check_out_file


@dataclass(frozen=True)
class Candidate:
    index: int | None
    """Its place among those given. None stands for "no candidate is right"."""
    text: str | None
    score: float


class Ranker:
    """From `load_ranker`."""

    def __init__(self, members: list[Model]) -> None:
        self._members = members

    def rank(self, context: Sequence[str], candidates: Sequence[str]) -> list[Candidate]:
        """The best first. `context` holds the messages so far, in their order."""
        expected = "two lists of texts: the messages so far, and the candidates"
        if isinstance(context, str) or isinstance(candidates, str):
            raise TurnpathError(f"rank: got a single text. Expected {expected}.")
        texts = {str(index): text for index, text in enumerate(candidates)}
        given = {
            "example-id": SPLIT,
            "messages-so-far": [{"utterance": text} for text in context],
            "options-for-next": [{"candidate-id": n, "utterance": t} for n, t in texts.items()],
        }
        (shard,) = to_shards([validate("rank", given, Example, expected)], SPLIT)
        (ranking,), _ = rank_tables(self._members, shard["candidates"], shard)
        scores = {e["candidate-id"]: e["confidence"] for e in ranking["candidate-ranking"]}
        return [Candidate(None if n == NONE else int(n), texts.get(n), scores[n]) for n in scores]


def load_ranker(folder: str | Path) -> Ranker:
    """An STM model, a comparison model or an ensemble, such as a workspace's `models/stm`."""
    return Ranker(load_models(Path(folder)))


def rank_file(folder: Path, file: Path, out: Path) -> Counter[str]:
    check_out_file(out, file, folder)
    members = load_models(folder)
    # Through tables, as in training. A fault late in the file then shows before any ranking.
    with TemporaryDirectory() as scratch:
        tables = Path(scratch)
        write_split(to_shards(read_examples(file), SPLIT), SPLIT, tables)
        shards = list_shards(tables, "turns")
        ranked = (rank_shard(members, tables, shard) for shard in shards)
        return write_submission(out, with_progress(ranked, len(shards), "ranking"))


def join_models(folders: Sequence[Path], out: Path) -> int:
    if out.exists():
        raise TurnpathError(f"--out {out}: already exists. Name a new folder.")
    members = [model for folder in folders for model in load_models(folder)]
    save_models(members, out)
    return len(members)
