"""Dialogues whose pronouns have labelled antecedents, parsed as any other dialogue is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from dialogcore.errors import TurnpathError
from dialogcore.storage.tables import conform
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.graph.parsing import parse_turns
from pdc.graph.settings import GraphSettings
from pdc.graph.trees import Utterance, Word, dialogue_trees

_Place = tuple[int, str, int]
"""A turn, a role and a character offset."""
_CLITICS = {"n't", "'s", "'re", "'m", "'ve", "'ll", "'d"}
_MARK = re.compile(r"(\w+)/(\d)")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}


@dataclass
class Label:
    pronoun: Word | None
    """None if no token starts where the labelled pronoun does."""
    antecedents: set[Word] | None
    """The words that count as right. None if the pronoun must be left unresolved."""
    scored: bool = True
    """VisPro's measures skip a pronoun whose referent only the caption names, or nothing does."""

    def accepts(self, noun: Word | None) -> bool:
        return noun is None if self.antecedents is None else noun in self.antecedents


@dataclass
class LabelledDialogue:
    utterances: list[Utterance]
    labels: list[Label]


def read_vispro(path: Path, settings: GraphSettings) -> list[LabelledDialogue]:
    """Read a VisPro file. The caption is turn 1, and each question and its answer a later turn."""
    try:
        records = [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line]
        spoken = [_join_vispro(record["sentences"]) for record in records]
        infos = [record["pronoun_info"] for record in records]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise TurnpathError(
            f"{path}: not a VisPro file ({error!r}). Give one of the `.jsonlines` files of "
            "HKUST-KnowComp/Visual_PCR."
        ) from None
    dialogues = []
    parsed = _parse([turns for turns, _ in spoken], settings)
    for utterances, (_, places), pronouns in zip(parsed, spoken, infos, strict=True):
        words = _by_place(utterances)
        labels = []
        for info in pronouns:
            spans = [(places[first], places[last]) for first, last in info["correct_NPs"]]
            inside = {
                word
                for (turn, role, start), word in words.items()
                for first, last in spans
                if first[:2] == (turn, role) and first[2] <= start <= last[2]
            }
            named = info["reference_type"] == 0
            pronoun = words.get(places[info["current_pronoun"][0]])
            scored = (named and not info["not_discussed"]) or info["reference_type"] == 2
            labels.append(Label(pronoun, inside if named else None, scored))
        dialogues.append(LabelledDialogue(utterances, labels))
    return dialogues


def read_avsd_labels(path: Path, source: Path, settings: GraphSettings) -> list[LabelledDialogue]:
    """Read labels that give a pronoun's place in the AVSD file `source`, and its right `heads`."""
    rows: dict[str, list[dict]] = {}
    for line in path.read_text("utf-8-sig").splitlines():
        row = json.loads(line)
        rows.setdefault(row["dialogue_id"], []).append(row)
    spoken = {d["image_id"]: d["dialog"] for d in json.loads(source.read_bytes())["dialogs"]}
    turns = [[Turn(t["question"], t["answer"]) for t in spoken[video]] for video in rows]
    dialogues = []
    for utterances, pronouns in zip(_parse(turns, settings), rows.values(), strict=True):
        words = _by_place(utterances)
        labels = [
            Label(
                words.get((row["turn"], row["role"], row["start"])),
                {w for w in words.values() if w.text in row["heads"]} if row["heads"] else None,
            )
            for row in pronouns
        ]
        dialogues.append(LabelledDialogue(utterances, labels))
    return dialogues


def read_marked(path: Path, settings: GraphSettings) -> list[LabelledDialogue]:
    """Read one dialogue a line: "I have a dog/1. | Is it/1 old? | It/0 is hard to say."."""
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    marked = [line.split(" | ") for line in lines if line]
    turns = [[Turn(_MARK.sub(r"\1", message)) for message in messages] for messages in marked]
    dialogues = []
    for utterances, messages in zip(_parse(turns, settings), marked, strict=True):
        words = _by_place(utterances)
        chains: dict[str, set[Word]] = {}
        labels = []
        for turn, message in enumerate(messages, start=1):
            for earlier, mark in enumerate(_MARK.finditer(message)):
                word = words[turn, "question", mark.start() - len("/1") * earlier]
                chain = chains.setdefault(mark[2], set())
                if word.pos == "PRON":
                    labels.append(Label(word, None if mark[2] == "0" else set(chain)))
                else:
                    chain.add(word)
        dialogues.append(LabelledDialogue(utterances, labels))
    return dialogues


def _join_vispro(sentences: list[list[str]]) -> tuple[list[Turn], list[_Place]]:
    """Give the turns as text, and the place of each of VisPro's tokens."""
    turns: list[Turn] = []
    places: list[_Place] = []
    for number, tokens in enumerate(sentences):
        pieces = [("" if t in _CLITICS else " ") + _BRACKETS.get(t, t) for t in tokens]
        role = "answer" if number and number % 2 == 0 else "question"
        if role == "question":
            turns.append(Turn("".join(pieces)))
        else:
            turns[-1].answer = "".join(pieces)
        ends = accumulate(map(len, pieces))
        places += [
            (len(turns), role, end - len(piece.lstrip()))
            for piece, end in zip(pieces, ends, strict=True)
        ]
    return turns, places


def _parse(dialogues: Sequence[list[Turn]], settings: GraphSettings) -> list[list[Utterance]]:
    transcripts = [Transcript(str(number), turns) for number, turns in enumerate(dialogues)]
    parsed: dict[str, list[Utterance]] = {}
    for shard in to_shards(transcripts, "labelled"):
        tokens = parse_turns(pl.DataFrame(shard["turns"]), settings).tables["tokens"]
        trees = dialogue_trees(pl.DataFrame(conform("tokens", tokens)))
        parsed |= {key[1]: utterances for key, utterances in trees}
    return [parsed.get(transcript.id, []) for transcript in transcripts]


def _by_place(utterances: list[Utterance]) -> dict[_Place, Word]:
    return {(word.turn, word.role, word.start): word for words in utterances for word in words}
