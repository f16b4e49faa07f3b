"""Scoring pronoun resolvers against labelled antecedents, such as VisPro's (Yu et al., 2019)."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from tabulate import tabulate

from dialogcore.errors import TurnpathError
from dialogcore.reports.bootstrap import bootstrap
from dialogcore.reports.markdown import with_interval
from dialogcore.storage.tables import conform
from dialogcore.transcripts import Transcript, Turn, to_shards
from pdc.coreference.analysis import analyzer
from pdc.coreference.mentions import start_dialogue
from pdc.coreference.resolution import Resolution, Token, is_third_person
from pdc.graph.parsing import parse_turns
from pdc.graph.settings import GraphSettings
from pdc.graph.trees import Utterance, Word, dialogue_trees

_Place = tuple[int, str, int]
"""A turn, a role and a character offset."""
_CLITICS = {"n't", "'s", "'re", "'m", "'ve", "'ll", "'d"}
_MARK = re.compile(r"(\w+)/(\d)")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")"}
MEASURES = {"accuracy": "pronoun accuracy", "left_alone": "non-referring left alone"}
NEAREST = "nearest agreeing noun"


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


class LabelledDialogue(NamedTuple):
    utterances: list[Utterance]
    words: dict[_Place, Word]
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
    dialogues = _parse([turns for turns, _ in spoken], settings)
    for (_, words, labels), (_, places), pronouns in zip(dialogues, spoken, infos, strict=True):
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
    return dialogues


def read_avsd_labels(path: Path, source: Path, settings: GraphSettings) -> list[LabelledDialogue]:
    """Read labels that give a pronoun's place in the AVSD file `source`, and its right `heads`."""
    rows: dict[str, list[dict]] = {}
    for line in path.read_text("utf-8-sig").splitlines():
        row = json.loads(line)
        rows.setdefault(row["dialogue_id"], []).append(row)
    spoken = {d["image_id"]: d["dialog"] for d in json.loads(source.read_bytes())["dialogs"]}
    turns = [[Turn(t["question"], t["answer"]) for t in spoken[video]] for video in rows]
    dialogues = _parse(turns, settings)
    for (_, words, labels), pronouns in zip(dialogues, rows.values(), strict=True):
        labels += [
            Label(
                words.get((row["turn"], row["role"], row["start"])),
                {w for w in words.values() if w.text in row["heads"]} if row["heads"] else None,
            )
            for row in pronouns
        ]
    return dialogues


def read_marked(path: Path, settings: GraphSettings) -> list[LabelledDialogue]:
    """Read one dialogue a line: "I have a dog/1. | Is it/1 old? | It/0 is hard to say."."""
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    marked = [line.split(" | ") for line in lines if line]
    turns = [[Turn(_MARK.sub(r"\1", message)) for message in messages] for messages in marked]
    dialogues = _parse(turns, settings)
    for (_, words, labels), messages in zip(dialogues, marked, strict=True):
        chains: dict[str, set[Word]] = {}
        for turn, message in enumerate(messages, start=1):
            for earlier, mark in enumerate(_MARK.finditer(message)):
                word = words[turn, "question", mark.start() - len("/1") * earlier]
                chain = chains.setdefault(mark[2], set())
                if word.pos == "PRON":
                    labels.append(Label(word, None if mark[2] == "0" else set(chain)))
                else:
                    chain.add(word)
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


def _parse(dialogues: Sequence[list[Turn]], settings: GraphSettings) -> list[LabelledDialogue]:
    """Parse the dialogues, and give them with no labels yet."""
    transcripts = [Transcript(str(number), turns) for number, turns in enumerate(dialogues)]
    parsed: dict[str, list[Utterance]] = {}
    for shard in to_shards(transcripts, "labelled"):
        tokens = parse_turns(pl.DataFrame(shard["turns"]), settings).tables["tokens"]
        trees = dialogue_trees(pl.DataFrame(conform("tokens", tokens)))
        parsed |= {key[1]: utterances for key, utterances in trees}
    return [
        LabelledDialogue(own, {(w.turn, w.role, w.start): w for words in own for w in words}, [])
        for own in (parsed.get(transcript.id, []) for transcript in transcripts)
    ]


def evaluate_vispro(path: Path, settings: GraphSettings) -> dict:
    """Give the counts of a VisPro file, and each of the `systems`' figures as `bootstrap` does.

    The chosen resolver comes first. The others' `gaps` are their scores minus its scores.
    """
    dialogues = read_vispro(Path(path), settings)
    chosen = settings.resolver
    counts: dict[str, np.ndarray] = {}
    for name in dict.fromkeys((chosen, "rules")):
        own = replace(settings, resolver=name)
        found = [start_dialogue(own).resolve(dialogue.utterances) for dialogue in dialogues]
        counts[name] = count_right(dialogues, found)
    counts[NEAREST] = count_right(dialogues, [nearest_agreeing(d.utterances) for d in dialogues])
    referring, non_referring = counts[chosen][:, 2:].sum(0).tolist()
    if not referring or not non_referring:
        raise TurnpathError(
            f"{path}: it has {referring} referring and {non_referring} non-referring pronouns, and "
            "the measures need both kinds. Give more of VisPro's dialogues."
        )
    return {
        "dialogues": len(dialogues),
        "referring": referring,
        "non_referring": non_referring,
        "systems": {
            name: bootstrap(
                list(MEASURES), own, None if name == chosen else counts[chosen], accuracies
            )
            for name, own in counts.items()
        },
    }


def vispro_table(figures: dict) -> str:
    """Give the figures of `evaluate_vispro` as a Markdown table."""

    def cell(system: dict, values: str, intervals: str, measure: str, sign: str) -> str:
        if values not in system:
            return ""
        return with_interval(system[values][measure], system[intervals][measure], sign)

    kinds = (("scores", "intervals", ""), ("gaps", "gap_intervals", "+"))
    rows = [
        [name, *(cell(system, a, b, measure, sign) for measure in MEASURES for a, b, sign in kinds)]
        for name, system in figures["systems"].items()
    ]
    titles = [title for name in MEASURES.values() for title in (name, f"gap to {rows[0][0]}")]
    return tabulate(rows, ["resolver", *titles], "github")


def count_right(
    dialogues: Sequence[LabelledDialogue], found: Sequence[Iterable[Resolution]]
) -> np.ndarray:
    """Count each dialogue's right referring and non-referring pronouns, then all of each kind."""
    counts = np.zeros((len(dialogues), 4), int)
    for row, dialogue, resolutions in zip(counts, dialogues, found, strict=True):
        heads: dict = {resolution.pronoun: resolution.nouns[0] for resolution in resolutions}
        for label in dialogue.labels:
            if label.scored:
                kind = int(label.antecedents is None)
                row[kind] += label.accepts(heads.get(label.pronoun))
                row[kind + 2] += 1
    return counts


def accuracies(counts: np.ndarray) -> np.ndarray:
    """Give both measures from the summed rows of `count_right`."""
    return counts[:2] / np.maximum(counts[2:], 1)


def nearest_agreeing(utterances: Sequence[Utterance]) -> Iterator[Resolution]:
    """Resolve each pronoun to the nearest earlier noun that agrees in number and gender."""
    rules = analyzer()
    nouns: list[Token] = []
    for token in (token for utterance in utterances for token in rules.analyze(utterance)):
        if is_third_person(token.word):
            agreeing = (noun for noun in reversed(nouns) if rules.agreement([noun], token) == 2)
            if noun := next(agreeing, None):
                yield Resolution(token.word, [noun.word])
        elif rules.is_noun(token):
            nouns.append(token)
