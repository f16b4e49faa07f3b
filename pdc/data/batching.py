"""Rows grouped into batches, and batches as padded tensors."""

import random
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from dialogcore.runtime.batch_sizes import micro_batches
from dialogcore.runtime.devices import on_gpu
from pdc.data import signals
from pdc.data.dialogues import Dialogue
from pdc.data.rows import Row
from pdc.model.inputs import Batch, Text

# Each target turn has its own graph, so a long dialogue is spread over several rows.
MAX_TARGETS = 16
# Attention over a row's questions and answers is quadratic in their words. A turn that has more
# than this by itself gets a row of its own.
MAX_TARGET_WORDS = 512
# Self-attention and equation 12 work on pairs. This many of them cost about as much as a token.
_PAIRS_PER_TOKEN = 128

MakeRows = Callable[[Dialogue, list[int]], list[Row]]
"""Encodes a dialogue for the given target turns, as `PDC.rows` does."""


def training_rows(dialogues: Iterable[Dialogue], make_rows: MakeRows) -> list[Row]:
    """Give rows in which each target turn of the dialogues stands once."""
    return [
        row
        for dialogue in dialogues
        for targets in _target_groups(dialogue)
        for row in make_rows(dialogue, targets)
    ]


def _target_groups(dialogue: Dialogue) -> Iterator[list[int]]:
    targets: list[int] = []
    question_words = answer_words = 0
    for number in dialogue.target_turns():
        turn = dialogue.turns[number - 1]
        question, answer = len(turn.question), len(turn.answer or [])
        is_full = max(question_words + question, answer_words + answer) > MAX_TARGET_WORDS
        if targets and (is_full or len(targets) == MAX_TARGETS):
            yield targets
            targets, question_words, answer_words = [], 0, 0
        targets.append(number)
        question_words, answer_words = question_words + question, answer_words + answer
    if targets:
        yield targets


def group_rows(rows: Sequence[Row], size: int, rng: random.Random | None) -> list[list[Row]]:
    """Group rows of similar length, to save padding. `rng` varies their members and order."""

    def length(row: Row) -> float:
        return (row.prompt_size + len(row.next_words)) * (rng.uniform(0.85, 1.15) if rng else 1)

    ordered = sorted(rows, key=length)
    groups = [ordered[start : start + size] for start in range(0, len(ordered), size)]
    if rng:
        rng.shuffle(groups)
    return groups


def row_sizes(row: Row) -> list[int]:
    """Give the cost in tokens of each part of a row that is padded separately."""
    paired = [text.shape[1] for text in (row.questions, row.answers, row.caption)]
    paired += [row.targets[-1], row.prompt_size]
    # History has no self-attention, so its cost is linear. Each target has its own graph.
    linear = [row.history.shape[1], len(row.targets) * row.targets[-1]]
    return [*linear, *(size + size**2 // _PAIRS_PER_TOKEN for size in paired)]


def collate_by_length(rows: Sequence[Row]) -> list[Batch]:
    """Give one batch or, where some rows are far longer than the others, several."""
    return [collate(part) for own in by_reading(rows) for part in micro_batches(own, row_sizes)]


def by_reading(rows: Sequence[Row]) -> list[list[Row]]:
    """Part the rows that a decoder reads whole from the others, since they can't share a batch."""
    kinds = dict.fromkeys(row.latest_turns for row in rows)
    return [[row for row in rows if row.latest_turns == kind] for kind in kinds]


def collate(rows: Sequence[Row]) -> Batch:
    """Pad the rows to equal sizes, and stack them as the network's input."""
    size = max(max(row.targets) for row in rows) + 1
    targets = _pad([np.array(row.targets) for row in rows])
    edges = np.zeros((len(rows), size, size), dtype=bool)
    question_edges = np.zeros((*targets.shape, size), dtype=bool)
    paths = np.zeros((*targets.shape, size), dtype=np.int64)
    relevant, teaches_path = np.zeros_like(paths), np.zeros(targets.shape, dtype=bool)
    for index, row in enumerate(rows):
        for number, turn in enumerate(row.turns[: max(row.targets) - 1], start=1):
            edges[index, number, turn.edges] = True
        for slot, (number, path) in enumerate(zip(row.targets, row.paths, strict=True)):
            turn = row.turns[number - 1]
            question_edges[index, slot, turn.question_edges] = True
            relevant[index, slot, : len(turn.relevant)] = turn.relevant
            paths[index, slot, : len(path)] = path
            teaches_path[index, slot] = not turn.path_is_out_of_reach
    (latest_turns,) = {row.latest_turns for row in rows}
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
        relevant=torch.from_numpy(relevant),
        teaches_path=torch.from_numpy(teaches_path),
        # Packed attention takes a call for each row, which a row of one turn doesn't repay.
        pack=targets.size(1) > 1,
        signals=_signals(rows, question_edges.shape),
        latest_turns=latest_turns,
    )


def _signals(rows: Sequence[Row], shape: tuple[int, ...]) -> Tensor | None:
    found = {
        (index, slot, earlier): own
        for index, row in enumerate(rows)
        for slot, number in enumerate(row.targets)
        for earlier, own in row.turns[number - 1].signals.items()
    }
    if not found:
        return None
    padded = np.zeros((*shape, signals.WIDTH), np.float32)
    padded[tuple(zip(*found, strict=True))] = list(found.values())
    return torch.from_numpy(padded)


def _seeds(row: Row) -> np.ndarray:
    asked = ((number, row.turns[number - 1].question) for number in row.targets)
    return np.array([zlib.crc32(repr(question).encode()) for question in asked])


def _pad(arrays: Sequence[np.ndarray]) -> Tensor:
    """Stack arrays [..., L] as [..., B, longest L], with zeros as the padding."""
    lengths = np.array([array.shape[-1] for array in arrays])
    joined, real = np.concatenate(arrays, -1), np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros((*joined.shape[:-1], *real.shape), joined.dtype)
    padded[..., real] = joined
    return torch.from_numpy(padded)


def _text(texts: Sequence[np.ndarray]) -> Text:
    return Text.of(*_pad(texts))


def _video(features: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    """Features are most of a batch's bytes, so they are copied once, to where a GPU reads them."""
    real = _pad([np.ones(len(frames), dtype=bool) for frames in features])
    padded = torch.empty(*real.shape, features[0].shape[1], pin_memory=on_gpu())
    for row, frames in zip(padded.numpy(), features, strict=True):
        row[: len(frames)], row[len(frames) :] = frames, 0
    return padded, real
