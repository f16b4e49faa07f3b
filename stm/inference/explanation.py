"""What the page shows of one example: its cubes as heat maps (Figures 4 and 5)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from stm.data.batching import make_pairs
from stm.data.candidates import candidate_texts
from stm.data.examples import Example
from stm.data.linked_turns import choose_turns, edges_by_example
from stm.data.words import words_of
from stm.inference.ranking import rank_tables
from stm.model.folder import Model
from stm.model.spatio_temporal import STM

TEMPLATE = Path(__file__).with_suffix(".html")


@dataclass
class CandidateView:
    title: str
    verdict: str
    id: str
    text: str
    rank: int
    score: float
    words: list[str] = field(default_factory=list)
    shades: list[list[list[list[int]]]] = field(default_factory=list)
    """From 0 to 100, by layer, candidate word, turn and that turn's word."""


@dataclass
class ExampleView:
    split: str
    dialogue_id: str
    messages: list[dict[str, Any]]
    turns: list[int]
    """Those that the model reads."""
    turn_words: list[list[str]]
    option_count: int
    candidates: list[CandidateView]


def view_example(
    model: Model, candidates: pa.Table, example: Mapping[str, pa.Table]
) -> ExampleView:
    """Build the view of one example from its rows and the `candidates` of its split."""
    messages = example["turns"].to_pylist()
    split, name, config = messages[0]["split"], messages[0]["dialogue_id"], model.network.config
    turns = choose_turns(len(messages), edges_by_example(example)[name], config)[::-1]
    context = [messages[turn - 1]["question"] for turn in turns]
    shown = _two_candidates(model, candidates, example)
    cubes = matching_cubes(model, context, [candidate.text for candidate in shown])
    turn_words = [_words(model, text) for text in context]
    strongest = cubes.max(axis=(0, 1, 2, 3)).clip(1e-9)
    shades = np.moveaxis((100 * cubes.clip(0) / strongest).round().astype(int), -1, 1)
    for candidate, layers in zip(shown, shades, strict=True):
        candidate.words = _words(model, candidate.text)
        candidate.shades = [
            [
                [turn[: len(words)].tolist() for turn, words in zip(row, turn_words, strict=True)]
                for row in layer[: len(candidate.words)]
            ]
            for layer in layers
        ]
    return ExampleView(split, name, messages, turns, turn_words, len(example["options"]), shown)


def _two_candidates(
    model: Model, candidates: pa.Table, example: Mapping[str, pa.Table]
) -> list[CandidateView]:
    """Give the best right and best wrong candidate or, if no answers are given, the best two."""
    texts = candidate_texts(candidates)
    (ranking,), _ = rank_tables([model], texts, example)
    options = {row["candidate_id"]: row for row in example["options"].to_pylist()}
    ranked = [(name, score) for name, score in ranking.candidates if name in options]
    chosen: dict[str, CandidateView] = {}
    for rank, (name, score) in enumerate(ranked, start=1):
        option = options[name]
        verdict = {True: "right", False: "wrong", None: ""}[option["correct"]]
        unlabelled = "Best candidate" if rank == 1 else "Second candidate"
        title = {"right": "Right candidate", "wrong": "Best wrong candidate", "": unlabelled}[
            verdict
        ]
        if title not in chosen:
            text = texts[option["candidate"]].as_py()
            chosen[title] = CandidateView(title, verdict, name, text, rank, score)
    return sorted(chosen.values(), key=lambda candidate: candidate.verdict)


@torch.no_grad()
def matching_cubes(model: Model, context: Sequence[str], candidates: Sequence[str]) -> np.ndarray:
    """Give cubes [candidates, their words, turns from the earliest, a turn's words, layers]."""
    network = model.network
    assert isinstance(network, STM)
    turns, options = np.split(np.arange(len(context) + len(candidates)), [len(context)])
    with TemporaryDirectory() as scratch:
        texts = model.read([*context, *candidates], Path(scratch, "features"))
        pairs = make_pairs([Example("", 0, turns, options, None)], texts, options)
        encoded = network.encode_candidates(texts.take(options).to(network.device))
    cubes = network.cubes(pairs.to(network.device), encoded)
    words, turn_words = (int(texts.lengths[part].max()) for part in (options, turns))
    return cubes.dense(words, len(context), turn_words).cpu().numpy()


def _words(model: Model, text: str) -> list[str]:
    """Give a text's words or subword tokens, as the network reads them."""
    if model.encoder:
        (ids,), _ = model.encoder.tokenize([text])
        words = model.encoder.tokenizer.convert_ids_to_tokens(ids)
    else:
        words = words_of(text)
    return words[: model.network.config.max_words]
