"""Whole dialogues as tensors, so that all of a dialogue's turns share one pass."""

import random
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from dialogcore.text.vocabulary import ANSWER, CAPTION, END, QUESTION, SUMMARY, Vocabulary
from pdc.data.dialogues import Dialogue
from pdc.model.decoders.prompts import Prompter
from pdc.model.inputs import Batch, Text

# Each target turn has its own graph, so a long dialogue is spread over several rows.
MAX_TARGETS = 16


@dataclass
class Row:
    """One dialogue and the turns of it to answer. Texts are [3, L]: words, turns, positions."""

    dialogue: Dialogue
    targets: list[int]
    caption: np.ndarray
    history: np.ndarray
    questions: np.ndarray
    answers: np.ndarray
    next_words: np.ndarray
    paths: list[list[int]]
    """For each target, one of its tied true paths."""
    prompt: np.ndarray | None = None
    tokens_cut: int = 0
    """How much of the history GPT-2 has no room for."""


def make_rows(
    dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary, prompter: Prompter | None = None
) -> list[Row]:
    """One row, unless the history is too long for GPT-2."""
    if not prompter:
        return [_word_row(dialogue, targets, vocabulary)]
    rows = []
    for prompt in prompter.prompts(dialogue, targets):
        row = _word_row(dialogue, list(prompt.answers), vocabulary)
        row.prompt, row.tokens_cut = _lay_out(prompt.parts), prompt.tokens_cut
        row.prompt[2] = np.arange(row.prompt.shape[1])
        row.answers = _lay_out((n, tokens[:-1]) for n, tokens in prompt.answers.items())
        row.answers[2] += np.searchsorted(row.prompt[1], row.answers[1], side="right")
        row.next_words = np.concatenate([tokens[1:] for tokens in prompt.answers.values()])
        rows.append(row)
    return rows


def _word_row(dialogue: Dialogue, targets: list[int], vocabulary: Vocabulary) -> Row:
    turns = dict(enumerate(dialogue.turns[: max(targets)], start=1))
    questions = {n: [QUESTION, *vocabulary.encode(turn.question)] for n, turn in turns.items()}
    answers = {n: [ANSWER, *vocabulary.encode(turn.answer or [])] for n, turn in turns.items()}
    history = _lay_out(
        [(0, [END]), *((n, questions[n] + answers[n]) for n in range(1, len(turns)))]
    )
    history[2] = np.arange(history.shape[1])
    caption = [CAPTION, *vocabulary.encode(dialogue.caption)]
    if dialogue.summary:
        caption += [SUMMARY, *vocabulary.encode(dialogue.summary)]
    return Row(
        dialogue,
        targets,
        caption=_lay_out([(1, caption)]),
        history=history,
        questions=_lay_out((n, questions[n]) for n in targets),
        answers=_lay_out((n, answers[n]) for n in targets),
        next_words=np.array([word for n in targets for word in (*answers[n][1:], END)]),
        paths=[ties[0] for ties in _ties(dialogue, targets)],
    )


def _ties(dialogue: Dialogue, targets: list[int]) -> list[list[list[int]]]:
    return [dialogue.turns[number - 1].paths or [[number]] for number in targets]


def with_drawn_paths(row: Row, draw: random.Random) -> Row:
    return replace(row, paths=list(map(draw.choice, _ties(row.dialogue, row.targets))))


def training_rows(
    dialogues: Iterable[Dialogue], vocabulary: Vocabulary, prompter: Prompter | None = None
) -> list[Row]:
    rows = []
    for dialogue in dialogues:
        answered = dialogue.answered_turns()
        for start in range(0, len(answered), MAX_TARGETS):
            rows += make_rows(dialogue, answered[start : start + MAX_TARGETS], vocabulary, prompter)
    return rows


def group_rows(rows: Sequence[Row], size: int, draw: random.Random | None) -> list[list[Row]]:
    """Batches of like length, to spare padding. `draw` varies their members and order."""

    def length(row: Row) -> float:
        prompt = 0 if row.prompt is None else row.prompt.shape[1]
        return (prompt + len(row.next_words)) * (draw.uniform(0.85, 1.15) if draw else 1)

    ordered = sorted(rows, key=length)
    groups = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    if draw:
        draw.shuffle(groups)
    return groups


def collate(rows: Sequence[Row]) -> Batch:
    size = max(max(row.targets) for row in rows) + 1
    targets = _pad([np.array(row.targets) for row in rows])
    edges = np.zeros((len(rows), size, size), dtype=bool)
    question_edges = np.zeros((*targets.shape, size), dtype=bool)
    paths = np.zeros((*targets.shape, size), dtype=np.int64)
    for index, row in enumerate(rows):
        for number, turn in enumerate(row.dialogue.turns[: max(row.targets) - 1], start=1):
            edges[index, number, turn.edges] = True
        for slot, (number, path) in enumerate(zip(row.targets, row.paths, strict=True)):
            question_edges[index, slot, row.dialogue.turns[number - 1].question_edges] = True
            paths[index, slot, : len(path)] = path
    prompts = [row.prompt for row in rows if row.prompt is not None]
    return Batch(
        targets=targets,
        seeds=_pad([_seeds(row) for row in rows]).numpy(),
        caption=_text([row.caption for row in rows]),
        history=_text([row.history for row in rows]),
        questions=_text([row.questions for row in rows]),
        edges=torch.from_numpy(edges),
        question_edges=torch.from_numpy(question_edges),
        video={
            stream: _video([row.dialogue.video[stream] for row in rows])
            for stream in rows[0].dialogue.video
        },
        prompt=_text(prompts) if prompts else None,
        answers=_text([row.answers for row in rows]),
        next_words=_pad([row.next_words for row in rows]),
        paths=torch.from_numpy(paths[..., : (paths > 0).sum(-1).max()]),
    )


def _seeds(row: Row) -> np.ndarray:
    asked = ((number, row.dialogue.turns[number - 1].question) for number in row.targets)
    return np.array([zlib.crc32(repr(question).encode()) for question in asked])


def _lay_out(texts: Iterable[tuple[int, list[int]]]) -> np.ndarray:
    return np.array(
        [(word, turn, position) for turn, words in texts for position, word in enumerate(words)]
    ).T


def _pad(arrays: Sequence[np.ndarray]) -> Tensor:
    return pad_sequence([torch.tensor(array) for array in arrays], batch_first=True)


def _text(texts: Sequence[np.ndarray]) -> Text:
    return Text.of(*(_pad([text[part] for text in texts]) for part in range(3)))


def _video(features: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    return _pad(features).float(), _pad([np.ones(len(frames), dtype=bool) for frames in features])
