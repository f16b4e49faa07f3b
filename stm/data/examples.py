"""Examples as the models need them, from the tables. Each distinct text is held once."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import list_shards, read_shards, read_table
from stm.config import ModelConfig
from stm.data.linked_turns import Edges, choose_turns, edges_by_example
from stm.data.speakers import profile_passages, speaker_roles

EXAMPLE_TABLES = ("dialogues", "turns", "options")
TRAINING_TABLES = (*EXAMPLE_TABLES, "candidates")
Choice = tuple[Sequence[str], Sequence[str]]
"""The texts of a context, the latest first, and those of its candidates."""


@dataclass
class RankingExample:
    id: str
    conversation: int
    """The same for all examples that were cut from one conversation."""
    context: np.ndarray
    """Text numbers, the latest turn first."""
    options: np.ndarray
    """Text numbers of the candidates."""
    right: np.ndarray | None
    """For each option, whether it is right. None if that is not known."""
    edges: Edges = field(default_factory=dict)
    roles: np.ndarray | None = None
    """For each text of the context, who wrote it. None if no speakers are known."""
    profile: str | None = None
    """As JSON."""
    place: int = 0
    """How many messages came before the reply, whether or not they are read."""

    def turn_roles(self) -> np.ndarray:
        return speaker_roles([None] * len(self.context)) if self.roles is None else self.roles


@dataclass
class Corpus:
    texts: list[str]
    examples: list[RankingExample]

    def with_chosen_turns(self, config: ModelConfig) -> "Corpus":
        """Give the corpus with only those turns of each context that a model reads.

        For a model that reads profiles, their passages follow the turns.
        """
        numbers: dict[str, int] = {}

        def cut(e: RankingExample) -> RankingExample:
            slots = len(e.context) - np.array(choose_turns(len(e.context), e.edges, config))
            context, roles = e.context[slots], e.turn_roles()[slots]
            if config.name == "hybrid" and (passages := profile_passages(e.profile)):
                added = [numbers.setdefault(text, len(numbers)) for text in passages.values()]
                context = np.append(context, np.add(added, len(self.texts)))
                roles = np.append(roles, list(passages))
            place = len(e.context)
            return replace(e, context=context, edges={}, roles=roles, profile=None, place=place)

        examples = list(map(cut, self.examples))
        return Corpus([*self.texts, *numbers], examples).part(examples)

    def part(self, examples: Sequence[RankingExample]) -> "Corpus":
        """Give a corpus of these examples, with only the texts that they use."""
        used = np.zeros(len(self.texts), bool)
        for example in examples:
            used[example.context] = used[example.options] = True
        new = np.cumsum(used, dtype=np.int32) - 1
        return Corpus(
            [self.texts[number] for number in np.flatnonzero(used)],
            [replace(e, context=new[e.context], options=new[e.options]) for e in examples],
        )


def choice_corpus(choices: Iterable[Choice]) -> Corpus:
    """Build an unlabelled example from each context and its candidates."""
    numbers: dict[str, int] = {}

    def numbered(texts: Sequence[str]) -> np.ndarray:
        return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)

    examples = [RankingExample("", 0, numbered(said), numbered(own), None) for said, own in choices]
    return Corpus(list(numbers), examples)


def read_shard(tables: Path, name: str, graphs: Path | None = None) -> dict[str, pa.Table]:
    """Read a shard's tables, with its `edges` from the tables folder `graphs` if that is given."""
    shard = {table: read_shards(tables, table, [name]) for table in EXAMPLE_TABLES}
    return shard | ({"edges": read_shards(graphs, "edges", [name])} if graphs else {})


def read_corpus(tables: Path, split: str, graphs: Path | None = None) -> Corpus:
    shards = (read_shard(tables, name, graphs) for name in list_shards(tables, "turns", split))
    return to_corpus(shards, read_table(tables, "candidates", split))


def to_corpus(shards: Iterable[Mapping[str, pa.Table]], candidates: pa.Table) -> Corpus:
    """Build examples from shards, in the order of their rows, and their split's `candidates`."""
    texts = candidates.sort_by("candidate")["text"].to_pylist()
    numbers = {text: number for number, text in enumerate(texts)}
    examples = []
    for shard in shards:
        options = shard["options"]
        offered = options["candidate"].to_numpy()
        known = options["correct"].is_valid().to_numpy()
        correct = options["correct"].fill_null(False).to_numpy()
        messages = shard["turns"]["question"].to_pylist()
        speakers = shard["turns"]["speaker"].to_pylist()
        edges = edges_by_example(shard)
        turns_of, options_of = _runs(shard["turns"], "turn", 1), _runs(options, "option", 0)
        columns = (shard["dialogues"][c].to_pylist() for c in ("dialogue_id", "group", "profile"))
        for name, group, profile in zip(*columns, strict=True):
            # An example that is ranked against a pool may have no options.
            turns, rows = turns_of[name], options_of.get(name, slice(0, 0))
            context = [numbers.setdefault(text, len(numbers)) for text in messages[turns]]
            examples.append(
                RankingExample(
                    name,
                    conversation_key(messages[turns], group),
                    np.array(context[::-1], np.int32),
                    offered[rows],
                    correct[rows] if known[rows].any() else None,
                    edges[name],
                    speaker_roles(speakers[turns][::-1]),
                    profile,
                )
            )
    return Corpus(list(numbers), examples)


def _runs(table: pa.Table, counter: str, first: int) -> dict[str, slice]:
    """Give the slice of each example's rows, by its id."""
    starts = np.flatnonzero(table[counter].to_numpy() == first)
    names, ends = table["dialogue_id"].take(starts).to_pylist(), [*starts[1:], len(table)]
    return dict(zip(names, map(slice, starts, ends), strict=True))


def conversation_key(messages: Sequence[str], group: str | None = None) -> int:
    """Give a number that the examples of one conversation share.

    NOESIS files name no `group`, but the examples of one conversation have the same first messages.
    """
    return int.from_bytes(hashlib.sha256(repr(group or list(messages[:2])).encode()).digest()[:7])


def training_data(
    tables: Path, train: str, valid: str | None, held_out_share: float, graphs: Path | None = None
) -> tuple[Corpus, Corpus]:
    """Give the training and validation corpora. With no `valid`, conversations are held out."""
    training = _with_answers(tables, train, graphs)
    if valid:
        return training, _with_answers(tables, valid, graphs)
    conversations = sorted({example.conversation for example in training.examples})
    if len(conversations) < 2:
        raise TurnpathError(
            f"{tables}: split {train} has one conversation, too few to hold some out. Add more, "
            "or name a split as the corpus's `valid` in params.yaml."
        )
    count = min(max(round(held_out_share * len(conversations)), 1), len(conversations) - 1)
    held = set(conversations[:count])
    return (
        training.part([e for e in training.examples if e.conversation not in held]),
        training.part([e for e in training.examples if e.conversation in held]),
    )


def _with_answers(tables: Path, split: str, graphs: Path | None) -> Corpus:
    corpus = read_corpus(tables, split, graphs)
    for example in corpus.examples:
        if example.right is None:
            raise TurnpathError(
                f"{tables}: split {split}: example {example.id} has no "
                "options-for-correct-answers, which training and validation need. Add them to "
                "its file, each with its candidate-id and utterance."
            )
    return corpus
