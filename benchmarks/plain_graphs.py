"""The paper's Algorithm 1, run afresh at a turn, with Turnpath's rules for what a sub-node is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, permutations

import numpy as np
from gensim.matutils import unitvec

from dialogcore.storage.schemas import ROLES
from dialogcore.text.spacy_model import load_spacy
from dialogcore.text.vectors import spacy_vectors
from pdc.coreference.mentions import start_dialogue
from pdc.graph.contrasts import contrasts
from pdc.graph.parsing import token_rows
from pdc.graph.settings import SIMILARITY_DECIMALS, GraphSettings
from pdc.graph.subnodes import phrases_of
from pdc.graph.trees import Utterance, Word

Graph = tuple[set[tuple[int, int]], list[list[int]]]
"""The edges at a turn, as (later, earlier), and that turn's tied paths."""


@dataclass
class _Subnode:
    turn: int
    role: str
    lemma: str
    direction: np.ndarray | None


class AlgorithmOne:
    def __init__(self, settings: GraphSettings) -> None:
        self.nlp = load_spacy(settings.spacy_model, exclude=["ner"])
        self.vectors, self.threshold = spacy_vectors(settings.spacy_model), settings.threshold
        self.settings = settings

    def at_last_turn(self, turns: Sequence[tuple[str, str]]) -> Graph:
        last, subnodes = len(turns), self._subnodes(self._parse(turns))
        answer = [node for node in subnodes if (node.turn, node.role) == (last, "answer")]
        context = subnodes[: len(subnodes) - len(answer)]
        edges = {
            (max(one.turn, other.turn), min(one.turn, other.turn))
            for one, other in permutations(context, 2)
            if one.turn != other.turn and self._similar(one, other)
        }
        covers = dict.fromkeys(range(1, last), 0)
        for bit, said in enumerate(answer):
            for node in context:
                if node.turn < last and self._similar(said, node):
                    covers[node.turn] |= 1 << bit
        steps = {n: [b for a, b in edges if a == n] for n in range(1, last + 1)}
        return edges, every_path_search(last, steps, covers)[0]

    def _parse(self, turns: Sequence[tuple[str, str]]) -> list[Utterance]:
        texts = [text for turn in turns for text in turn]
        rows = token_rows(self.nlp, texts, Counter())
        utterances = [
            [Word(index // 2 + 1, ROLES[index % 2], *row[1:-1]) for row in tokens]
            for index, tokens in groupby(rows, key=lambda row: row[0])
        ]
        for words in utterances:
            for word in words:
                if word.head != word.token:
                    words[word.head].children.append(word)
        return utterances

    def _subnodes(self, utterances: list[Utterance]) -> list[_Subnode]:
        resolutions = start_dialogue(self.settings).resolve(utterances)
        resolved = {found.pronoun: found.phrase for found in resolutions}
        return [
            _Subnode(words[0].turn, words[0].role, lemma, self._direction(lemma.split()))
            for words in utterances
            for lemma in (phrase.lemma for *_, phrase in phrases_of(words, resolved, self.settings))
        ]

    def _direction(self, words: list[str]) -> np.ndarray | None:
        if words[-1] not in self.vectors:
            return None
        return unitvec(self.vectors.get_mean_vector(words, pre_normalize=False).astype(float))

    def _similar(self, one: _Subnode, other: _Subnode) -> bool:
        if one.lemma == other.lemma:
            return True
        kinds = zip(contrasts(one.lemma), contrasts(other.lemma), strict=True)
        if any(own and theirs and own != theirs for own, theirs in kinds):
            return False
        if one.direction is None or other.direction is None:
            return False
        return round(float(one.direction @ other.direction), SIMILARITY_DECIMALS) >= self.threshold


def every_path_search(
    turn: int, steps: Mapping[int, Sequence[int]], covers: Mapping[int, int]
) -> tuple[list[list[int]], int]:
    """What `best_paths` gives, by listing every path."""
    scored = []

    def extend(path: list[int], covered: int) -> None:
        scored.append(((covered.bit_count(), -len(path)), path))
        for step in steps.get(path[-1], ()):
            extend([*path, step], covered | covers.get(step, 0))

    extend([turn], 0)
    best = max(score for score, _ in scored)
    return sorted((path for score, path in scored if score == best), reverse=True), best[0]
